"""The Haar tensor: each channel's four sub-bands, side by side as channels (Eq. 1 and 10)."""

import jax.numpy as jnp
import jaxwt
import numpy as np
from jaxtyping import Array, Float

BANDS = 4
"""A, H, V and D, in that order. Channel 4c + b is band b of colour c."""

IS_DETAIL = np.arange(BANDS) > 0


def transform(pictures: Float[Array, "*n height width c"]) -> Float[Array, "*n h w 4*c"]:
    planes = jnp.moveaxis(pictures, -1, -3)
    flat = planes.reshape(-1, *planes.shape[-2:])
    approximation, details = jaxwt.wavedec2(flat, "haar", mode="zero", level=1)
    bands = jnp.stack([approximation, *details], axis=-1)
    bands = jnp.moveaxis(bands.reshape(*planes.shape[:-2], *bands.shape[1:]), -4, -2)
    return bands.reshape(*bands.shape[:-2], -1)


def inverse(tensor: Float[Array, "*n h w bands"]) -> Float[Array, "*n height width bands//4"]:
    bands = jnp.moveaxis(by_colour(tensor), -2, -4)
    approximation, *details = jnp.moveaxis(bands.reshape(-1, *bands.shape[-3:]), -1, 0)
    flat = jaxwt.waverec2([approximation, tuple(details)], "haar")
    return jnp.moveaxis(flat.reshape(*bands.shape[:-3], *flat.shape[1:]), -3, -1)


def by_colour(tensor: Float[Array, "*size bands"]) -> Float[Array, "*size bands//4 4"]:
    return tensor.reshape(*tensor.shape[:-1], -1, BANDS)
