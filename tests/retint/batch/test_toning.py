import io

import numpy as np
import pytest
from PIL import Image
from skimage import data

from retint.batch.toning import is_in_colour

# The colours of black, mid-grey and white.
TONES = {
    "neutral": [(0, 0, 0), (128, 128, 128), (255, 255, 255)],
    "sepia": [(30, 15, 5), (150, 110, 70), (255, 245, 220)],
    "albumen": [(40, 25, 30), (140, 115, 100), (235, 220, 170)],
    "cyanotype": [(5, 20, 60), (40, 100, 160), (235, 240, 240)],
    "split": [(15, 20, 30), (130, 120, 105), (250, 235, 205)],
}


def scanned(rgb):
    noisy = rgb + np.random.default_rng(0).normal(0, 4, rgb.shape)
    file = io.BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


def toned(tone):
    grey = data.camera()[::2, ::2]
    return np.dstack([np.interp(grey, [0, 128, 255], curve) for curve in np.transpose(TONES[tone])])


@pytest.mark.parametrize("tone", TONES)
def test_toned_prints_are_grey(tone):
    assert not is_in_colour(scanned(toned(tone)))


def test_a_mount_uneven_fading_and_a_stamp_do_not_make_colour():
    rgb = toned("sepia") + np.linspace(0, 1, 256)[:, None] * [6, 0, -18]
    rgb[100:120, 100:120] = 40, 40, 200
    mounted = np.full((296, 296, 3), (60.0, 120, 70))
    mounted[20:-20, 20:-20] = rgb
    assert not is_in_colour(scanned(mounted))


@pytest.mark.parametrize("name", ["astronaut", "coffee", "rocket", "chelsea"])
def test_colour_photos_are_colour(name):
    assert is_in_colour(scanned(getattr(data, name)()))


def test_a_faded_colour_print_is_colour():
    assert is_in_colour(scanned(data.astronaut() * [0.4, 0.35, 0.3] + [130, 110, 100]))


def test_colour_hidden_under_transparency_does_not_count():
    rgba = np.dstack([data.astronaut(), np.zeros((512, 512), np.uint8)])
    assert not is_in_colour(rgba)
