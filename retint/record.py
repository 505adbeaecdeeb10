"""What each output says of how it was made, in its EXIF Software tag."""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
from PIL.ExifTags import Base as Tag

from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.files.metadata import Metadata, read_metadata

Record = dict[str, Any]

_PREFIX = "retint "
_DIGEST_LETTERS = 20
_LONGEST_VALUE = 4000  # in letters: all of EXIF must fit in 64 kB


def _digest(*parts: Any) -> str:
    summed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            summed.update(str(part.shape).encode())
            summed.update(np.ascontiguousarray(part).data)
        else:
            summed.update(json.dumps(part, sort_keys=True).encode())
    return summed.hexdigest()[:_DIGEST_LETTERS]


@functools.lru_cache(maxsize=8)
def _file_digest(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LETTERS]


def model_digest(colorizer: Colorizer) -> str:
    """Changes when the model is trained further, and not when its folder is moved."""
    weights = map(np.asarray, jax.tree.leaves(colorizer.model.weights))
    return _digest(colorizer.model.config, *weights)


def settings_record(model: str, options: Options) -> Record:
    """Everything but the input that decides a result. `model` is a `model_digest`."""
    record: Record = {"model": model}
    for option in dataclasses.fields(options):
        value = getattr(options, option.name)
        bulky = isinstance(value, np.ndarray) or len(json.dumps(value)) > _LONGEST_VALUE
        record[option.name] = _digest(value) if bulky else json.loads(json.dumps(value))
    return record


def result_record(settings: Record, source: Path, page: int, sample: int | None) -> Record:
    """The input is known by its contents, so it may be moved, and its folder stays private."""
    status = source.stat()
    contents = _file_digest(source, (status.st_ino, status.st_size, status.st_ctime_ns))
    return {"input": contents, "page": page, "sample": sample, **settings}


def with_record(metadata: Metadata, record: Record, source: Path) -> Metadata:
    text = json.dumps({"name": source.name, **record})
    return metadata.with_tags({Tag.Software: _PREFIX + text})


def recorded(metadata: Metadata) -> Record | None:
    """The record of a file that retint made."""
    software = metadata.tags.get(Tag.Software)
    if not (isinstance(software, str) and software.startswith(_PREFIX + "{")):
        return None
    try:
        record = json.loads(software.removeprefix(_PREFIX))
    except ValueError:
        return None
    record.pop("name", None)
    return record


def read_record(path: Path) -> Record | None:
    try:
        return recorded(read_metadata(path))
    except RetintError:
        return None
