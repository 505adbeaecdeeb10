"""The WACM paper's figures about sub-bands and sampling."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from matplotlib.figure import Figure

from retint.arrays import resize, rounded_grey
from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.evaluation.figures import panels, show_pictures
from retint.evaluation.scoring import Rgb8
from retint.methods import Request
from retint.model_folder import Model
from retint.seeds import photo_keys, sample_keys
from wacm_jax import haar
from wacm_jax.predictor import ScorePredictor
from wacm_jax.score import INTENSITY, ScoreModel

BAND_NAMES = ("cA", "cH", "cV", "cD")
EDGES = np.linspace(-1.005, 2.005, 302)
_MOMENTS = 8


def trajectory(
    model: Model, photo: Rgb8 | None, options: Options
) -> Float[np.ndarray, "steps h w 3"]:
    """The estimate after each network call, for the first sample: of the photo, if there is one."""
    predictor, first = ScorePredictor(model.config, model.weights), np.arange(1)
    grey, keys = None, sample_keys(options.seed, first)
    if photo is not None:
        grey = resize(rounded_grey(photo, options.mix), (predictor.model.size,) * 2)
        keys = photo_keys(grey, options.seed, first)
    request = Request(options.mix, sampler=options.sampler)
    return np.asarray(predictor.predict(grey, keys, request, keep_all=True))[:, 0]


def trajectory_figure(model: Model, photo: Rgb8 | None, options: Options) -> Figure:
    """Fig. 4: each sub-band, and the picture, as the noise falls."""
    network = ScoreModel.from_config(model.config)
    if network.wavelet == INTENSITY:
        raise RetintError("this model works on pixels, so it has no sub-bands to show")
    estimates = trajectory(model, photo, options)
    steps = np.linspace(0, len(estimates) - 1, _MOMENTS).round().astype(int)
    pictures = jnp.asarray(estimates[steps])
    bands = np.asarray(haar.by_colour(haar.transform(pictures, network.wavelet)))
    figure, grid = panels(1 + haar.BANDS, _MOMENTS)
    for band, name in enumerate(BAND_NAMES):
        shown = (bands[..., band] / 2 if band == 0 else 0.5 + 2 * bands[..., band]).clip(0, 1)
        show_pictures(grid[band], list(shown), [f"{name}, call {step + 1}" for step in steps])
    show_pictures(grid[-1], list(np.clip(pictures, 0, 1)), [f"call {step + 1}" for step in steps])
    return figure


@partial(jax.jit, static_argnames="wavelet")
def _bands(rgb: Float[Array, "h w 3"], wavelet: str) -> Float[Array, "y x 12"]:
    return haar.transform(rgb, "haar" if wavelet == INTENSITY else wavelet)


def histograms(picture: Rgb8, model: ScoreModel) -> Int[np.ndarray, "colours bands bins"]:
    """Counts of the coefficients between `EDGES`, at the model's size."""
    tensor = np.asarray(_bands(resize(picture, (model.size, model.size)), model.wavelet))
    counts = [np.histogram(channel, EDGES)[0] for channel in np.moveaxis(tensor, -1, 0)]
    return np.reshape(counts, (3, haar.BANDS, -1))


def histogram_figure(model: Model, photos: Iterable[Rgb8], options: Options) -> Figure:
    """Fig. 5: the sub-bands of photos, above those of their raw colourisations."""
    network, colorizer = ScoreModel.from_config(model.config), Colorizer(model)
    counts = np.zeros((2, 3, haar.BANDS, len(EDGES) - 1), int)
    for photo in photos:
        results = colorizer.results(
            rounded_grey(photo, options.mix), None, replace(options, raw=True)
        )
        counts += [histograms(picture, network) for picture in (photo, *results)]
    figure, grid = panels(2, haar.BANDS)
    for (row, band), axes in np.ndenumerate(grid):
        for colour, line in zip(("red", "green", "blue"), counts[row, :, band], strict=True):
            axes.stairs(line, EDGES, color=colour)
        title = f"{BAND_NAMES[band]}, {'colourised' if row else 'original'}"
        axes.set(title=title, xlim=(-0.5, 0.5) if band else (0, 2), yscale="log")
    return figure
