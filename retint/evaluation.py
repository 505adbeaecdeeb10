"""Score a model on colour photos, beside leaving them uncoloured."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8
from PIL import Image
from tqdm import tqdm

from retint.color import to_grey
from retint.colorizer import Colorizer, Options
from retint.devices import open_stations, spread
from retint.errors import RetintError
from retint.images import find_images, read_rgb8
from retint.metrics import SSIM_WINDOW, Scoreboard, is_monochrome

PAPER_SIZE = 128
PAPER_SAMPLES = 12

Photo = UInt8[np.ndarray, "h w 3"]


@dataclass(frozen=True)
class Report:
    photos: int
    left_out: int
    """Photos that were monochrome, or too small for SSIM."""
    samples: int
    model: dict[str, float]
    uncoloured: dict[str, float]

    def as_json(self) -> dict[str, Any]:
        figures = {key: value for key, value in self.model.items() if not key.endswith("_best")}
        figures["gain"] = self.model["psnr"] - self.uncoloured["psnr"]
        figures |= {f"{key}_grey": self.uncoloured[key] for key in ("psnr", "ssim", "palette")}
        if self.samples > 1:
            figures |= {f"{key}_best_oracle": self.model[f"{key}_best"] for key in ("psnr", "ssim")}
        counts = {"photos": self.photos, "left_out": self.left_out, "samples": self.samples}
        return counts | {key: round(value, 4) for key, value in figures.items()}

    def as_table(self, name: str) -> str:
        def row(label: str, figures: dict[str, float], suffix: str = "") -> str:
            psnr, ssim = figures[f"psnr{suffix}"], figures[f"ssim{suffix}"]
            text = f"{label:<{width}}{psnr:7.2f}{psnr - self.uncoloured['psnr']:+7.2f}{ssim:8.4f}"
            if not suffix:
                text += f"{figures['colourfulness']:15.3f}{figures['palette']:9.3f}"
            return text

        oracle = f"best of {self.samples} (oracle)"
        width = max(len(name), len(oracle))
        lines = [
            f"{f'{self.photos} photos':<{width}}   PSNR   gain    SSIM  colourfulness  palette",
            row("uncoloured", self.uncoloured),
            row(name, self.model),
        ]
        if self.samples > 1:
            lines.append(row(oracle, self.model, "_best"))
        return "\n".join(lines)


def squash(photo: Photo, height: int, width: int) -> UInt8[np.ndarray, "y x 3"]:
    """Pillow's bicubic filter is part of the definition of the paper's setting."""
    return np.asarray(Image.fromarray(photo).resize((width, height), Image.Resampling.BICUBIC))


def grey_input(photo: Photo, options: Options) -> UInt8[np.ndarray, "h w"]:
    return np.round(to_grey(photo.astype(float), options.mix)).astype(np.uint8)


def evaluate(
    colorizer: Colorizer, photos: Iterable[Photo], count: int | None, options: Options
) -> Report:
    """Score `count` samples of each photo, or its best result if `count` is None."""
    model, uncoloured = Scoreboard(options.mix), Scoreboard(options.mix)

    def colour(worker: Colorizer, photo: Photo) -> tuple[Photo, list[Photo]]:
        if min(photo.shape[:2]) < SSIM_WINDOW or is_monochrome(photo.astype(float), options.mix):
            return photo, []
        return photo, list(worker.results(grey_input(photo, options), count, options))

    left_out = 0
    stations = open_stations(lambda: Colorizer(colorizer.model, colorizer.name), first=colorizer)
    for photo, pictures in spread(colour, photos, stations):
        if not pictures:
            left_out += 1
            continue
        results = np.stack(pictures)
        # Raw results have the model's working size, and are compared at that size.
        truth = squash(photo, *results.shape[1:3])
        grey = np.repeat(grey_input(truth, options)[None, ..., None], 3, axis=-1)
        model.add(results.astype(float), truth.astype(float))
        uncoloured.add(grey.astype(float), truth.astype(float))
    if not model.rows:
        raise RetintError("there is no colour photo to compare with: all are grey or tiny")
    return Report(len(model.rows), left_out, count or 1, model.figures(), uncoloured.figures())


def evaluate_folder(
    colorizer: Colorizer, folder: Path, count: int | None, options: Options, paper: bool = False
) -> Report:
    """With `paper`, photos are squashed to 128² and get 12 samples, if the model has samples."""
    if paper and count is None and "samples" in colorizer.predictor.features:
        count = PAPER_SAMPLES
    count = None if count == 1 else count
    colorizer.check(count, options)
    photos = map(read_rgb8, tqdm(find_images(folder), unit="photo", leave=False, disable=None))
    resized = (squash(photo, PAPER_SIZE, PAPER_SIZE) if paper else photo for photo in photos)
    return evaluate(colorizer, resized, count, options)
