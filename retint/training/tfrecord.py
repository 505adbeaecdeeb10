"""Random access to TFRecord files, which TFDS writes by default and can itself only stream."""

import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np
from jaxtyping import Int

_HEADER = struct.Struct("<Q4x")
"""A record's length, and that length's checksum."""
_FOOTER_SIZE = 4


def _offsets(path: Path, count: int) -> Int[np.ndarray, " count+1"]:
    """Where each record starts and the last ends, found by hopping from header to header."""
    offsets, size = [0], path.stat().st_size
    with path.open("rb", buffering=0) as file:
        while offsets[-1] + _HEADER.size <= size:
            file.seek(offsets[-1])
            (length,) = _HEADER.unpack(file.read(_HEADER.size))
            offsets.append(offsets[-1] + _HEADER.size + length + _FOOTER_SIZE)
    if offsets[-1] != size or len(offsets) != count + 1:
        raise ValueError(f"{path.name} is cut short or damaged")
    return np.array(offsets)


class TFRecords:
    """The records of several files, each of which is indexed when it is first read."""

    def __init__(self, paths: Sequence[Path], counts: Sequence[int]) -> None:
        self.paths, self.starts = paths, [0, *accumulate(counts)]
        self.offsets = cache(lambda shard: _offsets(paths[shard], counts[shard]))

    def __len__(self) -> int:
        return self.starts[-1]

    def __getitem__(self, index: int) -> bytes:
        shard = bisect_right(self.starts, index) - 1
        start, end = self.offsets(shard)[index - self.starts[shard] :][:2]
        with self.paths[shard].open("rb") as file:
            file.seek(start)
            return file.read(end - start)[_HEADER.size : -_FOOTER_SIZE]
