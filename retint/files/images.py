"""Whole image files as arrays. `retint.photo` streams those that may be too large for that."""

from pathlib import Path

import numpy as np
import pyvips
from jaxtyping import Shaped, UInt8

from retint.arrays import at_depth
from retint.errors import RetintError
from retint.files import strips
from retint.files.decoding import Source, decode, field, pages, upright
from retint.files.encoding import without_alpha, write_image
from retint.files.metadata import Metadata
from retint.files.names import format_of, shown, walk


def find_images(folder: Path) -> list[Path]:
    """Every image file under a folder, in a fixed order."""
    if not folder.is_dir():
        raise RetintError(f"{shown(folder)} is not a folder")
    found = []
    for entry in walk(folder):
        if isinstance(entry, OSError):
            raise RetintError(f"cannot read {shown(entry.filename)}: {entry.strerror}")
        if format_of(entry):
            found.append(entry)
    if not found:
        raise RetintError(f"{shown(folder)} holds no images")
    return sorted(found)


def _upright_array(image: pyvips.Image) -> Shaped[np.ndarray, "h w c"]:
    orientation = field(image, "orientation", 1)
    if orientation != 1:
        image = upright(image.copy_memory(), orientation)
    return strips.whole(image)


def read_pixels(source: Source) -> Shaped[np.ndarray, "h w c"]:
    """A file, or a file's contents, as upright 8- or 16-bit sRGB: grey or RGB, then any alpha."""
    return decode(source, pages(source)[0], _upright_array)


def read_rgb8(source: Source) -> UInt8[np.ndarray, "h w 3"]:
    """A file, or a file's contents, as upright 8-bit sRGB, on white where it is transparent."""
    pixels = decode(source, pages(source)[0], lambda image: _upright_array(without_alpha(image)))
    pixels = at_depth(pixels, np.uint8)
    return pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2)


def write_pixels(path: Path, pixels: Shaped[np.ndarray, "h w 3"]) -> None:
    """Write 8- or 16-bit sRGB pixels, whole or not at all."""
    write_image(path, pyvips.Image.new_from_array(np.ascontiguousarray(pixels)), Metadata())
