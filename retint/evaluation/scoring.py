"""Score a model, or another tool's files, on colour photos, beside leaving them uncoloured."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image
from tqdm import tqdm

from retint.color import Mix, to_grey
from retint.colorizer import Colorizer, Options
from retint.compute.devices import open_stations, spread
from retint.errors import RetintError
from retint.evaluation.metrics import SSIM_WINDOW, Scoreboard, is_monochrome
from retint.files.images import find_images, read_rgb8
from retint.files.names import shown

PAPER_SIZE = 128
PAPER_SAMPLES = 12
_EXAMPLES = 24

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
    """The first result of the first few photos, by the photo's number."""


def squash(photo: Rgb8, height: int, width: int) -> UInt8[np.ndarray, "y x 3"]:
    """Pillow's bicubic filter is part of the definition of the paper's setting."""
    return np.asarray(Image.fromarray(photo).resize((width, height), Image.Resampling.BICUBIC))


def grey_input(photo: Rgb8, mix: Mix) -> UInt8[np.ndarray, "h w"]:
    return np.round(to_grey(photo.astype(float), mix)).astype(np.uint8)


def read_truths(paths: Sequence[Path], paper: bool) -> Iterator[Rgb8]:
    for photo in map(read_rgb8, tqdm(paths, unit="photo", leave=False, disable=None)):
        yield squash(photo, PAPER_SIZE, PAPER_SIZE) if paper else photo


def can_judge(photo: Rgb8, mix: Mix) -> bool:
    return min(photo.shape[:2]) >= SSIM_WINDOW and not is_monochrome(photo.astype(float), mix)


def score(photos_and_results: Iterable[tuple[Rgb8, Sequence[Rgb8]]], mix: Mix) -> Report:
    """A photo with no results is left out."""
    model, uncoloured = Scoreboard(mix), Scoreboard(mix)
    examples: dict[int, Rgb8] = {}
    left_out = samples = 0
    for number, (photo, pictures) in enumerate(photos_and_results):
        if not pictures:
            left_out += 1
            continue
        results = np.stack(pictures)
        # Raw results have the model's working size, and are compared at that size.
        truth = squash(photo, *results.shape[1:3])
        grey = np.repeat(grey_input(truth, mix)[None, ..., None], 3, axis=-1)
        model.add(results.astype(float), truth.astype(float))
        uncoloured.add(grey.astype(float), truth.astype(float))
        samples = max(samples, len(results))
        if len(examples) < _EXAMPLES:
            examples[number] = pictures[0]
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
        return photo, list(worker.results(grey_input(photo, options.mix), count, options))

    colorizer.check(count, options)
    stations = open_stations(lambda: Colorizer(colorizer.model, colorizer.name), first=colorizer)
    return score(spread(colour, photos, stations), options.mix)


def sample_count(colorizer: Colorizer, asked: int | None, paper: bool) -> int | None:
    """The paper's setting has 12 samples, if the model has samples. One is the best result."""
    if paper and asked is None and "samples" in colorizer.predictor.features:
        return PAPER_SAMPLES
    return None if asked == 1 else asked


def results_by_name(folder: Path, names: Sequence[Path]) -> dict[Path, list[Path]]:
    """The files NAME.EXT, or NAME-1.EXT and so on, for relative names without a suffix."""
    found: dict[Path, list[Path]] = {name: [] for name in names}
    for path in find_images(folder):
        name = path.relative_to(folder).with_suffix("")
        stem, _, number = name.name.rpartition("-")
        if name not in found and stem and number.isdecimal():
            name = name.parent / stem
        found.get(name, []).append(path)
    return found


def evaluate_outputs(truths: Path, outputs: Path, mix: Mix, paper: bool) -> Report:
    """Score files that any tool made. They are resized to their photo's size."""
    paths = find_images(truths)
    names = [path.relative_to(truths).with_suffix("") for path in paths]
    if len(set(names)) < len(names):
        raise RetintError(f"photos in {shown(truths)} differ only in their suffix: rename them")
    files = results_by_name(outputs, names)

    def results(name: Path, photo: Rgb8) -> tuple[Rgb8, list[Rgb8]]:
        if not can_judge(photo, mix):
            return photo, []
        if not files[name]:
            raise RetintError(f"{shown(outputs)} has no result for {shown(name)}")
        return photo, [squash(read_rgb8(file), *photo.shape[:2]) for file in files[name]]

    return score(map(results, names, read_truths(paths, paper)), mix)
