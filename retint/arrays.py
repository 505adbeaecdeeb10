"""Pictures as NumPy arrays: checking, scaling and resizing them without compiling anything."""

import numpy as np
import pyvips
from jaxtyping import Float, Shaped, UInt8
from numpy.typing import DTypeLike
from PIL import Image

from retint.color import Mix, to_grey
from retint.errors import RetintError

Shape = tuple[int, int]
"""Height and width."""


def white(dtype: DTypeLike) -> int:
    """The value of full brightness."""
    return np.iinfo(np.dtype(dtype).name).max if np.issubdtype(dtype, np.integer) else 1


def to_unit(pixels: Shaped[np.ndarray, "*size"]) -> Float[np.ndarray, "*size"]:
    return np.divide(pixels, white(pixels.dtype), dtype=np.float32)


def from_unit(unit: Float[np.ndarray, "*size"], dtype: DTypeLike) -> Shaped[np.ndarray, "*size"]:
    scaled = np.clip(unit, 0, 1) * white(dtype)
    return (np.rint(scaled) if np.issubdtype(dtype, np.integer) else scaled).astype(dtype)


def at_depth(pixels: Shaped[np.ndarray, "*size"], dtype: DTypeLike) -> Shaped[np.ndarray, "*size"]:
    return pixels if pixels.dtype == dtype else from_unit(to_unit(pixels), dtype)


def checked(picture: object, what: str) -> Shaped[np.ndarray, "h w c"]:
    """A caller's picture with a channel axis, or the reason why it is not a picture."""
    if getattr(picture, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV"):
        raise RetintError(f"{what} is a Pillow image that is not grey or RGB: convert it to RGB")
    pixels = np.asarray(picture)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if pixels.dtype not in (np.uint8, np.uint16) and pixels.dtype.kind != "f":
        raise RetintError(f"{what} must be an array of uint8, uint16 or float, not {pixels.dtype}")
    if pixels.ndim not in (2, 3) or pixels.size == 0 or pixels.shape[2:] > (4,):
        raise RetintError(f"{what} must be H×W or H×W×C with 1 to 4 channels, not {pixels.shape}")
    if pixels.dtype.kind == "f":
        # The slack lets through the rounding of a caller's own arithmetic.
        if not -1e-3 <= pixels.min() <= pixels.max() <= 1 + 1e-3:
            raise RetintError(f"{what} is float, so its values must be in 0..1")
        pixels = pixels.clip(0, 1)
    return np.atleast_3d(pixels)


def grey_plane(pixels: Shaped[np.ndarray, "h w c"], mix: Mix) -> Shaped[np.ndarray, "h w"]:
    """The grey of a picture of 1 to 4 channels, unrounded. Alpha is passed over."""
    if pixels.shape[2] >= 3:
        return np.asarray(to_grey(to_unit(pixels[..., :3]), mix)).clip(0, 1)
    plane = pixels[..., 0]
    return plane.astype(np.float32, copy=False) if plane.dtype.kind == "f" else plane


def rounded_grey(rgb: Shaped[np.ndarray, "h w 3"], mix: Mix) -> UInt8[np.ndarray, "h w"]:
    """What a black-and-white file would hold of a picture in 0..255."""
    return np.round(to_grey(rgb.astype(float, copy=False), mix)).astype(np.uint8)


def is_monochrome(rgb: UInt8[np.ndarray, "h w 3"], mix: Mix) -> bool:
    """Leaving such a photo grey is exact, so it can neither teach nor test colour."""
    return bool(np.mean(np.subtract(rgb, rounded_grey(rgb, mix)[..., None], dtype=float) ** 2) < 4)


def resize_image(image: pyvips.Image, shape: Shape) -> pyvips.Image:
    resized = image.resize(shape[1] / image.width, vscale=shape[0] / image.height, kernel="cubic")
    return resized.clamp() if resized.format == "float" else resized


def resize(pixels: Shaped[np.ndarray, "h w *c"], shape: Shape) -> Float[np.ndarray, "y x *c"]:
    """Squash to `shape` with antialiasing, as float32 in 0..1."""
    if pixels.shape[:2] == shape:
        return to_unit(pixels)
    if pixels.shape[0] < shape[0] or pixels.shape[1] < shape[1]:
        # libvips enlarges half a pixel off centre.
        planes = map(Image.fromarray, np.moveaxis(np.atleast_3d(to_unit(pixels)), -1, 0))
        resized = np.dstack(
            [np.array(p.resize(shape[::-1], Image.Resampling.BICUBIC)) for p in planes]
        )
    else:
        pixels = np.ascontiguousarray(pixels, np.float32 if pixels.dtype.kind == "f" else None)
        resized = to_unit(resize_image(pyvips.Image.new_from_array(pixels), shape).numpy())
    return resized.reshape(shape + pixels.shape[2:]).clip(0, 1)
