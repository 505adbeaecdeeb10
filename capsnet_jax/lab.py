"""CIELab (D65, 2° observer) for sRGB values in 0..1."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.color import Mix, to_grey

AB_SCALE = 110.0
"""Brings a and b of every sRGB colour into -1..1."""

_RGB_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
# Relative to the matrix's own white, so that greys have a = b = 0.
_RGB_TO_RELATIVE = _RGB_TO_XYZ / _RGB_TO_XYZ.sum(1, keepdims=True)
_KNEE = 6 / 29
_MATCHING_ROUNDS = 4


def _transform(
    matrix: Float[np.ndarray, "3 3"], x: Float[Array, "*size 3"]
) -> Float[Array, "*size 3"]:
    return jnp.matmul(x, matrix.T.astype(np.float32), precision="highest")


def _linear(srgb: Float[Array, "*size"]) -> Float[Array, "*size"]:
    return jnp.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)


def _encoded(linear: Float[Array, "*size"]) -> Float[Array, "*size"]:
    # The maximum keeps the branch that is not taken from making the gradient NaN.
    curve = 1.055 * jnp.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return jnp.where(linear > 0.0031308, curve, 12.92 * linear)


def _compress(t: Float[Array, "*size"]) -> Float[Array, "*size"]:
    root = jnp.cbrt(jnp.maximum(t, _KNEE**3))
    return jnp.where(t > _KNEE**3, root, t / (3 * _KNEE**2) + 4 / 29)


def _expand(f: Float[Array, "*size"]) -> Float[Array, "*size"]:
    return jnp.where(f > _KNEE, f**3, 3 * _KNEE**2 * (f - 4 / 29))


def lightness(grey: Float[Array, "*size"]) -> Float[Array, "*size"]:
    """L, in 0..100, of the colour whose R, G and B are all `grey`."""
    return 116 * _compress(_linear(grey)) - 16


def rgb_to_lab(rgb: Float[Array, "*size 3"]) -> Float[Array, "*size 3"]:
    x, y, z = jnp.unstack(_compress(_transform(_RGB_TO_RELATIVE, _linear(rgb))), axis=-1)
    return jnp.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def lab_to_rgb(lab: Float[Array, "*size 3"]) -> Float[Array, "*size 3"]:
    """Channels outside sRGB are clipped."""
    y = (lab[..., 0] + 16) / 116
    xyz = _expand(jnp.stack([y + lab[..., 1] / 500, y, y - lab[..., 2] / 200], axis=-1))
    return jnp.clip(_encoded(_transform(np.linalg.inv(_RGB_TO_RELATIVE), xyz)), 0, 1)


def join(
    grey: Float[Array, "*size"], ab: Float[Array, "*size 2"], mix: Mix
) -> Float[Array, "*size 3"]:
    """The colour that has this a and b, and turns into this grey.

    A grey photo does not hold its colours' L: pure red has L = 53, and its luma has L = 32.
    """
    level = wanted = lightness(grey)
    for _ in range(_MATCHING_ROUNDS):
        rgb = lab_to_rgb(jnp.concatenate([level[..., None], ab], axis=-1))
        level += wanted - lightness(jnp.asarray(to_grey(rgb, mix)))
    return rgb
