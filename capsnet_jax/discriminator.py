"""The PatchGAN of Isola et al. 2017."""

import math

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from capsnet_jax.generator import centred
from capsnet_jax.lab import AB_SCALE
from capsnet_jax.layers import batch_norm
from retint.methods import Weights

Verdicts = Float[Array, "n y x"]
"""For each patch, the logit that its colours are real."""


class PatchGAN(nn.Module):
    """It judges real and generated colours in one batch.

    Normalised apart, the two would lose their difference in saturation, which is the one to see.
    """

    width: int
    halvings: int = 3
    dtype: str = "float32"

    @nn.compact
    def __call__(
        self,
        lightness: Float[Array, "n h w"],
        real: Float[Array, "n h w 2"],
        fake: Float[Array, "n h w 2"],
    ) -> tuple[Verdicts, Verdicts]:
        pairs = [jnp.concatenate([centred(lightness), ab / AB_SCALE], -1) for ab in (real, fake)]
        # Interleaved, each pair stays on its own device.
        x = jnp.stack(pairs, axis=1).reshape(-1, *pairs[0].shape[1:]).astype(self.dtype)
        # The last two convolutions need a map of side 3.
        halvings = min(self.halvings, int(math.log2(x.shape[1] / 3)))
        for depth in range(halvings + 1):
            stride = 2 if depth < halvings else 1
            x = self._conv(self.width * 2 ** min(depth, 3), stride, biased=depth == 0)(x)
            x = nn.leaky_relu(batch_norm(x, True, f"norm{depth}") if depth else x, 0.2)
        verdicts = self._conv(1, 1, biased=True)(x)[..., 0].astype(jnp.float32)
        verdicts = verdicts.reshape(-1, 2, *verdicts.shape[1:])
        return verdicts[:, 0], verdicts[:, 1]

    def _conv(self, width: int, stride: int, biased: bool) -> nn.Conv:
        init = nn.initializers.normal(0.02)
        return nn.Conv(
            width, (4, 4), stride, 1, use_bias=biased, kernel_init=init, dtype=self.dtype
        )

    @nn.nowrap
    def judge(
        self,
        params: Weights,
        lightness: Float[Array, "n h w"],
        real: Float[Array, "n h w 2"],
        fake: Float[Array, "n h w 2"],
    ) -> tuple[Verdicts, Verdicts]:
        """It only ever runs in training, so it keeps no batch statistics."""
        return self.apply({"params": params}, lightness, real, fake, mutable="batch_stats")[0]
