"""Colour as grey plus chroma, for sRGB values in 0..1.

Everything is elementwise, so it is exact float32 whatever a device's matmul precision.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Mix = tuple[float, float, float]
"""The weights of R, G and B in grey. They sum to 1."""

LUMA: Mix = (0.299, 0.587, 0.114)
MEAN: Mix = (1 / 3, 1 / 3, 1 / 3)
MIXES = {"luma": LUMA, "mean": MEAN}

_BLUE_SPAN = 2 * (1 - LUMA[2])
_RED_SPAN = 2 * (1 - LUMA[0])

Pixels = Array | np.ndarray


def to_grey(rgb: Float[Pixels, "*size 3"], mix: Mix = LUMA) -> Float[Pixels, "*size"]:
    """WACM's Eq. 5 and 6. NumPy arrays stay NumPy arrays, so any size is free of compiling."""
    return mix[0] * rgb[..., 0] + mix[1] * rgb[..., 1] + mix[2] * rgb[..., 2]


def to_chroma(rgb: Float[Pixels, "*size 3"]) -> Float[Pixels, "*size 2"]:
    """BT.601 Cb and Cr, in -0.5..0.5. Adding grey to a colour does not change them."""
    luma = to_grey(rgb)
    planes = [(rgb[..., 2] - luma) / _BLUE_SPAN, (rgb[..., 0] - luma) / _RED_SPAN]
    return rgb.__array_namespace__().stack(planes, axis=-1)


def compose_planes(
    grey: Float[Array, "*size"], cb: Float[Array, "*size"], cr: Float[Array, "*size"], mix: Mix
) -> list[Float[Array, "*size"]]:
    """R, G and B with exactly this grey and hue, and as much of the saturation as fits."""
    red, blue = _RED_SPAN * cr, _BLUE_SPAN * cb
    green = -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1]
    shift = mix[0] * red + mix[1] * green + mix[2] * blue
    rise = jnp.maximum(jnp.maximum(red, green), blue) - shift
    fall = shift - jnp.minimum(jnp.minimum(red, green), blue)
    room = jnp.minimum((1 - grey) / jnp.maximum(rise, 1e-9), grey / jnp.maximum(fall, 1e-9))
    share = jnp.minimum(room, 1)
    return [jnp.clip(grey + share * (offset - shift), 0, 1) for offset in (red, green, blue)]


def compose(
    grey: Float[Array, "*size"], chroma: Float[Array, "*size 2"], mix: Mix = LUMA
) -> Float[Array, "*size 3"]:
    """The inverse of `to_grey` and `to_chroma`. Colours outside sRGB lose saturation."""
    return jnp.stack(compose_planes(grey, chroma[..., 0], chroma[..., 1], mix), axis=-1)
