"""The one way from a file to pixels."""

import os
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyvips
from tifffile import EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT

from retint.errors import RetintError
from retint.files import tiff
from retint.files.names import shown
from retint.files.profiles import PROFILE, to_srgb

Source = Path | bytes
"""A file, or a file's contents."""

Result = TypeVar("Result")

MAX_PIXELS = 1_000_000_000
MAX_SIDE = 200_000

# The contents choose the loader, since names lie. libvips has other loaders, which stay unused.
_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8",
    "heif": rb"....ftyp",
}
# libjpeg only warns of these, in the same way as of harmless slips, and makes up the lost part.
_LOST_JPEG_DATA = re.compile("premature end|bad Huffman|bad arithmetic|instead of RST", re.I)
_DAMAGED = "it is damaged or cut short"


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Turn every way in which a file can be unreadable into one line that names it."""
    name = "an image" if isinstance(source, bytes) else shown(source)
    try:
        yield
    except _RefusedError as error:
        raise RetintError(f"cannot read {name}: {error}") from None
    except OSError as error:
        raise RetintError(f"cannot read {name}: {error.strerror or error}") from error
    except (pyvips.Error, tiff.DamagedTiffError) as error:
        raise RetintError(f"cannot read {name}: {_DAMAGED}") from error


class _RefusedError(Exception):
    """Why a file is not read, in words for `reading` to put after its name."""


def container(source: Source) -> str:
    """Which kind of image file this is."""
    if isinstance(source, bytes):
        start = source[:12]
    elif source.exists() and not source.is_file() and not source.is_dir():
        raise _RefusedError("it is not an ordinary file")
    else:
        with source.open("rb") as file:
            start = file.read(12)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    if not start:
        raise _RefusedError("the file is empty")
    raise _RefusedError("it is not a JPEG, PNG, TIFF, WebP, AVIF, GIF or HEIC image")


def pages(source: Source) -> list[int]:
    """The indices of a file's photos. Only a TIFF can hold several."""
    with reading(source):
        return tiff.photo_pages(source) if container(source) == "tiff" else [0]


def check_header(source: Source, page: int) -> None:
    """Refuse a picture that is over the size limit, without reading its pixels."""
    with reading(source):
        header(source, page)


def field(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _RefusedError(f"{width}×{height} pixels is over the limit of 1 gigapixel")
    if max(width, height) > MAX_SIDE:
        raise _RefusedError(f"{width}×{height} pixels is over the limit of {MAX_SIDE:,} a side")


def _load(source: Source, kind: str, **options: Any) -> pyvips.Image:
    """The image does not keep `source` alive: bytes must outlast it."""
    # Through a Source, libvips does not take the end of a name for [options].
    stream = (
        pyvips.Source.new_from_memory(source)
        if isinstance(source, bytes)
        else pyvips.Source.new_from_file(os.fsencode(source))
    )
    if kind in ("png", "tiff", "heif"):
        options["unlimited"] = True  # its own limits refuse real scans; ours are checked instead
    image = pyvips.Operation.call(f"{kind}load_source", stream, access="sequential", **options)
    _check_size(image.width, image.height)
    return image


def _from_arrays(bands: Sequence[np.ndarray], profile: bytes | None) -> pyvips.Image:
    """Each array has one band or several. None is copied."""
    first, *rest = (pyvips.Image.new_from_array(band, interpretation="auto") for band in bands)
    image = first.copy()
    if rest:
        image = first.bandjoin(rest).copy(
            interpretation="rgb16" if first.format == "ushort" else "srgb"
        )
    if profile:
        image.set_type(pyvips.GValue.blob_type, PROFILE, profile)
    return image


def _tiff_pixels(source: Source, index: int) -> pyvips.Image:
    page = tiff.page_header(source, index)
    if page.sampleformat != SAMPLEFORMAT.UINT or page.bitspersample > 16:
        raise _RefusedError("its samples are 32-bit, signed or floating-point: save it as 16-bit")
    if page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB):
        raise _RefusedError("it is in Lab mode: save it as grey or RGB")
    in_planes = tiff.is_in_whole_planes(page)
    if page.bitspersample in (1, 2, 4, 8, 16) and not in_planes:
        # libvips only warns of a lost tile, and leaves a hole.
        image = _load(source, "tiff", page=index, fail_on="warning" if page.is_tiled else "error")
    else:
        bands = (
            [*tiff.planes(source, index)] if in_planes else [tiff.unpacked_pixels(source, index)]
        )
        image = _from_arrays(bands, page.iccprofile)
        image.set_type(pyvips.GValue.gint_type, "orientation", page.tags.valueof("Orientation", 1))
    # An extra channel that is not marked as alpha is a scanner's infrared, or a saved selection.
    unwanted = len(page.extrasamples)
    if unwanted and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED:
        unwanted -= 1
    return image[: image.bands - unwanted] if unwanted else image


def _check_whole(heif: bytes) -> None:
    """Phones store a grid of tiles, and libheif leaves out those past a file's end in silence."""
    start = 0
    while start + 16 <= len(heif):
        size, name, long_size = struct.unpack_from(">I4sQ", heif, start)
        size = long_size if size == 1 else size
        if name == b"mdat" and start + size > len(heif):
            raise _RefusedError(_DAMAGED)
        start += size or len(heif)


def _heic_pixels(contents: bytes, profile: bytes | None) -> pyvips.Image:
    try:
        import pillow_heif
    except ImportError:
        raise _RefusedError('HEIC needs an extra: pip install ".[heic]"') from None
    try:
        pixels = np.array(pillow_heif.open_heif(BytesIO(contents), convert_hdr_to_8bit=False))
    except (ValueError, EOFError, SyntaxError, RuntimeError) as error:
        raise _RefusedError(_DAMAGED) from error
    return _from_arrays([pixels], profile)


def _heif_pixels(source: Source) -> pyvips.Image:
    contents = source if isinstance(source, bytes) else source.read_bytes()
    _check_whole(contents)
    image = _load(source, "heif", fail_on="error")
    bits = image.get("bits-per-sample")
    if image.get("heif-compression") == "hevc":
        image = _heic_pixels(contents, field(image, PROFILE))
    # 10 and 12 bits come padded with zeros, which would leave white grey and opaque clear.
    return image | (image >> bits) if bits > 8 else image


def header(source: Source, page: int = 0) -> pyvips.Image | None:
    """What libvips knows without decoding. Nothing for a TIFF, whose tags are read apart."""
    kind = container(source)
    if kind != "tiff":
        return _load(source, kind)
    tags = tiff.page_header(source, page)
    _check_size(tags.imagewidth, tags.imagelength)
    return None


def decode(source: Source, page: int, consume: Callable[[pyvips.Image], Result]) -> Result:
    """Hand `consume` a page in sRGB, to be read once from top to bottom. It is not upright yet."""
    with reading(source):
        kind = container(source)
        if kind == "tiff":
            header(source, page)
            return consume(to_srgb(_tiff_pixels(source, page)))
        if kind == "heif":
            return consume(to_srgb(_heif_pixels(source)))
        if kind == "jpeg":
            try:
                return consume(to_srgb(_load(source, kind, fail_on="warning")))
            except pyvips.Error as error:
                if _LOST_JPEG_DATA.search(error.detail):
                    raise
        return consume(to_srgb(_load(source, kind, fail_on="error")))


def upright(image: pyvips.Image, orientation: int) -> pyvips.Image:
    """Turn an image that can be read in any order as its EXIF orientation says."""
    if orientation == 1:
        return image
    tagged = image.copy()
    tagged.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    return tagged.autorot()
