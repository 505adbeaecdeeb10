import jax.numpy as jnp
import numpy as np

from capsnet_jax import losses
from capsnet_jax.bins import BINS


def test_each_pixel_is_weighted_by_its_own_bin():
    target = jnp.eye(BINS)[jnp.array([[[5, 9]]])]
    logits = jnp.zeros_like(target).at[0, 0, 0, 5].set(np.log(312))
    loss = losses.quantisation_loss(logits, target, jnp.ones(BINS).at[9].set(3))
    np.testing.assert_allclose(loss, (np.log(2) + 3 * np.log(313)) / 2, rtol=1e-5)


def test_distances_are_in_units_of_110():
    ab = jnp.full((1, 2, 2, 2), 55.0)
    np.testing.assert_allclose(losses.l1_loss(0 * ab, ab), 0.5, rtol=1e-6)
    np.testing.assert_allclose(losses.squared_loss(0 * ab, ab), 0.25, rtol=1e-6)


def test_the_adversarial_terms_are_logistic():
    real, fake = (jnp.full((1, 2, 2), np.log(p / (1 - p))) for p in (0.9, 0.2))
    np.testing.assert_allclose(losses.adversarial_loss(fake), -np.log(0.2), rtol=1e-5)
    np.testing.assert_allclose(
        losses.discriminator_loss(real, fake), -(np.log(0.9) + np.log(0.8)) / 2, rtol=1e-5
    )
