"""What a file says about its photo, read into one form that every format can be given."""

import dataclasses
import email.utils
import struct
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from PIL import Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from retint.files import decoding, tiff

IPTC_RESOURCE = 0x0404
"""Which of Photoshop's resources holds the IPTC records."""

_KEPT_TAGS = {
    *(Tag.ImageDescription, Tag.DocumentName, Tag.PageName, Tag.Artist, Tag.Copyright),
    *(Tag.XPTitle, Tag.XPComment, Tag.XPAuthor, Tag.XPKeywords, Tag.XPSubject, Tag.Rating),
    *(Tag.DateTime, Tag.Make, Tag.Model, Tag.Software),
}
# These describe the old pixels, or point into the old file.
_STALE_TAGS = {
    *(Tag.MakerNote, IFD.Interop, Tag.ExifImageWidth, Tag.ExifImageHeight, Tag.Gamma),
    *(Tag.ComponentsConfiguration, Tag.CompressedBitsPerPixel, Tag.CFAPattern, 0xEA1C),
}
# Camera Raw's settings would crop the result again, or show it in black and white.
_STALE_XMP_SPACES = ("/camera-raw-", "darktable.sf.net", "ns.google.com/photos", "gain-map", "HDR")
_STALE_XMP_NAMES = {
    *("Orientation", "ICCProfile", "ColorMode", "ColorSpace", "Thumbnails", "History"),
    *("DocumentAncestors", "BitsPerSample", "SamplesPerPixel", "PhotometricInterpretation"),
    *("ImageWidth", "ImageLength", "PixelXDimension", "PixelYDimension", "Compression"),
}
_IPTC_DATE, _IPTC_CAPTION = (2, 55), (2, 120)
# What Pillow raises and says on metadata that is malformed, which must not cost anyone the photo.
_MALFORMED = (SyntaxError, ValueError, TypeError, LookupError, EOFError, OSError, struct.error)

warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")

Dpi = tuple[float, float]


@dataclass(frozen=True)
class Metadata:
    dpi: Dpi | None = None
    """Across and down the stored picture."""
    bits: int | None = None
    tags: Mapping[int, Any] = dataclasses.field(default_factory=dict)
    """EXIF, with subdirectories as dictionaries, and text as bytes unless it is ASCII."""
    xmp: bytes = b""
    iptc: bytes = b""
    texts: Mapping[str, bytes] = dataclasses.field(default_factory=dict)
    """PNG's texts. A JPEG's or GIF's comment is "Comment"."""

    def with_tags(self, tags: Mapping[int, Any]) -> "Metadata":
        return dataclasses.replace(self, tags={**self.tags, **tags})


def as_text(raw: bytes) -> str:
    """Captions state no encoding: newer programs use UTF-8 and older ones Latin-1."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _writable(tags: Mapping[int, Any], group: int | None = None) -> dict[int, Any]:
    kept = {}
    for tag, value in tags.items():
        # Pillow reads text as Latin-1 and writes it as ASCII; only bytes come through whole.
        raw = value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value
        with suppress(*_MALFORMED, AttributeError):
            trial = TiffImagePlugin.ImageFileDirectory_v2(group=group)
            trial[tag] = raw
            trial.tobytes()
            kept[tag] = raw
    return kept


def _kept_tags(exif: Image.Exif) -> dict[int, Any]:
    tags = _writable({tag: exif[tag] for tag in _KEPT_TAGS if tag in exif})
    for group in (IFD.Exif, IFD.GPSInfo):
        with suppress(*_MALFORMED):
            inner = exif.get_ifd(group)
            if kept := _writable({t: inner[t] for t in inner.keys() - _STALE_TAGS}, group):
                tags[group] = kept
    return tags


def _exif_dpi(exif: Image.Exif) -> Dpi | None:
    with suppress(*_MALFORMED):
        per_inch = {2: 1, 3: 2.54}[exif.get(Tag.ResolutionUnit, 2)]
        dpi = float(exif[Tag.XResolution]) * per_inch, float(exif[Tag.YResolution]) * per_inch
        return dpi if all(1 < value < 65536 for value in dpi) else None
    return None


def _fresh_xmp(packet: bytes) -> bytes:
    """XMP without the properties that the result would make untrue."""

    def stale(node: minidom.Element | minidom.Attr) -> bool:
        space = node.namespaceURI or ""
        return node.localName in _STALE_XMP_NAMES or any(s in space for s in _STALE_XMP_SPACES)

    try:
        document = minidom.parseString(packet.strip(b"\0 \r\n"))
    except (ExpatError, LookupError, ValueError):
        return b""
    for element in document.getElementsByTagName("*"):
        for attribute in filter(stale, list(element.attributes.values())):  # type: ignore[arg-type]
            element.removeAttributeNode(attribute)
        if stale(element) and element.parentNode:
            element.parentNode.removeChild(element)
    return b"".join(node.toxml().encode() for node in document.childNodes)


def _iptc_records(iptc: bytes) -> Iterator[tuple[tuple[int, int], bytes]]:
    start = 0
    while iptc[start : start + 1] == b"\x1c" and start + 5 <= len(iptc):
        record, number, size = struct.unpack_from(">BBH", iptc, start + 1)
        start += 5 + size
        yield (record, number), iptc[start - size : start]


def _exif_date(text: str) -> str | None:
    for parse in (
        datetime.fromisoformat,
        email.utils.parsedate_to_datetime,
        lambda text: datetime.strptime(text, "%Y:%m:%d %H:%M:%S"),
    ):
        with suppress(ValueError):
            return parse(text).strftime("%Y:%m:%d %H:%M:%S")
    return None


def with_everything_in_exif(metadata: Metadata) -> Metadata:
    """Fill EXIF's caption and date from IPTC and texts, which only some formats can hold."""
    iptc, texts = dict(_iptc_records(metadata.iptc)), metadata.texts
    tags = dict(metadata.tags)
    captions = [iptc.get(_IPTC_CAPTION), *map(texts.get, ("Description", "Title", "Comment"))]
    if any(captions) and not tags.get(Tag.ImageDescription, "").strip():
        tags[Tag.ImageDescription] = as_text(next(filter(None, captions))).encode()
    if date := _exif_date(as_text(iptc.get(_IPTC_DATE) or texts.get("Creation Time", b""))):
        tags[IFD.Exif] = {Tag.DateTimeOriginal: date, **tags.get(IFD.Exif, {})}
    return metadata.with_tags(tags)


