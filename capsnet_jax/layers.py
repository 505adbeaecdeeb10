"""The convolutional pieces of UCapsNet."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from retint.compute.convolution import conv_general_dilated

kernel_init = nn.initializers.variance_scaling(2, "fan_out", "normal")


def batch_norm(x: Float[Array, "n h w c"], training: bool, name: str) -> Float[Array, "n h w c"]:
    """Under `jax.jit` the batch axis spans all devices, and so do the statistics.

    There is no momentum: a training pass reports its own statistics and the trainer averages them.
    """
    return nn.BatchNorm(not training, momentum=0.0, dtype=x.dtype, name=name)(x)


def resize(x: Float[Array, "n h w c"], side: int) -> Float[Array, "n side side c"]:
    return jax.image.resize(x, (len(x), side, side, x.shape[3]), "bilinear")


def max_pool(x: Float[Array, "n h w c"]) -> Float[Array, "n y x c"]:
    """2×2. The gradient of `jnp.max` is NaN when XLA recomputes x with other rounding."""

    def larger(a: Float[Array, "*size"], b: Float[Array, "*size"]) -> Float[Array, "*size"]:
        return jnp.where(a >= b, a, b)

    rows = larger(x[:, ::2], x[:, 1::2])
    return larger(rows[:, :, ::2], rows[:, :, 1::2])


class Block(nn.Module):
    """Convolution, BatchNorm and ReLU, once for each of `widths`. Two make a double block."""

    widths: tuple[int, ...]
    training: bool
    kernel: int = 3
    stride: int = 1
    padded: bool = True

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"]) -> Float[Array, "n y x d"]:
        for index, width in enumerate(self.widths, 1):
            x = nn.Conv(
                width,
                (self.kernel, self.kernel),
                self.stride,
                padding=self.kernel // 2 if self.padded else 0,
                use_bias=False,
                kernel_init=kernel_init,
                dtype=x.dtype,
                conv_general_dilated=conv_general_dilated,
                name=f"conv{index}",
            )(x)
            x = nn.relu(batch_norm(x, self.training, f"norm{index}"))
        return x
