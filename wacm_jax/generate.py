"""Unconditional samples, as files."""

import math
from pathlib import Path

import jax
import numpy as np
from tqdm import tqdm

from retint.arrays import from_unit
from retint.atomic import refuse_existing
from retint.compute.devices import open_stations, spread
from retint.errors import RetintError
from retint.files.images import write_pixels
from retint.methods import Request
from retint.seeds import sample_keys
from wacm_jax.predictor import ScorePredictor
from wacm_jax.score import load_wacm

_BATCH = 16


def generate(name: str, count: int, folder: Path, seed: int, sampler: str, overwrite: bool) -> None:
    """Write sample-1.png to sample-COUNT.png."""
    if count < 1:
        raise RetintError(f"the count must be 1 or more, not {count}")
    model = load_wacm(name)
    paths = [folder / f"sample-{index + 1}.png" for index in range(count)]
    refuse_existing(paths, overwrite)
    batch = min(math.ceil(count / jax.local_device_count()), _BATCH)

    def write_batch(predictor: ScorePredictor, first: int) -> None:
        keys = sample_keys(seed, np.arange(first, first + batch))
        pictures = np.asarray(predictor.predict(None, keys, Request(sampler=sampler)))
        for path, picture in zip(paths[first:], pictures, strict=False):
            write_pixels(path, from_unit(picture, np.uint8))

    firsts = range(0, count, batch)
    stations = open_stations(lambda: ScorePredictor(model.config, model.weights), len(firsts))
    written = spread(write_batch, firsts, stations)
    list(tqdm(written, total=len(firsts), unit="batch", disable=None))
