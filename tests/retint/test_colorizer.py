import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from retint import Colorizer, RetintError
from retint.color import to_grey
from retint.seeds import photo_keys


@pytest.fixture(scope="module")
def colorizer(tiny_wacm):
    return Colorizer.load(tiny_wacm)


@pytest.fixture
def grey(random):
    return random.integers(0, 256, (23, 37), np.uint8)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_channels_do_not_change_the_result(colorizer, grey, channels):
    flat = np.full_like(grey, 120)
    result = colorizer.colorize(np.dstack([flat] * channels))
    assert result.shape == (23, 37, 3)
    np.testing.assert_allclose(result, colorizer.colorize(flat), atol=1)


@pytest.mark.parametrize("dtype", ["uint16", ">u2", "float16", "float32", "float64"])
def test_the_result_has_the_photos_dtype_and_grey(colorizer, grey, dtype):
    white = 65535 if "u" in dtype else 1
    photo = (grey / 255 * white).astype(dtype)
    result = colorizer.colorize(photo)
    assert result.dtype == photo.dtype.newbyteorder("=")
    np.testing.assert_allclose(to_grey(result.astype(float)), photo, atol=white * 1e-3)


def test_samples_depend_on_seed_and_index_not_on_their_number(colorizer, grey):
    three = colorizer.sample(grey, 3, seed=5).astype(int)
    np.testing.assert_allclose(colorizer.colorize(grey, seed=5), three[0], atol=1)
    assert np.abs(three[0] - three[1]).mean() > 2
    assert np.abs(three[0] - colorizer.colorize(grey, seed=6)).mean() > 2


def test_photos_get_their_own_noise_and_keep_it_when_saved_again(random):
    ramp, index = np.linspace(0, 1, 900).reshape(30, 30), np.arange(1)
    key = photo_keys(ramp, 0, index)
    assert key == photo_keys(ramp + random.normal(0, 0.01, ramp.shape), 0, index)
    assert key != photo_keys(ramp.T, 0, index)


def test_no_saturation_is_the_photo_itself(colorizer, grey):
    np.testing.assert_array_equal(colorizer.colorize(grey, saturation=0), np.dstack([grey] * 3))


def test_raw_has_the_working_size(colorizer, grey):
    assert colorizer.colorize(grey, raw=True).shape == (16, 16, 3)


@pytest.mark.parametrize(
    ("photo", "reason"),
    [
        (np.zeros((4, 4), np.int64), "uint8"),
        (np.zeros((0, 4), np.uint8), "H×W"),
        (np.zeros((3, 9, 9), np.uint8), "H×W"),
        (np.full((4, 4), 255.0), "0..1"),
        (np.full((4, 4), np.nan), "0..1"),
        (Image.new("P", (4, 4)), "convert it"),
        ("photo.jpg", "array"),
    ],
)
def test_what_is_no_picture_is_refused(colorizer, photo, reason):
    with pytest.raises(RetintError, match=reason):
        colorizer.colorize(photo)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"seed": -1}, "seed"),
        ({"saturation": float("nan")}, "saturation"),
        ({"sampler": "ddim"}, "sampler"),
        ({"grey": "lab"}, "grey"),
        ({"hints": [(1, 1, "red")]}, "cannot use hints"),
        ({"reference": np.zeros((4, 4, 3), np.uint8)}, "cannot use a reference"),
        ({"fine": True}, "cannot work at a finer"),
    ],
)
def test_options_that_cannot_be_met_are_refused(colorizer, grey, options, reason):
    with pytest.raises(RetintError, match=reason):
        colorizer.colorize(grey, **options)


def test_colourising_imports_no_training_library():
    program = (
        "import sys, launch.colorize, wacm_jax.predictor, wacm_jax.photo.predictor;"
        "import capsnet_jax.predictor; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = {"optax", "orbax", "grain", "tensorflow_datasets", "torch", "gradio", "ml_collections"}
    assert "jax" in loaded
    assert not heavy & set(loaded)
