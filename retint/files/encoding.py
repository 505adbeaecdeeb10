"""The one way from sRGB pixels to a file."""

import io
import struct
from pathlib import Path
from typing import Any

import pyvips
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from retint.arrays import Shape, white
from retint.atomic import replacing
from retint.errors import RetintError
from retint.files import tiff
from retint.files.metadata import IPTC_RESOURCE, Metadata, as_text, with_everything_in_exif
from retint.files.names import format_of, shown
from retint.files.strips import dtype_of

_SAVERS: dict[str, tuple[str, dict[str, Any]]] = {
    "jpeg": ("jpegsave_target", {"Q": 95, "subsample_mode": "off"}),
    "png": ("pngsave_target", {"compression": 3, "filter": "up"}),
    "tiff": ("tiffsave_target", {"compression": "deflate", "level": 2, "resunit": "inch"}),
    "webp": ("webpsave_target", {"Q": 95, "smart_subsample": True, "effort": 2}),
    "avif": (
        "heifsave_target",
        {"compression": "av1", "Q": 90, "subsample_mode": "off", "effort": 1},
    ),
}

_LONGEST_SIDE = {"jpeg": 65500, "webp": 16383, "avif": 16384}
_CLASSIC_TIFF_BYTES = 4_000_000_000
_JPEG_SEGMENT_BYTES = 60_000
_UNSTATED_DPI = (72.0, 72.0)
_SRGB = 1


def writable_name(path: Path, suffix: str | None = None) -> Path:
    """The name with the suffix asked for, or its own, or PNG's if that cannot be written."""
    stem = path.stem if format_of(path) else path.name
    wanted = path.with_name(stem + suffix) if suffix else path
    return wanted if format_of(wanted) in _SAVERS else path.with_name(f"{stem}.png")


def check_fits(path: Path, shape: Shape) -> None:
    """Refuse a size that the file's format cannot hold."""
    kind = format_of(path) or ""
    if max(shape) > _LONGEST_SIDE.get(kind, max(shape)):
        raise RetintError(
            f"cannot write {shown(path)}: {kind.upper()} holds at most "
            f"{_LONGEST_SIDE[kind]:,} pixels a side, so give --format tif"
        )


def without_alpha(image: pyvips.Image) -> pyvips.Image:
    """The picture as it looks on white paper."""
    if image.bands in (1, 3):
        return image
    full = white(dtype_of(image))
    return image.flatten(background=full, max_alpha=full)


def _tags(metadata: Metadata) -> dict[int, Any]:
    inner = {Tag.ExifVersion: b"0232", **metadata.tags.get(IFD.Exif, {}), Tag.ColorSpace: _SRGB}
    return {**metadata.tags, IFD.Exif: inner}


def _jpeg_segment(marker: int, payload: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def _insert(kind: str, metadata: Metadata) -> tuple[int, bytes]:
    """Header parts that libvips omits or garbles, and how far into the file they belong."""
    if kind == "jpeg":
        density = [min(round(dpi), 65535) for dpi in metadata.dpi or _UNSTATED_DPI]
        segments = _jpeg_segment(0xE0, b"JFIF\0\1\2" + struct.pack(">BHHxx", 1, *density))
        if comment := metadata.texts.get("Comment"):
            segments += _jpeg_segment(0xFE, comment[:_JPEG_SEGMENT_BYTES])
        return 2, segments
    if kind == "png":
        texts, chunks = PngImagePlugin.PngInfo(), io.BytesIO()
        for key, text in metadata.texts.items():
            texts.add_text(key, as_text(text))
        if metadata.xmp:
            texts.add_itxt("XML:com.adobe.xmp", metadata.xmp)
        for name, data, _ in texts.chunks:
            PngImagePlugin.putchunk(chunks, name, data)
        return 33, chunks.getvalue()
    return 0, b""


def _blobs(kind: str, metadata: Metadata) -> dict[str, bytes]:
    if kind == "tiff":
        return {"xmp-data": metadata.xmp}
    exif = Image.Exif()
    exif.update(_tags(metadata))
    blobs = {"exif-data": exif.tobytes(), "xmp-data": b"" if kind == "png" else metadata.xmp}
    if kind == "jpeg" and metadata.iptc:
        resource = struct.pack(">4sHxxI", b"8BIM", IPTC_RESOURCE, len(metadata.iptc))
        padding = bytes(len(metadata.iptc) % 2)
        blobs["iptc-data"] = b"Photoshop 3.0\0" + resource + metadata.iptc + padding
    return blobs


def _labelled(image: pyvips.Image, kind: str, metadata: Metadata) -> pyvips.Image:
    """The pixels as this format can hold them, with the metadata that libvips will write."""
    if kind == "jpeg":
        image = without_alpha(image)
    if image.format == "ushort" and kind in ("jpeg", "webp"):
        image = (image / 257 + 0.5).cast("uchar")  # libvips's own conversion rounds down
    across, down = metadata.dpi or _UNSTATED_DPI
    interpretation = "rgb16" if image.format == "ushort" else "srgb"
    image = image.copy(interpretation=interpretation, xres=across / 25.4, yres=down / 25.4)
    if image.get_typeof("image-description"):
        image.remove("image-description")  # that of the scratch file of a large scan
    for name, blob in _blobs(kind, metadata).items():
        if blob:
            image.set_type(pyvips.GValue.blob_type, name, blob)
    return image


def _save(draft: Path, kind: str, image: pyvips.Image, metadata: Metadata) -> None:
    saver, options = _SAVERS[kind]
    if kind == "tiff":
        size = image.width * image.height * image.bands * dtype_of(image).itemsize
        options = {**options, "bigtiff": size > _CLASSIC_TIFF_BYTES}
    elif kind == "avif":
        depth = 8 if image.format == "uchar" else 10 if metadata.bits == 10 else 12
        options = {**options, "bitdepth": depth}
    place, insert = _insert(kind, metadata)
    with draft.open("wb+", buffering=0) as file:
        # libvips writes after a gap, so that the insert moves the first bytes and not the rest.
        file.seek(len(insert))
        target = pyvips.Target.new_to_descriptor(file.fileno())
        pyvips.Operation.call(saver, image, target, profile="srgb", **options)
    with draft.open("rb+") as file:
        file.seek(len(insert))
        start = file.read(place)
        file.seek(0)
        file.write(start + insert)
    if kind == "tiff":
        iptc: dict[int, Any] = {Tag.IPTCNAA: metadata.iptc} if metadata.iptc else {}
        tiff.add_tags(draft, _tags(metadata) | iptc)


def write_image(path: Path, image: pyvips.Image, metadata: Metadata, replace: bool = True) -> None:
    """Write RGB or RGBA in the format that the name says, whole or not at all."""
    kind = format_of(path)
    if kind not in _SAVERS:
        raise RetintError(f"cannot write {shown(path)}: the formats are {', '.join(_SAVERS)}")
    check_fits(path, (image.height, image.width))
    metadata = with_everything_in_exif(metadata)
    try:
        with replacing(path) as draft:
            _save(draft, kind, _labelled(image, kind, metadata), metadata)
            if not replace and path.exists():
                raise RetintError(f"another program has just made {shown(path)}: it is kept")
    except OSError as error:
        raise RetintError(f"cannot write {shown(path)}: {error.strerror or error}") from error
    except (pyvips.Error, tiff.DamagedTiffError) as error:
        raise RetintError(f"cannot write {shown(path)}: is the disk full?") from error
