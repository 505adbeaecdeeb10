"""Score a model on colour photos, beside leaving them uncoloured."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image
from tqdm import tqdm

from retint.arrays import is_monochrome, rounded_grey
from retint.color import Mix
from retint.colorizer import Colorizer, Options
from retint.compute.devices import open_stations, spread
from retint.errors import RetintError
from retint.evaluation.metrics import SSIM_WINDOW, Scoreboard
from retint.evaluation.pages import fitted_size
from retint.files.images import read_rgb8

PAPER_SIZE = 128
PAPER_SAMPLES = 12
PAPER_GREY = "mean"
_EXAMPLES = 24
_EXAMPLE_SIDE = 448

Rgb8 = UInt8[np.ndarray, "h w 3"]


@dataclass(frozen=True)
class Report:
    photos: int
    left_out: int
    """Photos that were monochrome, or too small for SSIM."""
    samples: int
    model: dict[str, float]
    margins: dict[str, float]
    uncoloured: dict[str, float]
    examples: dict[int, Rgb8]
    """The first result of the first few photos, by the photo's number. Large ones are reduced."""


def squash(photo: Rgb8, height: int, width: int) -> UInt8[np.ndarray, "y x 3"]:
    """Pillow's bicubic filter is part of the definition of the paper's setting."""
    return np.asarray(Image.fromarray(photo).resize((width, height), Image.Resampling.BICUBIC))


def in_setting(photo: Rgb8, paper: bool) -> Rgb8:
    return squash(photo, PAPER_SIZE, PAPER_SIZE) if paper else photo


def read_truths(paths: Sequence[Path], paper: bool) -> Iterator[Rgb8]:
    for photo in map(read_rgb8, tqdm(paths, unit="photo", leave=False, disable=None)):
        yield in_setting(photo, paper)


def can_judge(photo: Rgb8, mix: Mix) -> bool:
    return min(photo.shape[:2]) >= SSIM_WINDOW and not is_monochrome(photo, mix)


def score(photos_and_results: Iterable[tuple[Rgb8, Sequence[Rgb8]]], mix: Mix) -> Report:
    """A photo with no results is left out."""
    model, uncoloured = Scoreboard(mix), Scoreboard(mix)
    examples: dict[int, Rgb8] = {}
    left_out = samples = 0
    for number, (photo, pictures) in enumerate(photos_and_results):
        if not pictures:
            left_out += 1
            continue
        # Raw results have the model's working size, and are compared at that size.
        truth = squash(photo, *pictures[0].shape[:2])
        model.add(pictures, truth)
        uncoloured.add([np.dstack([rounded_grey(truth, mix)] * 3)], truth)
        samples = max(samples, len(pictures))
        if len(examples) < _EXAMPLES:
            width, height = fitted_size(truth, min(_EXAMPLE_SIDE, max(truth.shape[:2])))
            examples[number] = squash(pictures[0], height, width)
    if not model.rows:
        raise RetintError("there is no colour photo to compare with: all are grey or tiny")
    figures = model.figures(), model.margins(), uncoloured.figures()
    return Report(len(model.rows), left_out, samples, *figures, examples)


def evaluate(
    colorizer: Colorizer, photos: Iterable[Rgb8], count: int | None, options: Options
) -> Report:
    """Score `count` samples of each photo, or its best result if `count` is None."""

    def colour(worker: Colorizer, photo: Rgb8) -> tuple[Rgb8, list[Rgb8]]:
        if not can_judge(photo, options.mix):
            return photo, []
        return photo, list(worker.results(rounded_grey(photo, options.mix), count, options))

    colorizer.check(count, options)
    stations = open_stations(lambda: Colorizer(colorizer.model, colorizer.name), first=colorizer)
    return score(spread(colour, photos, stations), options.mix)


def sample_count(colorizer: Colorizer, asked: int | None, paper: bool) -> int | None:
    """The paper's setting has 12 samples, if the model has samples. One is the best result."""
    if paper and asked is None and "samples" in colorizer.predictor.features:
        return PAPER_SAMPLES
    return None if asked == 1 else asked
