"""Image files, through libvips."""

from pathlib import Path

import numpy as np
import pyvips
from jaxtyping import Shaped, UInt8

from retint.atomic import replacing
from retint.errors import RetintError, first_line

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".avif", ".gif"}


def find_images(folder: Path) -> list[Path]:
    """Every image file under a folder, in a fixed order."""
    if not folder.is_dir():
        raise RetintError(f"{folder} is not a folder")
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
    )
    if not found:
        raise RetintError(f"{folder} holds no images")
    return found


def read_rgb8(source: Path | bytes) -> UInt8[np.ndarray, "h w 3"]:
    """A file, or a file's contents, as upright 8-bit sRGB."""
    try:
        encoded = source if isinstance(source, bytes) else source.read_bytes()
        image = pyvips.Image.new_from_buffer(encoded, "", fail_on="truncated").autorot()
        return image.colourspace("srgb")[:3].numpy().reshape(image.height, image.width, 3)
    except (OSError, pyvips.Error) as error:
        name = "an image" if isinstance(source, bytes) else source
        raise RetintError(f"cannot read {name}: {first_line(error)}") from error


def write_pixels(path: Path, pixels: Shaped[np.ndarray, "h w 3"]) -> None:
    """Write sRGB pixels, whole or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(pyvips.Image.new_from_array(pixels).write_to_buffer(path.suffix))
