"""Batches of square pictures. Each slot is a pure function of seed, step and slot.

All randomness comes from NumPy's `RandomState`, whose streams no NumPy release may change.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import NamedTuple

import grain
import jax
import numpy as np
from jax.sharding import Sharding
from jaxtyping import Int, UInt8

from retint.arrays import from_unit, is_monochrome, resize
from retint.color import LUMA
from retint.errors import RetintError
from retint.files.images import read_rgb8
from retint.methods import Config, Pictures
from retint.training.sources import open_source

Picture = UInt8[np.ndarray, "size size 3"]
Indices = Int[np.ndarray, " n"]

_UNSEEN, _GOOD, _BROKEN, _MONOCHROME = range(4)
_REPLACEMENT_DRAWS = 10_000


class Batch(NamedTuple):
    pictures: Pictures | UInt8[np.ndarray, "n size size 3"]
    replaced: Int[np.ndarray, "2"]
    """How many of this host's slots fell on a broken photo, and how many on a monochrome one."""


def split(count: int, validation: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation indices. No seed moves them, so runs can be compared."""
    order = np.random.RandomState(0).permutation(count)
    held_out = min(validation, count // 10)
    return order[held_out:], order[:held_out]


class Dataset:
    def __init__(self, config: Config) -> None:
        self.data, self.seed = config["data"], config["seed"]
        self.source = open_source(self.data)
        self.training, self.validation = split(self.source.count, self.data["validation"])
        size = self.data["size"]
        self.shape = (config["train"]["batch_size"], size, size, 3)
        self._verdicts = np.full(self.source.count, _UNSEEN, np.int8)
        self._fits = self.source.count * 3 * size**2 <= self.data["cache_gb"] * 1e9
        self._cache: dict[int, Picture] = {}
        self._order = lru_cache(4)(self._shuffled)

    def _shuffled(self, epoch: int) -> Indices:
        return np.random.RandomState([self.seed, epoch]).permutation(self.training)

    def _decode(self, index: int) -> Picture | None:
        """Other read errors end the run: a disk that drops out must not change the batches."""
        try:
            encoded = self.source.read(index)
        except PermissionError:
            return None
        try:
            photo = read_rgb8(encoded)
        except RetintError:
            return None
        if self.data["crop"]:
            side = max(1, round(self.data["crop"] * min(photo.shape[:2])))
            top, left = ((length - side) // 2 for length in photo.shape[:2])
            photo = photo[top : top + side, left : left + side]
        return from_unit(resize(photo, self.shape[1:3]), np.uint8)

    def picture(self, index: int) -> Picture | None:
        """One photo at the training size, or None if it is broken or monochrome."""
        if index in self._cache:
            return self._cache[index]
        verdict = self._verdicts[index]
        if verdict > _GOOD:
            return None
        picture = self._decode(index)
        if picture is None or (verdict == _UNSEEN and is_monochrome(picture, LUMA)):
            self._verdicts[index] = _BROKEN if picture is None else _MONOCHROME
            return None
        if self._fits:
            self._cache[index] = picture
        self._verdicts[index] = _GOOD
        return picture

    def _replacement(self, step: int, slot: int) -> Picture:
        """The first good photo of a random sequence, so that all stay equally likely."""
        random = np.random.RandomState([self.seed, step, slot])
        for _ in range(_REPLACEMENT_DRAWS):
            picture = self.picture(int(self.training[random.randint(len(self.training))]))
            if picture is not None:
                return picture
        broken, monochrome = self._tally(self.training)
        raise RetintError(
            f"found no colour photo to learn from in {self.source.location}: "
            f"{monochrome} are monochrome and {broken} cannot be read"
        )

    def _tally(self, indices: Indices) -> Int[np.ndarray, "2"]:
        return np.bincount(self._verdicts[indices], minlength=_MONOCHROME + 1)[_BROKEN:]

    def batch(self, step: int, slots: slice = slice(None)) -> Batch:
        """Some slots of the batch that follows `step` finished steps. Only they are read."""
        places = np.arange(self.shape[0])[slots]
        epochs, positions = np.divmod(step * self.shape[0] + places, len(self.training))
        indices = np.concatenate(
            [self._order(epoch)[positions[epochs == epoch]] for epoch in np.unique(epochs)]
        )
        pictures = [
            self._replacement(step, slot) if picture is None else picture
            for slot, picture in zip(places, map(self.picture, indices.tolist()), strict=True)
        ]
        return Batch(np.array(pictures), self._tally(indices))

    def _sharded_batch(self, step: int, sharding: Sharding) -> Batch:
        replaced = np.zeros(2, int)

        def share(index: tuple[slice, ...] | None) -> Pictures | np.ndarray:
            part = self.batch(step, index[0] if index else slice(None))
            replaced[:] += part.replaced
            return part.pictures

        return Batch(jax.make_array_from_callback(self.shape, sharding, share), replaced)

    @contextmanager
    def on_devices(self, start: int, stop: int, sharding: Sharding) -> Iterator[Iterator[Batch]]:
        """Batches that workers decode and copy to this host's devices ahead of their use."""
        steps = grain.MapDataset.range(start, stop)
        batches = steps.map(lambda step: self._sharded_batch(step, sharding))
        options = grain.ReadOptions(self.data["workers"], 2 * self.data["workers"])
        with closing(iter(batches.to_iter_dataset(options))) as iterator:
            iterator.start_prefetch()
            yield iterator

    def validation_pictures(self) -> list[Picture]:
        pictures = (self.picture(int(index)) for index in self.validation)
        return [picture for picture in pictures if picture is not None]
