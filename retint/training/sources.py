"""Where training photos come from: a folder, tensorflow-datasets or one of LSUN's LMDB files."""

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from retint.errors import RetintError, first_line
from retint.files.images import find_images
from retint.methods import Config
from retint.training.tfrecord import TFRecords

_TFDS_MARK = "dataset_info.json"
_LMDB_MARK = "data.mdb"
_USE_FOLDER = "point at a folder of colour photos with --config.data.path=FOLDER"


@dataclass(frozen=True)
class Source:
    """Encoded images by index. Any number of threads may read at once."""

    location: Path
    count: int
    read: Callable[[int], bytes]
    fingerprint: str
    """Changes when photos are added, removed or reordered, and not when the data is moved."""


def open_source(data: Config) -> Source:
    """The data that a config's `data` section points at or names."""
    if data["path"]:
        location = Path(data["path"]).expanduser()
    elif data["name"]:
        location = _locate(data["name"])
    else:
        raise RetintError(f"this config names no data set: {_USE_FOLDER}")
    if location.name == _LMDB_MARK:
        location = location.parent
    if (location / _LMDB_MARK).is_file():
        source = _open_lmdb(location.resolve())
    elif prepared := _newest_prepared(location):
        source = _open_tfds(prepared)
    else:
        source = _open_folder(location)
    if not source.count:
        raise RetintError(f"{location} holds no images")
    return source


def _locate(name: str) -> Path:
    # TFDS's own search imports the data set's builder, and with some of them TensorFlow.
    root = Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()
    if prepared := _newest_prepared(root / name):
        return prepared
    family, _, category = name.partition("/")
    if family == "lsun":
        database = f"{category}_train_lmdb"
        if (root / database / _LMDB_MARK).is_file():
            return root / database
        remedy = f"download LSUN's http://dl.yf.io/lsun/scenes/{database}.zip and unzip it there"
    else:
        remedy = f"prepare it with `tfds build {name} --file_format=array_record`"
    raise RetintError(f"{name} is not in {root}: {remedy}, or {_USE_FOLDER}")


def _newest_prepared(folder: Path) -> Path | None:
    """The folder itself if TFDS prepared it, or else the highest finished version inside it."""
    if (folder / _TFDS_MARK).is_file():
        return folder
    versions = {
        tuple(map(int, mark.parent.name.split("."))): mark.parent
        for mark in folder.glob(f"*.*.*/{_TFDS_MARK}")
        if all(map(str.isdecimal, mark.parent.name.split(".")))
    }
    return versions[max(versions)] if versions else None


def _digest(names: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(names)).hexdigest()[:16]


def _open_folder(folder: Path) -> Source:
    paths = find_images(folder)
    names = (os.fsencode(path.relative_to(folder).as_posix()) for path in paths)
    return Source(folder, len(paths), lambda index: paths[index].read_bytes(), _digest(names))


@cache  # LMDB lets a process open a database only once.
def _open_lmdb(folder: Path) -> Source:
    try:
        import lmdb
    except ImportError as error:
        raise RetintError(f"{folder} is an LMDB, which needs `pip install lmdb`") from error
    try:
        database = lmdb.open(str(folder), readonly=True, lock=False, readahead=False)
        # LMDB maps its file, so reading past the end of a cut-off download would be a bus error.
        needed = (database.info()["last_pgno"] + 1) * database.stat()["psize"]
        if (folder / _LMDB_MARK).stat().st_size < needed:
            raise RetintError(f"{folder / _LMDB_MARK} is cut short: download it again")
        with database.begin() as transaction:
            keys = list(transaction.cursor().iternext(values=False))
    except lmdb.Error as error:
        raise RetintError(f"cannot read the LMDB {first_line(error)}") from error

    def read(index: int) -> bytes:
        with database.begin() as transaction:
            return transaction.get(keys[index]) or b""

    return Source(folder, len(keys), read, _digest(keys))


def _open_tfds(folder: Path) -> Source:
    import tensorflow_datasets as tfds
    from tensorflow_datasets.proto import tf_example_pb2

    try:
        builder = tfds.builder_from_directory(folder)
        info = builder.info
        if "train" not in info.splits or "image" not in info.features:
            raise ValueError('it needs a split "train" and a feature "image"')
        shards = info.splits["train"]
        if missing := [path for path in shards.filepaths if not path.exists()]:
            raise ValueError(f"{missing[0].name} is missing")
        records: Any
        if info.file_format in tfds.core.FileFormat.with_random_access():
            raw = tfds.decode.DeserializeMethod.RAW_BYTES
            records = builder.as_data_source("train", deserialize_method=raw)
        else:
            records = TFRecords(list(map(Path, shards.filepaths)), shards.shard_lengths)
    except Exception as error:  # TFDS has no exception of its own for a folder it cannot use.
        raise RetintError(f"cannot read the data set in {folder}: {first_line(error)}") from error

    def read(index: int) -> bytes:
        try:
            example = tf_example_pb2.Example.FromString(records[index])
            return example.features.feature["image"].bytes_list.value[0]
        except Exception as error:  # Each file format has its own.
            reason = first_line(error)
            raise RetintError(f"cannot read record {index} in {folder}: {reason}") from error

    identity = f"{info.full_name} {len(records)}"
    return Source(folder, len(records), read, _digest([identity.encode()]))
