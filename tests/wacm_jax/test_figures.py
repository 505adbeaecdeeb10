import numpy as np
import pytest
import pywt
from PIL import Image

from retint import Colorizer
from retint.arrays import rounded_grey
from retint.colorizer import Options
from retint.model_folder import load_model
from wacm_jax import figures
from wacm_jax.generate import generate
from wacm_jax.score import ScoreModel


@pytest.fixture
def photo(random):
    return random.integers(0, 256, (16, 16, 3), np.uint8)


def test_a_trajectory_ends_in_the_sample(tiny_wacm, photo):
    model = load_model(tiny_wacm)
    estimates = figures.trajectory(model, photo, Options())
    sample = Colorizer(model).colorize(rounded_grey(photo, Options().mix), raw=True)
    assert len(estimates) == 25
    np.testing.assert_allclose(255 * estimates[-1].clip(0, 1), sample, atol=1)


def test_histograms_count_pywavelets_coefficients(tiny_wacm, photo):
    model = ScoreModel.from_config(load_model(tiny_wacm).config)
    counts = figures.histograms(photo, model)
    _, (_, vertical, _) = pywt.dwt2(photo[..., 1] / 255, "haar")
    np.testing.assert_array_equal(counts[1, 2], np.histogram(vertical, figures.EDGES)[0])


def test_a_trajectory_from_noise_ends_in_the_first_unconditional_sample(tiny_wacm, tmp_path):
    generate(str(tiny_wacm), 1, tmp_path, 0, "fast", False)
    last = figures.trajectory(load_model(tiny_wacm), None, Options())[-1].clip(0, 1)
    np.testing.assert_allclose(255 * last, Image.open(tmp_path / "sample-1.png"), atol=1)
