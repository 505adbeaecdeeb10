"""Files that appear whole or not at all."""

import hashlib
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from retint.errors import RetintError


def _draft_prefix(path: Path) -> str:
    """Says which file a draft is for, in few enough letters to fit beside the longest name."""
    return f".retint-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}"


def refuse_existing(paths: Iterable[Path], overwrite: bool) -> None:
    if not overwrite and (taken := next(filter(os.path.lexists, paths), None)):
        raise RetintError(f"{taken} exists; --overwrite replaces it")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to; it becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_draft_prefix(path)}_{uuid.uuid4().hex}.part")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def discard_drafts(paths: Iterable[Path]) -> None:
    """Remove what a killed process left of these files. Drafts of other files may be in use."""
    prefixes = defaultdict(set)
    for path in paths:
        prefixes[path.parent].add(_draft_prefix(path))
    for folder, wanted in prefixes.items():
        with suppress(OSError):
            for draft in folder.glob(".retint-*.part"):
                if draft.name.partition("_")[0] in wanted:
                    draft.unlink()
