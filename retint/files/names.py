"""Which files of a folder are images, and how a name is put in a message."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "jpeg"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "heic"),
    ".png": "png",
    ".webp": "webp",
    ".avif": "avif",
    ".gif": "gif",
}

# Hidden files, and the folders where Windows and network drives keep thumbnails and rubbish.
_HOUSEKEEPING = re.compile(r"\..*|@eaDir|#recycle|\$RECYCLE\.BIN|System Volume Information", re.I)

Identity = tuple[int, int]


def format_of(path: Path) -> str | None:
    """The format that a name promises."""
    return FORMATS.get(path.suffix.lower())


def shown(path: Path | str) -> str:
    """A name that cannot break a message's line or command the terminal."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda odd: ascii(odd[0])[1:-1], str(path))


def identity(path: Path) -> Identity | None:
    """The same for all names of one file, whatever their links and letter case."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def walk(folder: Path, skip: Path | None = None) -> Iterator[Path | OSError]:
    """The visible files under a folder in a fixed order, and why any subfolder is closed."""
    errors: list[OSError] = []
    seen = {identity(skip)} if skip and skip.is_dir() else set()
    for parent, folders, files in os.walk(folder, onerror=errors.append, followlinks=True):
        here = identity(Path(parent))
        if here in seen:
            folders.clear()
            continue
        seen.add(here)
        visible = sorted(name for name in folders if not _HOUSEKEEPING.fullmatch(name))
        # Real folders first, so that one which is also linked to keeps its own name.
        folders[:] = sorted(visible, key=lambda name: Path(parent, name).is_symlink())
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))
    yield from errors