def _read_tiff(path: Path, page: int) -> Metadata:
    header = tiff.page_header(path, page)
    exif = Image.Exif()
    exif.endian, exif.bigtiff = header.parent.byteorder, header.parent.is_bigtiff
    with path.open("rb") as file, suppress(*_MALFORMED):
        exif.load_from_fp(file, header.offset)
        tags = _kept_tags(exif)
        # These programs keep the array's layout in the caption's place.
        if header.is_shaped or header.is_imagej or header.is_ome:
            tags.pop(Tag.ImageDescription, None)
        blocks = []
        for name in ("XMP", "IPTCNAA"):
            tag = header.tags.get(name)
            file.seek(tag.valueoffset if tag else 0)
            blocks.append(file.read(tag.valuebytecount if tag else 0))
        return Metadata(_exif_dpi(exif), header.bitspersample, tags, blocks[0], blocks[1])
    return Metadata()


def _png_info(path: Path) -> tuple[dict[Any, Any], dict[str, bytes]]:
    """Texts may follow the pixels, where libvips's header and Pillow's `open` do not look."""
    with path.open("rb") as file:
        file.seek(8)
        stream = PngImagePlugin.PngStream(file)
        with suppress(*_MALFORMED):
            while (chunk := stream.read())[0] != b"IEND":
                if chunk[0] in (b"tEXt", b"zTXt", b"iTXt", b"eXIf", b"pHYs"):
                    stream.call(*chunk)
                file.seek(chunk[1] + chunk[2] + 4)
    info = stream.im_info
    with suppress(ValueError):  # ImageMagick and GIMP keep EXIF as a text in hexadecimal
        hexadecimal = info.get("Raw profile type exif", "").split("\n", 3)[-1]
        info.setdefault("exif", bytes.fromhex(hexadecimal))
    texts = {
        key: text.encode("utf-8" if isinstance(text, PngImagePlugin.iTXt) else "latin-1")
        for key, text in stream.im_text.items()
        if not key.startswith(("Raw profile", "XML:", "exif:", "icc:"))
    }
    return info, texts


def _jpeg_info(path: Path) -> dict[Any, Any]:
    with suppress(*_MALFORMED), JpegImagePlugin.JpegImageFile(path) as jpeg:
        # Without JFIF's density Pillow answers 72, or EXIF's horizontal one for both.
        if jpeg.info.get("jfif_unit") not in (1, 2):
            jpeg.info.pop("dpi", None)
        return jpeg.info
    return {}


def _read_other(path: Path, header: Any) -> Metadata:
    info: dict[Any, Any] = {}
    texts: dict[str, bytes] = {}
    kind = decoding.container(path)
    if kind == "png":
        info, texts = _png_info(path)
    elif kind == "jpeg":
        info = _jpeg_info(path)
    if comment := info.get("comment") if kind == "jpeg" else None:
        texts["Comment"] = comment
    elif comment := decoding.field(header, "gif-comment"):
        texts["Comment"] = comment.encode()
    exif, tags = Image.Exif(), {}
    with suppress(*_MALFORMED):
        exif.load(info.get("exif") or decoding.field(header, "exif-data", b""))
        tags = _kept_tags(exif)
    # Scanners and editors leave a default of 72 in one place and put the real figure in the other.
    stated = [dpi for dpi in (_exif_dpi(exif), info.get("dpi")) if dpi and min(dpi) > 1]
    return Metadata(
        dpi=min(stated, key=lambda dpi: round(dpi[0]) == 72, default=None),
        bits=decoding.field(header, "bits-per-sample"),
        tags=tags,
        xmp=info.get("xmp") or decoding.field(header, "xmp-data", b""),
        iptc=info.get("photoshop", {}).get(IPTC_RESOURCE, b""),
        texts=texts,
    )


def read_metadata(path: Path, page: int = 0) -> Metadata:
    """Read from the header alone. A picture over the size limit is refused here."""
    with decoding.reading(path):
        header = decoding.header(path, page)
        found = _read_tiff(path, page) if header is None else _read_other(path, header)
    return dataclasses.replace(found, xmp=_fresh_xmp(found.xmp))
