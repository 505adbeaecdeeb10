"""Even out chroma over smooth areas, such as sky and walls.

A token that holds a mast or a branch hedges between it and the sky, which shows as a grey halo.
Textured cells are left alone, or small faces would take their surroundings' colour.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from retint.compute.pooling import block_mean

_REACH = 8  # in cells
_STRIDE = 2
_SPATIAL_SIGMA = 5.0  # in cells
_RANGE_SIGMA = 0.04  # in grey
_SMOOTH_DEVIATION = 0.018  # of the grey within a cell; at this it counts as half smooth
_OWN_WEIGHT = 0.5  # so that a cell with few like it keeps its colour


def even_out(
    chroma: Float[Array, "y x 2"], grey: Float[Array, "height width 1"]
) -> Float[Array, "y x 2"]:
    """Move each smooth cell to the smooth ones of its grey nearby. `grey` is some times as fine."""
    side = len(grey) // len(chroma)
    mean, square = (block_mean(plane, side)[..., 0] for plane in (grey, grey * grey))
    smoothness = 1 / (1 + ((square - mean**2) / _SMOOTH_DEVIATION**2) ** 2)
    # Planes first, where the arithmetic vectorises.
    own = jnp.moveaxis(chroma, -1, 0)
    cells = jnp.pad(jnp.stack([*own, mean, smoothness]), ((0, 0), *[(_REACH, _REACH)] * 2))

    def add(sums: Float[Array, "3 y x"], corner: Int[Array, "2"]) -> tuple[Array, None]:
        cb, cr, theirs, weight = jax.lax.dynamic_slice(cells, (0, *corner), (4, *mean.shape))
        distance = jnp.square((corner - _REACH) / _SPATIAL_SIGMA).sum()
        weight *= jnp.exp(-(distance + jnp.square((theirs - mean) / _RANGE_SIGMA)) / 2)
        return sums + weight * jnp.stack([cb, cr, jnp.ones_like(cb)]), None

    corners = _STRIDE * np.indices((2 * _REACH // _STRIDE + 1,) * 2).reshape(2, -1).T
    sums, _ = jax.lax.scan(add, jnp.zeros((3, *mean.shape)), jnp.asarray(corners))
    pull = (sums[:2] - sums[2] * own) / (sums[2] + _OWN_WEIGHT)
    return jnp.moveaxis(own + smoothness * pull, 0, -1)
