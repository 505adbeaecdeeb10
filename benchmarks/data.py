"""How fast each kind of source gives pictures, and how long the small configs wait for them.

python -m benchmarks.data PHOTOS
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
from tensorboardX.record_writer import RecordWriter

from retint.files.images import find_images
from retint.training.config import load_config
from retint.training.data import Dataset
from retint.training.loop import train
from retint.training.step import divided, make_mesh
from retint.training.workdir import METRICS

SIZES = (64, 128, 256)
SMALL_CONFIGS = ("wacm_small", "ucapsnet_small")
_CACHED_PASSES = 30


def write_lmdb(folder: Path, images: Sequence[bytes]) -> Path:
    """A database as LSUN's are: each value is an image file."""
    import lmdb

    folder.mkdir(parents=True)
    room = 2 * sum(map(len, images)) + 2**14 * (len(images) + 64)
    with lmdb.open(str(folder), map_size=room) as database, database.begin(write=True) as records:
        for index, image in enumerate(images):
            records.put(b"%040x" % index, image)
    return folder


def _write_tfrecord(path: Path, examples: Iterable[tuple[object, bytes]]) -> None:
    """TFDS asks TensorFlow to write this format. Event files have the same framing."""
    with closing(RecordWriter(str(path))) as writer:
        for _, example in examples:
            writer.write(example)


def write_tfds(root: Path, name: str, images: Sequence[bytes], file_format: str) -> Path:
    """Have TFDS prepare a data set of three shards, with COCO's kinds of features."""
    import tensorflow_datasets as tfds

    family, _, config = name.partition("/")
    objects = tfds.features.Sequence({"bbox": tfds.features.BBoxFeature(), "is_crowd": np.bool_})
    features = {"image": tfds.features.Image(encoding_format="jpeg"), "objects": objects}
    box = {"bbox": tfds.features.BBox(0.0, 0.0, 1.0, 1.0), "is_crowd": False}
    examples = enumerate({"image": BytesIO(image), "objects": [box]} for image in images)

    class Photos(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
        name, VERSION = family, tfds.core.Version("1.0.0")
        BUILDER_CONFIGS = (tfds.core.BuilderConfig(name=config),) if config else ()

        def _info(self) -> Any:
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, dl_manager: Any) -> Any:
            return {"train": self._generate_examples()}

        def _generate_examples(self) -> Any:
            return examples

    builder = Photos(data_dir=root, file_format=file_format)
    settings = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=3)
    adapter = tfds.core.file_adapters.TfRecordFileAdapter
    with mock.patch.object(adapter, "write_examples", staticmethod(_write_tfrecord)):
        builder.download_and_prepare(download_config=settings)
    return Path(builder.data_dir)


def pictures_per_second(path: Path, size: int, cached: bool) -> float:
    """One pass over the photos, as far as the device. With `cached`, the passes after it."""
    keys = {"data.path": str(path), "data.size": str(size), "data.cache_gb": str(100 * cached)}
    dataset = Dataset(load_config("wacm_small", keys))
    steps = len(dataset.training) // dataset.shape[0]
    for passes in (1, _CACHED_PASSES) if cached else (1,):
        began = time.perf_counter()
        with dataset.on_devices(0, passes * steps, divided(make_mesh(jax.devices()))) as batches:
            count = sum(len(jax.block_until_ready(batch.pictures)) for batch in batches)
    return count / (time.perf_counter() - began)


def waiting(name: str, path: Path, steps: int, workdir: Path) -> dict[str, float]:
    """The log's row for the middle third of a real run without the cache.

    The first third has a head start on its data, and the last has less to fetch.
    """
    keys = {"data.path": path, "data.cache_gb": 0, "train.validate": False}
    keys |= {"train.steps": 3 * steps, "train.log_every": steps}
    train(load_config(name, {key: str(value) for key, value in keys.items()}), workdir)
    return json.loads((workdir / METRICS).read_text().splitlines()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--count", type=int, default=1000, help="how many of them to use")
    parser.add_argument("--steps", type=int, default=10, help="steps measured in each small config")
    flags = parser.parse_args()
    paths = find_images(flags.photos)
    paths = paths[:: max(1, len(paths) // flags.count)][: flags.count]
    images = [path.read_bytes() for path in paths]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (folder := root / "folder").mkdir()
        for index, path in enumerate(paths):
            shutil.copy(path, folder / f"{index}{path.suffix}")
        sources = {
            "Folder": folder,
            "LMDB": write_lmdb(root / "lmdb", images),
            "TFDS, ArrayRecord": write_tfds(root, "array_record", images, "array_record"),
            "TFDS, TFRecord": write_tfds(root, "tfrecord", images, "tfrecord"),
            "Any, once cached": folder,
        }
        lines = ["| Pictures/s | " + " | ".join(f"{size}²" for size in SIZES) + " |"]
        lines.append("|---" * (1 + len(SIZES)) + "|")
        for kind, path in sources.items():
            speeds = [pictures_per_second(path, size, "cached" in kind) for size in SIZES]
            lines.append(f"| {kind} | " + " | ".join(f"{speed:,.0f}" for speed in speeds) + " |")
        lines += ["", "| Config | Pictures/s | Device waits for data |", "|---|---|---|"]
        for name in SMALL_CONFIGS:
            row = waiting(name, folder, flags.steps, root / name)
            lines.append(f"| `{name}` | {row['pictures_per_second']} | {row['data_wait']:.1%} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
