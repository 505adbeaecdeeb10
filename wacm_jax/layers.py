"""The layers of NCSN's RefineNet (Song and Ermon 2019)."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Key

from retint.compute.convolution import conv_general_dilated

Maps = Float[Array, "n h w c"]
Level = Int[Array, " n"]

_EPSILON = 1e-5
_POOL = 5


def conv(
    x: Maps, features: int, name: str, size: int = 3, dilation: int = 1, bias: bool = True
) -> Float[Array, "n h w features"]:
    """A convolution in the dtype of its input, initialised as PyTorch does."""
    bound = (size * size * x.shape[-1]) ** -0.5

    def uniform(key: Key[Array, ""], shape: tuple[int, ...], dtype: Any) -> Array:
        return jax.random.uniform(key, shape, dtype, -bound, bound)

    return nn.Conv(
        features,
        (size, size),
        kernel_dilation=dilation,
        use_bias=bias,
        kernel_init=uniform,
        bias_init=uniform,
        dtype=x.dtype,
        conv_general_dilated=conv_general_dilated,
        name=name,
    )(x)


def _norm_table(key: Key[Array, ""], levels: int, channels: int) -> Float[Array, "levels columns"]:
    gains = 1 + 0.02 * jax.random.normal(key, (levels, 2 * channels))
    return jnp.concatenate([gains, jnp.zeros((levels, channels))], axis=1)


class Norm(nn.Module):
    """Conditional instance norm that puts back how the channels' means differ, and so colour."""

    levels: int

    @nn.compact
    def __call__(self, x: Maps, level: Level) -> Maps:
        table = self.param("table", _norm_table, self.levels, x.shape[-1])
        # Not an index: fused into the loop over pixels, that would stop XLA from vectorising it.
        row = (jax.nn.one_hot(level, self.levels)[..., None] * table).sum(1)
        gamma, alpha, beta = jnp.split(row[:, None, None], 3, axis=-1)
        exact = x.astype(jnp.float32)
        mean = exact.mean((1, 2), keepdims=True)
        variance = jnp.square(exact - mean).mean((1, 2), keepdims=True)
        spread = mean.var(-1, keepdims=True, ddof=1)
        contrast = (mean - mean.mean(-1, keepdims=True)) * jax.lax.rsqrt(spread + _EPSILON)
        scale = gamma * jax.lax.rsqrt(variance + _EPSILON)
        return ((exact - mean) * scale + (gamma * alpha * contrast + beta)).astype(x.dtype)


def elu(x: Maps) -> Maps:
    """`jax.nn.elu` goes through expm1, which takes twice as long on a CPU."""
    return jnp.where(x > 0, x, jnp.exp(jnp.where(x > 0, 0, x)) - 1)


def average_pool(x: Maps) -> Maps:
    """The zero-padded 5×5 mean, as two passes of slices, which beat `reduce_window` on a CPU."""
    _, height, width, _ = x.shape
    padded = jnp.pad(x, ((0, 0), (_POOL // 2,) * 2, (_POOL // 2,) * 2, (0, 0)))
    rows = sum((padded[:, i : i + height] for i in range(1, _POOL)), padded[:, :height])
    total = sum((rows[:, :, i : i + width] for i in range(1, _POOL)), rows[:, :, :width])
    return total / _POOL**2


def resize_aligned(x: Maps, height: int, width: int) -> Float[Array, "n height width c"]:
    """Bilinear, with the corner pixels aligned, which `jax.image.resize` does not offer."""
    if x.shape[1:3] == (height, width):
        return x

    def weights(old: int, new: int) -> Float[Array, "new old"]:
        distance = np.linspace(0, old - 1, new)[:, None] - np.arange(old)
        return jnp.asarray(np.maximum(1 - np.abs(distance), 0), x.dtype)

    rows = jnp.einsum("yh,nhwc->nywc", weights(x.shape[1], height), x)
    return jnp.einsum("xw,nywc->nyxc", weights(x.shape[2], width), rows)
