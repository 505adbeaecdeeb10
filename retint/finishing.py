"""Lift a model's small colour picture to the photo's full size, along the photo's edges.

Two steps work at a few fixed sizes. `lift`, joint bilateral upsampling (Kopf et al. 2007), moves
each colour edge onto the grey edge. `fit`, a guided filter (He et al. 2013), restates the result as
chroma = slope·grey + offset. `paint` evaluates that on the untouched grey values, in tiles of one
size, so no photo's size is ever compiled for.
"""

import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped
from numpy.typing import DTypeLike

from retint.arrays import Shape, white
from retint.color import Mix, compose_planes, to_chroma
from retint.compute.tracing import stored_jit

Field = Float[Array, "4 y x"]
"""The slopes of Cb and Cr against grey, then their offsets."""

TILE = 256
_TILE_REACHES = (32, 128)  # of the field, under one tile; each is compiled once
_REACH = 2  # neighbouring colour cells on each side that a pixel may draw on
_SPATIAL_SIGMA = 0.9  # in colour cells
_RANGE_SIGMA = 0.08  # in grey
_FLAT_VARIANCE = 2e-3  # grey varying less than this is grain, not an edge


def guide_shape(colours: Shape) -> Shape:
    """The size of the grey picture that `lift` needs for colours of this size."""
    factor = int(np.clip(512 // np.sqrt(colours[0] * colours[1]), 1, 4))
    return colours[0] * factor, colours[1] * factor


@stored_jit
def lift(
    colours: Float[Array, "h w 3"], guide: Float[Array, "y x"], saturation: float
) -> Float[Array, "2 y x"]:
    """Cb and Cr at the guide's size."""
    chroma = saturation * jnp.moveaxis(to_chroma(colours), -1, 0)
    _, height, width = chroma.shape
    factor = guide.shape[0] // height
    # Rows and columns of cells go last, where the arithmetic vectorises.
    fine = guide.reshape(height, factor, width, factor).transpose(1, 3, 0, 2)
    cells = jnp.concatenate([chroma, fine.mean((0, 1))[None]])
    cells = jnp.pad(cells, ((0, 0), (_REACH, _REACH), (_REACH, _REACH)), mode="edge")
    place = (np.arange(factor, dtype=np.float32) + 0.5) / factor - 0.5 + _REACH
    sums = [jnp.zeros_like(fine)] * 3
    for row, column in itertools.product(range(2 * _REACH + 1), repeat=2):
        cb, cr, grey = cells[:, row : row + height, column : column + width]
        distance = (place[:, None] - row) ** 2 + (place[None, :] - column) ** 2
        nearness = np.exp(-distance / (2 * _SPATIAL_SIGMA**2))[..., None, None]
        # Heavy tails: a pixel that is like none of its neighbours still gets their colour.
        weight = nearness / (1 + ((fine - grey) / _RANGE_SIGMA) ** 2) ** 2
        sums = [total + weight * term for total, term in zip(sums, (cb, cr, 1), strict=True)]
    lifted = jnp.stack(sums[:2]) / sums[2]
    return lifted.transpose(0, 3, 1, 4, 2).reshape(2, *guide.shape)


def _local_mean(planes: Float[Array, "c y x"]) -> Float[Array, "c y x"]:
    padded = jnp.pad(planes, ((0, 0), (1, 1), (1, 1)), mode="edge")
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


@jax.jit
def fit(chroma: Float[Array, "2 y x"], guide: Float[Array, "y x"]) -> Field:
    """Say how chroma follows grey around each pixel of the guide."""
    grey = guide[None]
    mean_grey, mean_chroma = _local_mean(grey), _local_mean(chroma)
    variance = _local_mean(grey * grey) - mean_grey**2
    slope = (_local_mean(grey * chroma) - mean_grey * mean_chroma) / (variance + _FLAT_VARIANCE)
    return jnp.concatenate([slope, mean_chroma - slope * mean_grey])


def _interpolate(
    field: Float[Array, "4 y x"], places: Float[Array, "2 tile"], reach: int
) -> Float[Array, "4 tile tile"]:
    """Bilinear, as two small matrix products, which beat gathering. `places` span under `reach`."""
    weights = []
    for axis, wanted in enumerate(places, start=1):
        size, wanted = min(reach, field.shape[axis]), jnp.clip(wanted, 0, field.shape[axis] - 1)
        first = jnp.minimum(wanted[0].astype(jnp.int32), field.shape[axis] - size)
        field = jax.lax.dynamic_slice_in_dim(field, first, size, axis)
        weights.append(jnp.maximum(1 - jnp.abs(wanted[:, None] - first - jnp.arange(size)), 0))
    rows = jnp.matmul(weights[0], field, precision="highest")
    return jnp.matmul(rows, weights[1].T, precision="highest")


@partial(jax.jit, static_argnames=("reach", "mix", "dtype"))
def _paint_tile(
    field: Field,
    grey: Shaped[Array, "tile tile"],
    origin_and_step: Float[Array, "2 2"],
    reach: int,
    mix: Mix,
    dtype: np.dtype,
) -> list[Shaped[Array, "tile tile"]]:
    """R, G and B apart: interleaving them here would stop XLA from vectorising."""
    places = origin_and_step[0, :, None] + origin_and_step[1, :, None] * jnp.arange(TILE)
    local = _interpolate(field, places, reach)
    unit = grey.astype(jnp.float32) / white(grey.dtype)
    planes = compose_planes(unit, local[0] * unit + local[2], local[1] * unit + local[3], mix)
    if dtype.kind == "u":
        planes = [plane * white(dtype) + 0.5 for plane in planes]
    return [plane.astype(dtype) for plane in planes]


def paint(
    field: Field,
    grey: Shaped[np.ndarray, "h w"],
    mix: Mix,
    dtype: DTypeLike,
    top: int = 0,
    photo_height: int | None = None,
) -> Shaped[np.ndarray, "h w 3"]:
    """Colour a photo, or the strip of one that starts at row `top`."""
    height, width = grey.shape
    step = np.array(field.shape[1:]) / (photo_height or height, width)
    needed = TILE * step.max() + 2
    reach = next((size for size in _TILE_REACHES if size >= needed), max(field.shape))
    result = np.empty((height, width, 3), dtype)
    tile_dtype = result.dtype if result.dtype.kind == "u" else np.dtype(np.float32)
    for row in range(0, height, TILE):
        # A whole row of tiles is queued before any is read, so copying overlaps computing.
        queued = []
        for column in range(0, width, TILE):
            window = np.s_[row : row + TILE, column : column + TILE]
            tile = np.zeros((TILE, TILE), grey.dtype)
            inside = np.s_[: min(TILE, height - row), : min(TILE, width - column)]
            tile[inside] = grey[window]
            origin = np.array([top + row + 0.5, column + 0.5]) * step - 0.5
            place = np.array([origin, step], np.float32)
            queued.append((window, inside, _paint_tile(field, tile, place, reach, mix, tile_dtype)))
        for window, inside, planes in queued:
            for channel, plane in enumerate(planes):
                result[window][..., channel] = np.asarray(plane)[inside]
    return result
