from functools import cache

import numpy as np
import pytest
from PIL import Image

from retint.training.config import load_config
from retint.training.loop import train

TINY = {
    "data.size": 32,
    "model.crop": 1,
    "model.pad_deepest": True,
    "data.validation": 0,
    "model.width": 8,
    "augment.smallest_crop": 1,
    "augment.largest_crop": 1,
    "optimiser.learning_rate": 0.01,
    "optimiser.ema": 0.9,
    "loss.adversarial": 0.005,
    "train.batch_size": 4,
    "train.steps": 240,
    "train.log_every": 20,
}


@pytest.fixture(scope="session")
def pictures():
    """Four textures, each with its own two colours."""
    pairs = [
        [(200, 60, 50), (60, 110, 190)],
        [(70, 160, 70), (200, 170, 60)],
        [(150, 80, 180), (220, 130, 60)],
        [(60, 170, 180), (190, 90, 130)],
    ]
    flat = np.array(pairs).repeat(16, axis=1)[:, :, None]
    texture = np.random.default_rng(0).integers(-30, 30, (4, 32, 32, 1))
    return (flat + texture).astype(np.uint8)


@pytest.fixture(scope="session")
def tiny_config(pictures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("four_pictures")
    for index, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{index}.png")

    def make(name, changes=None):
        settings = TINY | {"data.path": folder} | (changes or {})
        if not load_config(name)["loss"]["adversarial"]:
            del settings["loss.adversarial"]
        return load_config(name, {key: str(value) for key, value in settings.items()})

    return make


@pytest.fixture(scope="session")
def trained(tiny_config, tmp_path_factory):
    """The work folder of a config that has learnt the four pictures by heart."""

    @cache
    def run(name):
        folder = tmp_path_factory.mktemp(name)
        train(tiny_config(name), folder)
        return folder

    return run
