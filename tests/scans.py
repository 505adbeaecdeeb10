"""Small photos, and a stand-in model whose colours are known."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

from retint import Colorizer
from retint.color import compose, to_chroma, to_grey
from retint.model_folder import Model


class TintPredictor:
    """Blue at the top and orange at the bottom, or all of one colour that the user gave."""

    features = frozenset({"samples", "hints", "reference"})

    def __init__(self):
        self.requests = []
        self.devices = []

    def input_shape(self, photo, fine):
        return 32, 32

    def predict(self, grey, keys, request):
        self.requests.append(request)
        self.devices.append(jnp.zeros(()).device)
        chroma = np.linspace([0.1, -0.08], [-0.1, 0.08], 32)[:, None].repeat(32, 1)
        if request.reference is not None:
            chroma[:] = to_chroma(request.reference).mean((0, 1))
        if request.hints is not None:
            chroma[:] = request.hints[..., :2].sum((0, 1)) / request.hints[..., 2].sum()
        seeds = np.asarray(jax.random.key_data(keys))
        shifts = [np.random.default_rng(seed).uniform(-0.08, 0.08, 2) for seed in seeds]
        varied = np.stack([chroma + request.alternatives * shift for shift in shifts])
        return _compose(grey, varied.astype(np.float32), request.mix)


_compose = jax.jit(compose, static_argnums=2)


def colorizer_with(predictor, name="tint"):
    colorizer = object.__new__(Colorizer)
    colorizer.model, colorizer.name = Model({"method": name}, {}, {}), name
    colorizer.predictor = predictor
    return colorizer


def tint_colorizer(name="tint"):
    return colorizer_with(TintPredictor(), str(name))


def scene(height=48, width=64, dtype=np.uint8):
    """A smooth grey picture that no turn or mirror maps onto itself."""
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    unit = 0.2 + 0.35 * x + 0.15 * y + 0.25 * np.exp(-20 * ((x - 0.3) ** 2 + (y - 0.2) ** 2))
    return np.rint(unit * np.iinfo(dtype).max).astype(dtype)


def colour_scene(height=48, width=64):
    rgb = scene(height, width)[..., None].repeat(3, 2).astype(float)
    rgb[: height // 2] *= 0.6, 0.8, 1
    rgb[height // 2 :, : width // 2] *= 0.5, 1, 0.4
    rgb[height // 2 :, width // 2 :] *= 1, 0.5, 0.4
    return rgb.round().astype(np.uint8)


def save(path, pixels=None, **options):
    """Write with Pillow, which shares no code with the reader under test."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene() if pixels is None else pixels).save(path, **options)
    return path


def load(path):
    with Image.open(path) as image:
        return np.asarray(image)


def gap(first, second):
    """The largest difference between two pictures of one shape."""
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - second).max()


def grey_of(rgb):
    return to_grey(np.asarray(rgb, float))


def files_under(folder):
    """Every file's name, hidden ones too."""
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def start(name, prelude, *arguments, **environment):
    """A command with the stand-in model in a process of its own, after some lines of Python."""
    script = "\n".join(
        [
            f"from launch.{name} import command",
            "from retint import Colorizer",
            "from tests.scans import tint_colorizer",
            "Colorizer.load = tint_colorizer",
            prelude,
            "command.run()",
        ]
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1]), **environment}
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
