import shutil
import sys

import pytest

from benchmarks.data import write_lmdb, write_tfds
from retint.errors import RetintError
from retint.training.sources import open_source


def at(path):
    return open_source({"path": str(path), "name": "lsun/bedroom"})


def named(name):
    return open_source({"path": "", "name": name})


def contents(source):
    return [source.read(index) for index in range(source.count)]


@pytest.fixture
def tfds_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("TFDS_DATA_DIR", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "tensorflow_datasets"


def test_a_path_replaces_the_name(photos, encoded):
    assert contents(at(photos)) == encoded


@pytest.mark.parametrize("file_format", ["array_record", "tfrecord", "parquet"])
def test_tfds_gives_back_every_image(tfds_folder, encoded, file_format):
    prepared = write_tfds(tfds_folder, "coco/2017", encoded, file_format)
    images = contents(named("coco/2017"))
    assert sorted(images) == sorted(encoded)
    assert contents(at(prepared)) == contents(at(prepared.parent)) == images


def test_the_highest_finished_version_is_read(tfds_folder, encoded):
    prepared = write_tfds(tfds_folder, "celeb_a", encoded, "array_record")
    for version in ("1.9.0", "1.10.0", "incomplete.A1B2C3_2.0.0"):
        shutil.copytree(prepared, prepared.with_name(version))
    assert named("celeb_a").location.name == "1.10.0"


def test_lsun_is_found_as_its_own_lmdb(tfds_folder, encoded):
    by_path = at(write_lmdb(tfds_folder / "bedroom_train_lmdb", encoded))
    assert contents(named("lsun/bedroom")) == contents(by_path) == encoded


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("lsun/bedroom", "bedroom_train_lmdb.zip"),
        ("imagenet2012", "tfds build imagenet2012"),
        ("", "names no data set"),
    ],
)
def test_absent_data_comes_with_advice(tfds_folder, name, advice):
    with pytest.raises(RetintError, match=f"{advice}.*--config.data.path=FOLDER"):
        named(name)


def test_the_fingerprint_follows_the_photos_and_not_their_place(photos, tmp_path):
    moved = shutil.copytree(photos, tmp_path / "moved")
    assert at(moved).fingerprint == at(photos).fingerprint
    (moved / "00.jpg").rename(moved / "99.jpg")
    assert at(moved).fingerprint != at(photos).fingerprint


@pytest.mark.parametrize("kept", [0, 100, 20_000])
def test_a_cut_off_lmdb_is_refused(tmp_path, encoded, kept):
    file = write_lmdb(tmp_path / "lmdb", encoded) / "data.mdb"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(RetintError, match=r"cut short|cannot read the LMDB"):
        at(file)


def test_an_empty_lmdb_is_refused(tmp_path):
    with pytest.raises(RetintError, match="holds no images"):
        at(write_lmdb(tmp_path / "lmdb", []))


def test_the_lmdb_package_is_asked_for(tmp_path, monkeypatch):
    (tmp_path / "data.mdb").touch()
    monkeypatch.setitem(sys.modules, "lmdb", None)
    with pytest.raises(RetintError, match="pip install lmdb"):
        at(tmp_path)


@pytest.mark.parametrize("file_format", ["array_record", "tfrecord"])
def test_a_damaged_shard_is_an_error_and_not_a_broken_photo(tmp_path, encoded, file_format):
    prepared = write_tfds(tmp_path, "celeb_a", encoded, file_format)
    shard = next(prepared.glob("*00001-of-*"))
    shard.write_bytes(shard.read_bytes()[:1000])
    with pytest.raises(RetintError, match="cannot read record"):
        contents(at(prepared))
    shard.unlink()
    with pytest.raises(RetintError, match=f"{shard.name} is missing"):
        at(prepared)
