import itertools

import jax.numpy as jnp
import numpy as np
import pytest

from capsnet_jax.bins import BINS, CENTRES, Decoder, class_weights, soft_encode
from capsnet_jax.lab import rgb_to_lab

EVEN = jnp.ones(BINS)


def two_peaks(first, second):
    return jnp.log(jnp.zeros(BINS).at[100].set(first).at[200].set(second))


def test_the_bins_are_zhangs_and_cover_srgb():
    assert CENTRES.shape == (313, 2)
    assert CENTRES[120].tolist() == [0, 0]
    cube = jnp.array(list(itertools.product(np.linspace(0, 1, 24), repeat=3)))
    rounded = np.round(np.array(rgb_to_lab(cube))[:, 1:], -1)
    assert set(map(tuple, rounded)) <= set(map(tuple, CENTRES))


def test_soft_encoding_is_the_gaussian_of_the_ten_nearest_bins(random):
    ab = random.uniform(-30, 30, (200, 2))
    squared = np.square(ab[:, None] - CENTRES).sum(-1)
    expected = np.exp(-squared / 50) * (squared.argsort().argsort() < 10)
    expected /= expected.sum(-1, keepdims=True)
    assert np.abs(soft_encode(jnp.array(ab)) - expected).sum(-1).max() / 2 < 0.01


def test_the_mean_undoes_soft_encoding(random):
    ab = jnp.array(random.uniform(-30, 30, (200, 2)))
    decoded = Decoder("mean", 0.38, 1.0)(jnp.log(soft_encode(ab)), EVEN)
    np.testing.assert_allclose(decoded, ab, atol=0.3)


def test_rare_colours_weigh_more_and_the_weights_average_one(random):
    prior = jnp.array(np.sort(random.dirichlet(np.full(BINS, 0.5))))
    weights = class_weights(prior, 0.5)
    np.testing.assert_allclose(prior @ weights, 1, rtol=1e-5)
    np.testing.assert_allclose(weights[0] / weights, (prior + 1 / 313) / (prior[0] + 1 / 313), 1e-5)
    np.testing.assert_allclose(class_weights(prior, 0.0), 1, rtol=1e-5)


@pytest.mark.parametrize(("mode", "share"), [("mean", 0.75), ("annealed", 9 / 10), ("argmax", 1.0)])
def test_decoding_goes_from_the_mean_to_the_mode(mode, share):
    decoded = Decoder(mode, 0.5, 1.0)(two_peaks(0.75, 0.25), EVEN)
    np.testing.assert_allclose(decoded, share * CENTRES[100] + (1 - share) * CENTRES[200], 1e-5)


def test_rarity_zero_undoes_rebalancing():
    decoded = Decoder("mean", 1.0, 0.0)(two_peaks(0.75, 0.25), EVEN.at[100].set(3))
    np.testing.assert_allclose(decoded, (CENTRES[100] + CENTRES[200]) / 2, atol=1e-4)
