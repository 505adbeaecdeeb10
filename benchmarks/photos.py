"""The default model beside Zhang et al.'s pipeline, through Python and the command line.

Imports wait for the process that needs them, so that neither side's memory holds the other's.
"""

import itertools
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from benchmarks.timing import Race, Work

_EXAMPLES = sorted((Path(__file__).parents[1] / "examples" / "grey").glob("*.jpg"))
_FOLDER_PHOTOS = 200


def scan(index: int, megapixels: float, aspect: float = 1.5) -> UInt8[np.ndarray, "h w"]:
    """An example photo, enlarged and given grain."""
    size = [round(1000 * (megapixels * side) ** 0.5) for side in (aspect, 1 / aspect)]
    picture = np.asarray(Image.open(_EXAMPLES[index % len(_EXAMPLES)]).resize((size[0], size[1])))
    return picture.clip(0, 249) + np.random.default_rng(index).integers(7, None, size[::-1], "u1")


def ours_warm(megapixels: float, samples: int | None = None) -> Work:
    from retint import Colorizer

    colorizer = Colorizer.load()
    # More photos than the model remembers.
    photos = itertools.cycle([scan(index, megapixels) for index in range(3)])
    if samples:
        return lambda: colorizer.sample(next(photos), samples)
    return lambda: colorizer.colorize(next(photos))


def zhang_warm(megapixels: float) -> Work:
    from benchmarks import zhang

    return partial(zhang.load(), np.dstack([scan(0, megapixels)] * 3))


def command(*arguments: object) -> Work:
    words = [sys.executable, "-m", *map(str, arguments)]
    return partial(subprocess.run, words, check=True, capture_output=True)


def _commands(name: str, folder: Path, photos: list[np.ndarray], repeats: int) -> Race:
    ours, theirs, inputs = (folder / part for part in ("ours", "theirs", "in"))
    for made in (theirs, inputs):
        made.mkdir(parents=True)
    for index, photo in enumerate(photos):
        Image.fromarray(photo).save(inputs / f"{index}.jpg", quality=90)
    return Race(
        name,
        partial(command, "launch.colorize", inputs, "-o", ours, "--overwrite"),
        partial(command, "benchmarks.zhang", theirs, *inputs.iterdir()),
        repeats=repeats,
    )


def races(scratch: Path) -> Iterator[Race]:
    for size, repeats in ((0.1, 15), (1, 15), (24, 3)):
        sides = partial(ours_warm, size), partial(zhang_warm, size)
        yield Race(f"photo: {size} MP array, warm", *sides, repeats=repeats)
    twelve = partial(ours_warm, 1, 12)
    yield Race("photo: 12 alternatives at 1 MP, beside our one", twelve, partial(ours_warm, 1))
    yield _commands("photo: one 1 MP JPEG, whole process", scratch / "one", [scan(0, 1)], 5)
    shapes = np.random.default_rng(0).uniform([0.2, 0.6], [2, 1.7], (_FOLDER_PHOTOS, 2))
    album = [scan(index, *shape) for index, shape in enumerate(shapes)]
    yield _commands(f"photo: folder of {len(album)} JPEGs", scratch / "album", album, 1)
