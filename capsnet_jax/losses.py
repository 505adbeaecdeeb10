"""The terms of the paper's Eq. 2."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float

from capsnet_jax.bins import PerBin
from capsnet_jax.discriminator import Verdicts
from capsnet_jax.lab import AB_SCALE

Scalar = Float[Array, ""]
_FAINTEST_COLOUR = 5.0


def has_colour(ab: Float[Array, "n h w 2"]) -> Bool[Array, " n"]:
    """Black-and-white photos among the training set would teach the network to leave grey be."""
    return jnp.abs(ab).max((1, 2, 3)) > _FAINTEST_COLOUR


def quantisation_loss(
    logits: Float[Array, "n h w 313"], target: Float[Array, "n h w 313"], weights: PerBin
) -> Float[Array, " n"]:
    """Eq. 1, with each pixel weighted by the rarity of its nearest bin."""
    return jnp.mean(
        weights[target.argmax(-1)] * optax.softmax_cross_entropy(logits, target), (1, 2)
    )


def l1_loss(ab: Float[Array, "n h w 2"], truth: Float[Array, "n h w 2"]) -> Float[Array, " n"]:
    return jnp.abs((ab - truth) / AB_SCALE).mean((1, 2, 3))


def squared_loss(ab: Float[Array, "n h w 2"], truth: Float[Array, "n h w 2"]) -> Float[Array, " n"]:
    """What the AB variant has in place of Eq. 1."""
    return jnp.square((ab - truth) / AB_SCALE).mean((1, 2, 3))


def adversarial_loss(fake: Verdicts) -> Float[Array, " n"]:
    """−log D(G(x)). Unlike log(1 − D(G(x))), it keeps its gradient while D is winning."""
    return jax.nn.softplus(-fake).mean((1, 2))


def discriminator_loss(real: Verdicts, fake: Verdicts) -> Float[Array, " n"]:
    return (jax.nn.softplus(-real) + jax.nn.softplus(fake)).mean((1, 2)) / 2
