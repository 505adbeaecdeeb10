import json

import numpy as np
import pytest
import pywt
from PIL import Image

from retint import Colorizer
from retint.colorizer import Options
from retint.evaluation.scoring import grey_input
from retint.model_folder import load_model
from wacm_jax import figures, predictor
from wacm_jax.score import ScoreModel


@pytest.fixture
def photo(random):
    return random.integers(0, 256, (16, 16, 3), np.uint8)


@pytest.fixture
def file(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.mark.parametrize(
    ("kind", "pixels"),
    [("alternatives", (1152, 950)), ("trajectory", (2304, 1440)), ("histograms", (1152, 576))],
)
def test_figures_are_drawn_and_not_overwritten(retint, tiny_wacm, file, kind, pixels):
    arguments = ("figure", kind, file, "--model", tiny_wacm, "-o", out := file.with_name("f.png"))
    assert retint(*arguments)[0] == 0
    assert Image.open(out).size == pixels
    assert "--overwrite" in retint(*arguments)[2]


def test_a_trajectory_ends_in_the_sample(tiny_wacm, photo):
    model = load_model(tiny_wacm)
    estimates = figures.trajectory(model, photo, Options())
    sample = Colorizer(model).colorize(grey_input(photo, Options().mix), raw=True)
    assert len(estimates) == 25
    np.testing.assert_allclose(255 * estimates[-1].clip(0, 1), sample, atol=1)


def test_histograms_count_pywavelets_coefficients(tiny_wacm, photo):
    model = ScoreModel.from_config(load_model(tiny_wacm).config)
    counts = figures.histograms(photo, model)
    _, (_, vertical, _) = pywt.dwt2(photo[..., 1] / 255, "haar")
    np.testing.assert_array_equal(counts[1, 2], np.histogram(vertical, figures.EDGES)[0])


def test_a_sweep_compiles_once_for_all_gains(retint, tiny_wacm, file):
    compiled = predictor.draw._cache_size()
    varied = ("step_size=1e-5,2e-5", "data_gain=0.1,1", "structure_gain=0")
    arguments = ("figure", "sweep", file, "--model", tiny_wacm, "--raw")
    out = file.with_name("sweep.svg")
    status, text, _ = retint(*arguments, "-o", out, *(f"--vary={v}" for v in varied))
    points = {point["name"]: point for point in map(json.loads, text.splitlines())}
    assert (status, len(points), out.exists()) == (0, 5, True)
    assert predictor.draw._cache_size() == compiled + 1
    assert points["data_gain=1"]["psnr"] != points["data_gain=0.1"]["psnr"]
    assert points["step_size=1e-05"]["psnr"] != points["step_size=2e-05"]["psnr"]
    for bad in ("w3=1", "data_gain=nan", "steps_per_level=0", "steps_per_level=2.5"):
        assert "cannot vary" in retint(*arguments, "-o", file.with_name("b.png"), "--vary", bad)[2]
