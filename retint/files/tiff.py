"""The parts of TIFF that libvips leaves out: which pages count, odd bit depths, and tags."""

import logging
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from jaxtyping import Shaped
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from retint.arrays import from_unit

# It logs each oddity of a file; those that matter are raised, and reported once.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class DamagedTiffError(Exception):
    """tifffile has no one exception for a file that it cannot parse."""


@contextmanager
def _opened(source: Path | bytes) -> Iterator[tifffile.TiffFile]:
    with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        try:
            with tifffile.TiffFile(file) as tiff:
                yield tiff
        except Exception as error:
            raise DamagedTiffError from error


def photo_pages(source: Path | bytes) -> list[int]:
    """The indices of the real pages: scanners store previews and dust masks as pages too."""
    with _opened(source) as tiff:
        kinds = [page.aspage().subfiletype for page in tiff.pages]
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if not kinds or tiff.filehandle.read(tiff.tiff.offsetsize).strip(b"\0"):
            raise EOFError("the chain of pages is broken")
    lesser = tifffile.FILETYPE.REDUCEDIMAGE | tifffile.FILETYPE.MASK
    return [index for index, kind in enumerate(kinds) if not kind & lesser] or [0]


def page_header(source: Path | bytes, index: int) -> tifffile.TiffPage:
    with _opened(source) as tiff:
        page = tiff.pages[index].aspage()
        sizes = (page.imagewidth, page.imagelength, page.bitspersample)
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError("the page has no one size and bit depth")
        return page


def unpacked_pixels(source: Path | bytes, index: int) -> Shaped[np.ndarray, "h w *c"]:
    """A page whose samples do not fill whole bytes, such as 12 bits, as 8 or 16 bits."""
    with _opened(source) as tiff:
        page = tiff.pages[index].aspage()
        samples = page.asarray()
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return np.asarray(page.colormap).T[samples]
    levels = from_unit(np.linspace(0, 1, 1 << page.bitspersample), samples.dtype)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        levels = levels[::-1]
    return levels[np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else samples]


def is_in_whole_planes(page: tifffile.TiffPage) -> bool:
    """Photoshop's "per channel" RGB: libvips would hold such a page nearly twice over."""
    return (
        page.photometric == tifffile.PHOTOMETRIC.RGB
        and page.shape == (3, page.imagelength, page.imagewidth)
        and page.axes == "SYX"
        and len(page.dataoffsets) == 3
        and page.bitspersample in (8, 16)
    )


def planes(source: Path | bytes, index: int) -> Shaped[np.ndarray, "3 h w"]:
    with _opened(source) as tiff:
        return tiff.pages[index].asarray(maxworkers=1)


def add_tags(path: Path, tags: dict[int, Any]) -> None:
    """Give a one-page TIFF more tags without copying its pixels, by appending a new directory."""
    with _opened(path) as tiff:
        layout, old_start = tiff.tiff, tiff.pages.first.offset
    with path.open("rb+") as file:

        def entries(start: int) -> dict[int, bytes]:
            file.seek(start)
            (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
            records = [file.read(layout.tagsize) for _ in range(count)]
            return {struct.unpack_from(f"{layout.byteorder}H", one)[0]: one for one in records}

        def aligned_end() -> int:
            file.write(b"\0" * (file.seek(0, os.SEEK_END) % 2))
            return file.tell()

        # Pillow lays out the new values; its own table of them is then merged with libvips's.
        added = ImageFileDirectory_v2(file.read(2 * layout.offsetsize))
        added.update(tags)
        added_start = aligned_end()
        file.write(added.tobytes(added_start))
        merged = entries(added_start) | entries(old_start)
        new_start = aligned_end()
        file.write(struct.pack(layout.tagnoformat, len(merged)))
        file.write(b"".join(merged[tag] for tag in sorted(merged)) + bytes(layout.offsetsize))
        file.seek(layout.offsetsize)
        file.write(struct.pack(layout.offsetformat, new_start))
