"""Colour management: any decoded image to sRGB at its own bit depth."""

import functools

import numpy as np
import pyvips
from jaxtyping import Shaped

from retint.arrays import from_unit, to_unit

PROFILE = "icc-profile-data"
_PROFILE_SPACE = slice(16, 20)  # where an ICC header says what it describes
_SAME = 1.5 / 255  # makers' sRGB profiles differ by up to a level


def _transform(image: pyvips.Image) -> pyvips.Image:
    depth = 16 if image.format == "ushort" else 8
    return image.icc_transform("srgb", embedded=True, black_point_compensation=True, depth=depth)


def _converted(
    values: Shaped[np.ndarray, "n c"], profile: bytes
) -> Shaped[np.ndarray, "n c"] | None:
    """These values in sRGB, or None if the profile is sRGB in effect and would only round them."""
    image = pyvips.Image.new_from_array(values[None], interpretation="auto").copy()
    image.set_type(pyvips.GValue.blob_type, PROFILE, profile)
    converted = _transform(image).numpy()[0]
    if values.shape[1] == 1:
        converted = converted[:, 1:2]
    return converted if np.abs(to_unit(converted) - to_unit(values)).max() > _SAME else None


@functools.lru_cache(maxsize=16)
def _tone_curve(profile: bytes, dtype: type) -> Shaped[np.ndarray, "n 1"] | None:
    return _converted(np.arange(np.iinfo(dtype).max + 1, dtype=dtype)[:, None], profile)


@functools.lru_cache(maxsize=16)
def _is_srgb(profile: bytes) -> bool:
    cube = np.indices((9, 9, 9)).reshape(3, -1).T / 8
    return _converted(from_unit(np.ascontiguousarray(cube), np.uint8), profile) is None


def to_srgb(image: pyvips.Image) -> pyvips.Image:
    """Grey or RGB, then alpha if there is one. Grey stays one band, which is thrice as cheap."""
    if image.interpretation == "cmyk":
        return _transform(image)
    # A profile of the wrong kind is left over from before an edit, and viewers ignore it.
    profile = image.get(PROFILE) if image.get_typeof(PROFILE) else b""
    if image.bands >= 3 and profile[_PROFILE_SPACE] == b"RGB " and not _is_srgb(profile):
        return _transform(image)
    if image.bands < 3 and profile[_PROFILE_SPACE] == b"GRAY":
        curve = _tone_curve(profile, np.uint16 if image.format == "ushort" else np.uint8)
        if curve is not None:
            grey = image[0].maplut(pyvips.Image.new_from_array(curve.T.copy()))
            return grey.bandjoin(image[1]) if image.bands == 2 else grey
    return image
