"""Zhang, Isola and Efros's 313 colour bins: encoding, rebalancing and decoding."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.errors import RetintError

# For a = -90, -80, ..., 100, the least and greatest b. A sweep of sRGB finds only 261 of these.
_B_RANGES = (
    (50, 90), (20, 90), (0, 90), (-20, 90), (-30, 100), (-40, 100), (-50, 100),
    (-50, 100), (-60, 100), (-70, 100), (-80, 90), (-80, 90), (-90, 90), (-100, 90),
    (-100, 80), (-110, 80), (-110, 80), (-110, 70), (-110, 70), (-90, 0),
)  # fmt: skip
CENTRES = np.array(
    [
        (a, b)
        for a, (least, greatest) in zip(range(-90, 101, 10), _B_RANGES, strict=True)
        for b in range(least, greatest + 1, 10)
    ],
    np.float32,
)
BINS = len(CENTRES)
MODES = ("annealed", "mean", "argmax")
_SIGMA = 5.0

PerBin = Float[Array, "313"]


def soft_encode(ab: Float[Array, "*size 2"]) -> Float[Array, "*size 313"]:
    """Z of Eq. 1: a Gaussian over the bins.

    Zhang et al. keep the ten nearest. The rest hold under 1% of it, which is not worth a sort.
    """
    squared = (ab[..., :1] - CENTRES[:, 0]) ** 2 + (ab[..., 1:] - CENTRES[:, 1]) ** 2
    return jax.nn.softmax(-squared / (2 * _SIGMA**2))


def class_weights(prior: PerBin, rebalance: float) -> PerBin:
    """Weights that favour rare colours and average 1. `rebalance` is Zhang et al.'s 1 − λ."""
    weights = 1 / (rebalance * prior + (1 - rebalance) / BINS)
    return weights / jnp.sum(prior * weights)


def annealed_mean(logits: Float[Array, "*size 313"], temperature: float) -> Float[Array, "*size 2"]:
    """The mean at temperature 1, nearing the mode as it falls. It is differentiable."""
    return jnp.matmul(jax.nn.softmax(logits / temperature), CENTRES, precision="highest")


@dataclass(frozen=True)
class Decoder:
    """From each pixel's distribution to one colour. Made from a config's `decode` section."""

    mode: str
    temperature: float
    rarity: float
    """Rebalancing teaches p·w in place of p. This decodes p·w^rarity."""

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise RetintError(f"decode.mode must be one of {', '.join(MODES)}, not {self.mode!r}")
        if not self.temperature > 0:
            raise RetintError(f"decode.temperature must be above 0, not {self.temperature}")
        if not math.isfinite(self.rarity):
            raise RetintError(f"decode.rarity must be finite, not {self.rarity}")

    def __call__(
        self, logits: Float[Array, "*size 313"], weights: PerBin
    ) -> Float[Array, "*size 2"]:
        logits += (self.rarity - 1) * jnp.log(weights)
        if self.mode == "argmax":
            return jnp.asarray(CENTRES)[logits.argmax(-1)]
        return annealed_mean(logits, self.temperature if self.mode == "annealed" else 1.0)
