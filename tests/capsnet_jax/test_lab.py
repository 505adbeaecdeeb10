import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from skimage import color

from capsnet_jax.lab import join, lab_to_rgb, lightness, rgb_to_lab
from retint.color import LUMA, MEAN, to_grey

LEVELS = [0, 0.01, 0.04, 0.1, 0.3, 0.5, 0.8, 1]
COLOURS = jnp.array(list(itertools.product(LEVELS, repeat=3)))


def test_lab_is_scikit_images():
    np.testing.assert_allclose(rgb_to_lab(COLOURS), color.rgb2lab(np.array(COLOURS)), atol=0.01)


def test_the_inverse_is_scikit_images_outside_srgb_too(random):
    lab = random.uniform([30, -90, -90], [100, 90, 60], (500, 3))
    np.testing.assert_allclose(lab_to_rgb(jnp.array(lab)), color.lab2rgb(lab), atol=2e-3)


def test_round_trip():
    np.testing.assert_allclose(lab_to_rgb(rgb_to_lab(COLOURS)), COLOURS, atol=1e-4)


def test_greys_have_only_lightness():
    grey = jnp.array(LEVELS)
    expected = np.stack([lightness(grey), 0 * grey, 0 * grey], axis=-1)
    np.testing.assert_allclose(rgb_to_lab(jnp.stack([grey] * 3, axis=-1)), expected, atol=1e-3)


def test_gradients_are_finite_at_black_and_white():
    assert np.isfinite(jax.grad(lambda rgb: lab_to_rgb(rgb_to_lab(rgb)).sum())(COLOURS)).all()


@pytest.mark.parametrize("mix", [LUMA, MEAN])
def test_join_recovers_a_colour_from_its_grey_and_ab(mix, random):
    rgb = jnp.array(random.uniform(0.15, 0.85, (500, 3)))
    joined = join(to_grey(rgb, mix), rgb_to_lab(rgb)[:, 1:], mix)
    assert np.abs(joined - rgb).mean() < 0.5 / 255
