import json

import numpy as np
import pytest
from PIL import Image

from wacm_jax import predictor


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


def test_a_figure_never_replaces_its_photo(retint, tiny_wacm, file):
    arguments = ("figure", "histograms", file.parent, "--model", tiny_wacm, "-o", file)
    assert "is an input" in retint(*arguments, "--overwrite")[2]
    assert Image.open(file).size == (16, 16)


@pytest.mark.parametrize(
    ("kind", "flag"), [("trajectory", "--smooth"), ("sweep", "--sampler=fast")]
)
def test_a_flag_that_would_do_nothing_is_refused(retint, file, capsys, kind, flag):
    with pytest.raises(SystemExit, match="2"):
        retint("figure", kind, file, "-o", "f.png", flag)
    assert flag in capsys.readouterr().err


def test_a_sweep_compiles_once_for_all_gains(retint, tiny_wacm, file):
    predictor.draw.clear_cache()  # another test may have compiled these very shapes
    compiled = predictor.draw._cache_size()
    varied = ("step_size=1e-5,2e-5", "data_gain=0.1,1", "structure_gain=0", "data_gain=3")
    arguments = ("figure", "sweep", file, "--model", tiny_wacm, "--raw")
    out = file.with_name("sweep.svg")
    status, text, _ = retint(*arguments, "-o", out, *(f"--vary={v}" for v in varied))
    points = {point["name"]: point for point in map(json.loads, text.splitlines())}
    assert (status, len(points), out.exists()) == (0, 6, True)
    assert predictor.draw._cache_size() == compiled + 1
    assert points["data_gain=3"]["diverged"]
    assert points["data_gain=1"]["psnr"] != points["data_gain=0.1"]["psnr"]
    assert points["step_size=1e-05"]["psnr"] != points["step_size=2e-05"]["psnr"]
    for bad in ("w3=1", "data_gain=nan", "steps_per_level=0", "steps_per_level=2.5"):
        assert "cannot vary" in retint(*arguments, "-o", file.with_name("b.png"), "--vary", bad)[2]
