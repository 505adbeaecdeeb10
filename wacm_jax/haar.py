"""The Haar tensor: each channel's four sub-bands, side by side as channels (Eq. 1 and 10).

Any other orthogonal wavelet can stand in for Haar's. It wraps around the picture's edges.
"""

from functools import partial

import jax
import jax.numpy as jnp
import jaxwt
import numpy as np
import pywt
from jaxtyping import Array, Float

BANDS = 4
"""A, H, V and D, in that order. Channel 4c + b is band b of colour c."""

IS_DETAIL = np.arange(BANDS) > 0

WAVELETS = [name for family in ("haar", "db", "sym", "coif") for name in pywt.wavelist(family)]


def transform(
    pictures: Float[Array, "*n height width c"], wavelet: str = "haar"
) -> Float[Array, "*n h w 4*c"]:
    planes = jnp.moveaxis(pictures, -1, -3)
    *_, height, width = planes.shape
    # jaxwt has no periodic mode, so wrap by the filter's overhang and crop it off again.
    pad = pywt.Wavelet(wavelet).dec_len // 2 - 1
    flat = jnp.pad(planes.reshape(-1, height, width), ((0, 0), (pad, pad), (pad, pad)), "wrap")
    approximation, details = jaxwt.wavedec2(flat, wavelet, mode="zero", level=1)
    bands = jnp.stack([approximation, *details], axis=-1)
    bands = bands[:, pad : pad + height // 2, pad : pad + width // 2]
    bands = jnp.moveaxis(bands.reshape(*planes.shape[:-2], *bands.shape[1:]), -4, -2)
    return bands.reshape(*bands.shape[:-2], -1)


def inverse(
    tensor: Float[Array, "*n h w bands"], wavelet: str = "haar"
) -> Float[Array, "*n height width bands//4"]:
    """The transform is orthogonal, so its inverse is its transpose."""
    *batch, height, width, bands = tensor.shape
    pictures = jax.ShapeDtypeStruct((*batch, 2 * height, 2 * width, bands // BANDS), tensor.dtype)
    return jax.linear_transpose(partial(transform, wavelet=wavelet), pictures)(tensor)[0]


def by_colour(tensor: Float[Array, "*size bands"]) -> Float[Array, "*size bands//4 4"]:
    return tensor.reshape(*tensor.shape[:-1], -1, BANDS)
