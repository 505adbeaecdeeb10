"""Layers that the encoder and the photo networks share. They take one photo; `vmap` adds more."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from retint.compute.products import dot_general

Grid = Float[Array, "h w c"]
Tokens = Float[Array, "tokens c"]


def dense(
    x: Float[Array, "*size c"], features: int, name: str, zero: bool = False
) -> Float[Array, "*size features"]:
    """A linear layer in the dtype of its input."""
    init = nn.initializers.zeros if zero else nn.initializers.lecun_normal()
    layer = nn.Dense(features, dtype=x.dtype, kernel_init=init, dot_general=dot_general, name=name)
    return layer(x)


def conv(x: Grid, features: int, name: str, zero: bool = False) -> Float[Array, "h w features"]:
    init = nn.initializers.zeros if zero else nn.initializers.lecun_normal()
    return nn.Conv(features, (3, 3), dtype=x.dtype, kernel_init=init, name=name)(x)


def norm(x: Float[Array, "*size c"], name: str) -> Float[Array, "*size c"]:
    return nn.LayerNorm(dtype=x.dtype, name=name)(x)


def gelu(x: Tokens) -> Tokens:
    """Exact. `jax.nn.gelu` goes through erfc, which is nine times slower on a CPU."""
    return x * (0.5 + 0.5 * jax.lax.erf(x * 0.5**0.5))


def attend(x: Tokens, heads: int) -> Tokens:
    count, width = x.shape
    query, key, value = (
        dense(x, 3 * width, "qkv").reshape(count, 3, heads, -1).transpose(1, 2, 0, 3)
    )
    logits = jnp.einsum("hqc,hkc->hqk", query * query.shape[-1] ** -0.5, key)
    weights = jax.nn.softmax(logits.astype(jnp.float32)).astype(x.dtype)
    mixed = jnp.einsum("hqk,hkc->hqc", weights, value)
    return dense(mixed.swapaxes(0, 1).reshape(count, width), width, "out")


class Transformer(nn.Module):
    """A pre-norm block. `style`, if given, scales and shifts what each branch sees."""

    heads: int
    expansion: int = 4
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: Tokens, style: Float[Array, " s"] | None = None) -> Tokens:
        width = x.shape[-1]
        drop = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))

        def prepare(x: Tokens, branch: int) -> Tokens:
            x = norm(x, f"norm{branch}")
            if style is None:
                return x
            scale, shift = jnp.split(dense(style, 2 * width, f"style{branch}", zero=True), 2)
            return x * (1 + scale) + shift

        x = x + drop(attend(prepare(x, 1), self.heads))
        hidden = gelu(dense(prepare(x, 2), self.expansion * width, "up"))
        return x + drop(dense(hidden, width, "down"))


class Residual(nn.Module):
    @nn.compact
    def __call__(self, x: Grid) -> Grid:
        hidden = nn.silu(conv(norm(x, "norm"), x.shape[-1], "conv1"))
        return x + conv(hidden, x.shape[-1], "conv2", zero=True)


def fold(x: Grid, side: int) -> Float[Array, "y x channels"]:
    """Move each side×side block into the channels."""
    height, width, channels = x.shape
    blocks = x.reshape(height // side, side, width // side, side, channels)
    return blocks.swapaxes(1, 2).reshape(height // side, width // side, -1)


def unfold(x: Grid, side: int) -> Float[Array, "y x channels"]:
    height, width, _ = x.shape
    blocks = x.reshape(height, width, side, side, -1)
    return blocks.swapaxes(1, 2).reshape(height * side, width * side, -1)
