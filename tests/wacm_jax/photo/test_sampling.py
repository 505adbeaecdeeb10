import numpy as np
import pytest

from wacm_jax import haar
from wacm_jax.photo.sampling import Recipe, enliven


def enlivened(chroma, wash=0.0):
    recipe = Recipe(2, 60, 10, 0, gain=2, wash=wash, ceiling=4, skin_ceiling=1.5, variety=0)
    picture = np.broadcast_to(np.array(chroma, np.float32), (2, 2, 2))
    return np.asarray(haar.inverse(enliven(haar.transform(picture), recipe)))[0, 0]


def test_skin_levels_off_sooner_than_sky_and_keeps_its_hue():
    skin = np.array([-0.56, 0.83])
    assert enlivened(-1.5 * skin) == pytest.approx(-skin * 3 * 4 / 5, abs=0.02)
    assert enlivened(skin) == pytest.approx(skin * 2 * 1.5 / 2.5, abs=0.02)


def test_the_wash_takes_out_sepia_and_leaves_blue_and_grey():
    assert enlivened([-0.75, 0.66], wash=1) == pytest.approx(0, abs=0.01)
    assert enlivened([0.75, -0.66], wash=1) == pytest.approx(enlivened([0.75, -0.66]))
    assert enlivened([0, 0], wash=1) == pytest.approx(0)
