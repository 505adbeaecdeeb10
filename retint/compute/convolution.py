"""Wide 3×3 convolutions as rounded matrix products, on CPUs where that is faster."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.compute import products

Maps = Float[Array, "*n h w c"]
Kernel = Float[Array, "3 3 c d"]

# Below these, XLA's own convolution is as fast.
_FEWEST_CHANNELS = 128
_FEWEST_PIXELS = 400


def _row_pairs(x: Maps, dilation: int, padded: bool) -> list[Float[Array, "pairs 3*c"]]:
    """Winograd's F(2, 3) down one picture: four mixes of its rows, each three columns wide."""
    *_, width, channels = x.shape
    # Rows that are `dilation` apart become neighbours along the first axis.
    x = x.reshape(-1, dilation, width, channels)
    if padded:
        x = jnp.pad(x, ((1, 1), (0, 0), (dilation, dilation), (0, 0)))
    a, b, c, d = (jax.lax.slice_in_dim(x, i, len(x) - 3 + i, 2) for i in range(4))
    # As integers, since XLA would turn bfloat16 back into float32 just to copy it.
    mixes = [mix.astype(jnp.bfloat16).view(jnp.uint16) for mix in (a - c, b + c, c - b, b - d)]
    columns = [np.s_[:, :, i * dilation : x.shape[2] - (2 - i) * dilation] for i in range(3)]
    wide = [jnp.concatenate([mix[at] for at in columns], -1) for mix in mixes]
    return [mix.reshape(-1, 3 * channels).view(jnp.bfloat16) for mix in wide]


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _winograd(x: Maps, kernel: Kernel, dilation: int, padded: bool) -> Maps:
    """Two rows of output from four products, not six."""
    top, middle, bottom = kernel.reshape(3, -1, kernel.shape[-1])
    mixes = [top, (top + middle + bottom) / 2, (top - middle + bottom) / 2, bottom]
    factors = [mix.astype(jnp.bfloat16) for mix in mixes]
    width = x.shape[2] - 2 * dilation * (not padded)

    def convolve(picture: Maps) -> Maps:
        a, b, c, d = (
            jnp.dot(*pair, preferred_element_type=jnp.float32).reshape(-1, dilation * width, depth)
            for pair in zip(_row_pairs(picture, dilation, padded), factors, strict=True)
        )
        return jnp.stack([a + b + c, b - c - d], 1).reshape(-1, width, depth)

    depth = kernel.shape[-1]
    # A picture at a time stays in the cache.
    return jax.lax.map(convolve, x) if len(x) > 1 else convolve(x[0])[None]


def _winograd_gradients(
    dilation: int, padded: bool, inputs: tuple[Maps, Kernel], gradient: Maps
) -> tuple[Maps, Kernel]:
    x, kernel = inputs
    depth = kernel.shape[-1]

    def add(sums: Array, pictures: tuple[Maps, Array]) -> tuple[Array, None]:
        picture, (upper, lower) = pictures
        mixes = [upper, upper + lower, upper - lower, -lower]
        pairs = zip(mixes, _row_pairs(picture, dilation, padded), strict=True)
        return sums + jnp.stack([products.rounded_product(*pair) for pair in pairs]), None

    # Transposed outside the loop, or XLA folds that into the products and takes a slower kernel.
    rows = gradient.reshape(len(x), -1, 2, dilation * gradient.shape[2], depth)
    rows = rows.transpose(0, 2, 4, 1, 3).reshape(len(x), 2, depth, -1)
    (a, b, c, d), _ = jax.lax.scan(add, jnp.zeros((4, depth, 3 * x.shape[-1])), (x, rows))
    of_kernel = jnp.stack([a + (b + c) / 2, (b - c) / 2, (b + c) / 2 + d]).swapaxes(1, 2)
    margin = (0, 0) if padded else (dilation, dilation)
    gradient = jnp.pad(gradient, ((0, 0), margin, margin, (0, 0)))
    turned = kernel[::-1, ::-1].swapaxes(2, 3)
    return _winograd(gradient, turned, dilation, True), of_kernel.reshape(kernel.shape)


_winograd.defvjp(lambda x, k, *rest: (_winograd(x, k, *rest), (x, k)), _winograd_gradients)


def conv_general_dilated(
    x: Maps, kernel: Float[Array, "i j c d"], strides: tuple[int, ...], padding: Any, **options: Any
) -> Maps:
    """For `nn.Conv`."""
    dilation, (_, height, width, _) = options["rhs_dilation"][0], x.shape
    padded = padding in ("SAME", [(dilation, dilation)] * 2)
    suits = (
        (kernel.shape[:2], tuple(strides), x.dtype) == ((3, 3), (1, 1), jnp.float32)
        and (padded or padding == [(0, 0)] * 2)
        and height % (2 * dilation) == 0
        and kernel.shape[2] >= _FEWEST_CHANNELS
        and height * width >= _FEWEST_PIXELS
    )
    if suits and products.rounds():
        return _winograd(x, kernel, dilation, padded)
    return jax.lax.conv_general_dilated(x, kernel, strides, padding, **options)
