"""Batches of square pictures. Each slot is a pure function of seed, step and slot."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import grain
import numpy as np
from jaxtyping import UInt8

from retint.arrays import from_unit, resize
from retint.errors import RetintError
from retint.images import find_images, read_rgb8
from retint.methods import Config

Picture = UInt8[np.ndarray, "size size 3"]
Batch = UInt8[np.ndarray, "n size size 3"]


def open_source(data: Config) -> Sequence[Path | bytes]:
    if not data["path"]:
        raise RetintError("point at a folder of colour photos with --config.data.path=FOLDER")
    return find_images(Path(data["path"]).expanduser())


def split(count: int, validation: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation indices. No seed moves them, so runs can be compared."""
    order = np.random.RandomState(0).permutation(count)
    held_out = min(validation, count // 10)
    return order[held_out:], order[:held_out]


class Dataset:
    def __init__(self, config: Config) -> None:
        self.data, self.batch_size = config["data"], config["train"]["batch_size"]
        self.seed = config["seed"]
        self.source = open_source(self.data)
        self.training, self.validation = split(len(self.source), self.data["validation"])
        self.order = grain.MapDataset.source(self.training).shuffle(self.seed).repeat()
        fits = len(self.source) * 3 * self.data["size"] ** 2 <= self.data["cache_gb"] * 1e9
        self.picture = lru_cache(None if fits else 0)(self._decode)

    def _decode(self, index: int) -> Picture:
        photo = read_rgb8(self.source[index])
        if self.data["crop"]:
            side = max(1, round(self.data["crop"] * min(photo.shape[:2])))
            top, left = ((length - side) // 2 for length in photo.shape[:2])
            photo = photo[top : top + side, left : left + side]
        return from_unit(resize(photo, (self.data["size"],) * 2), np.uint8)

    def batch(self, step: int) -> Batch:
        slots = range(step * self.batch_size, (step + 1) * self.batch_size)
        return np.stack([self.picture(int(self.order[slot])) for slot in slots])

    def batches(self, start: int, stop: int) -> Iterator[Batch]:
        options = grain.ReadOptions(self.data["workers"], 2 * self.data["workers"])
        return iter(grain.MapDataset.range(start, stop).map(self.batch).to_iter_dataset(options))

    def validation_pictures(self) -> list[Picture]:
        return [self.picture(int(index)) for index in self.validation]
