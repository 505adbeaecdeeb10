"""Pictures of any size in bounded memory, as strips of rows."""

import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
import pyvips
import tifffile
from jaxtyping import Shaped
from numpy.typing import DTypeLike

from retint.errors import RetintError
from retint.finishing import TILE

IN_MEMORY_PIXELS = 25_000_000
_STRIP_PIXELS = 1_000_000

Strip = Shaped[np.ndarray, "rows w c"]


def dtype_of(image: pyvips.Image) -> np.dtype:
    return np.dtype({"uchar": np.uint8, "ushort": np.uint16, "float": np.float32}[image.format])


def _fetch(region: pyvips.Region, image: pyvips.Image, top: int, rows: int) -> Strip:
    data = region.fetch(0, top, image.width, rows)
    return np.frombuffer(data, dtype_of(image)).reshape(rows, image.width, image.bands)


def whole(image: pyvips.Image) -> Strip:
    """Unlike `Image.numpy`, this starts no threads and squeezes no axis."""
    return _fetch(pyvips.Region.new(image), image, 0, image.height)


def strips(image: pyvips.Image) -> Iterator[tuple[int, Strip]]:
    """Each strip, after the number of its first row. All but the last are whole tiles high."""
    region = pyvips.Region.new(image)
    height = TILE * max(1, _STRIP_PIXELS // (TILE * image.width))
    for top in range(0, image.height, height):
        yield top, _fetch(region, image, top, min(height, image.height - top))


def gather(parts: Iterable[Strip], shape: tuple[int, int, int], dtype: DTypeLike) -> pyvips.Image:
    """Join strips into an image that can be read in any order. A large one is kept on disk."""
    if shape[0] * shape[1] > IN_MEMORY_PIXELS:
        return _spill(parts, shape, np.dtype(dtype))
    pixels, top = np.empty(shape, dtype), 0
    for part in parts:
        pixels[top : top + len(part)] = part
        top += len(part)
    return pyvips.Image.new_from_array(pixels)


def _spill(parts: Iterable[Strip], shape: tuple[int, int, int], dtype: np.dtype) -> pyvips.Image:
    tiles = (
        part[row : row + TILE, column : column + TILE]
        for part in parts
        for row in range(0, len(part), TILE)
        for column in range(0, shape[1], TILE)
    )
    try:
        # The file has no name, so not even a killed process leaves it behind.
        with tempfile.TemporaryFile() as file:
            tifffile.imwrite(
                tifffile.FileHandle(file, name="strips.tif"),
                tiles,
                shape=shape if shape[2] > 1 else shape[:2],
                dtype=dtype,
                tile=(TILE, TILE),
                photometric="minisblack",
                planarconfig="contig" if shape[2] > 1 else None,
                bigtiff=True,
            )
            file.seek(0)
            return pyvips.Image.tiffload_source(pyvips.Source.new_from_descriptor(file.fileno()))
    except OSError as error:
        raise RetintError(
            f"no room in {tempfile.gettempdir()} to work on so large a scan: "
            "free some, or set TMPDIR to another folder"
        ) from error
