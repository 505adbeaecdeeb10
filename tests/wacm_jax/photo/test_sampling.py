import numpy as np
import pytest

from wacm_jax import haar
from wacm_jax.photo.guides import style_of
from wacm_jax.photo.sampling import Recipe, enliven


def enlivened(chroma, wash=0.0, chill=0.0, shortfall=1.0):
    recipe = Recipe(2, 60, 10, 0, 2, wash, chill, ceiling=4, skin_ceiling=1.5, variety=0)
    picture = np.broadcast_to(np.array(chroma, np.float32), (2, 2, 2))
    expected = style_of(picture) + np.log(shortfall)
    return np.asarray(haar.inverse(enliven(haar.transform(picture), expected, recipe)))[0, 0]


def test_skin_levels_off_sooner_than_sky_and_keeps_its_hue():
    skin = np.array([-0.56, 0.83])
    assert enlivened(-1.5 * skin) == pytest.approx(-skin * 3 * 4 / 5, abs=0.02)
    assert enlivened(skin) == pytest.approx(skin * 2 * 1.5 / 2.5, abs=0.02)


def test_the_wash_takes_out_sepia_and_leaves_blue_and_grey():
    assert enlivened([-0.75, 0.66], wash=1) == pytest.approx(0, abs=0.01)
    assert enlivened([0.75, -0.66], wash=1) == pytest.approx(enlivened([0.75, -0.66]))
    assert enlivened([0, 0], wash=1) == pytest.approx(0)


def test_the_chill_takes_out_blue_and_leaves_sepia():
    assert enlivened([0.75, -0.66], chill=1) == pytest.approx(0, abs=0.01)
    assert enlivened([-0.75, 0.66], chill=1) == pytest.approx(enlivened([-0.75, 0.66]))


@pytest.mark.parametrize(("shortfall", "gain"), [(2, 2 * 2**0.7), (100, 2 * 3**0.7)])
def test_a_doubtful_median_gains_more_up_to_a_limit(shortfall, gain):
    assert enlivened([0.01, 0], shortfall=shortfall)[0] == pytest.approx(0.01 * gain, rel=1e-3)
