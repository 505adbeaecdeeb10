"""The WACM paper's figures about sub-bands and sampling."""

from collections.abc import Iterable
from functools import partial

import jax
import numpy as np
from jaxtyping import Float, Int
from matplotlib.figure import Figure

from retint.arrays import resize
from retint.color import to_grey
from retint.colorizer import Options
from retint.errors import RetintError
from retint.evaluation import Photo, grey_input
from retint.figures import panels, show_pictures
from retint.model_folder import Model
from retint.seeds import photo_keys
from wacm_jax import haar
from wacm_jax.predictor import chain
from wacm_jax.sampling import anneal
from wacm_jax.schedules import Langevin
from wacm_jax.score import INTENSITY, ScoreModel

BAND_NAMES = ("cA", "cH", "cV", "cD")
EDGES = np.linspace(-1.005, 2.005, 302)
_MOMENTS = 8


def trajectory(
    model: Model, photo: Photo, options: Options
) -> Float[np.ndarray, "steps h w channels"]:
    """The estimate after each network call, for the photo's first sample."""
    network = ScoreModel.from_config(model.config)
    grey = resize(grey_input(photo, options.mix), (network.size, network.size))
    langevin = Langevin(**model.config["langevin"]) if options.sampler == "langevin" else None
    keys = photo_keys(grey, options.seed, np.arange(1))

    @jax.jit
    def walk(weights: dict) -> jax.Array:
        start = chain(network, grey[None], keys, options.mix, langevin)
        return anneal(partial(network.score, weights), *start, keys, keep_all=True)

    return np.asarray(walk(model.weights))[:, 0]


def trajectory_figure(model: Model, photo: Photo, options: Options) -> Figure:
    """Fig. 4: each sub-band, and the picture, as the noise falls."""
    network = ScoreModel.from_config(model.config)
    if network.wavelet == INTENSITY:
        raise RetintError("this model works on pixels, so it has no sub-bands to show")
    estimates = trajectory(model, photo, options)
    steps = np.linspace(0, len(estimates) - 1, _MOMENTS).round().astype(int)
    pictures = network.decode(estimates[steps])
    bands = np.asarray(haar.by_colour(haar.transform(pictures, network.wavelet)))
    figure, grid = panels(1 + haar.BANDS, _MOMENTS)
    for band, name in enumerate(BAND_NAMES):
        shown = (bands[..., band] / 2 if band == 0 else 0.5 + 2 * bands[..., band]).clip(0, 1)
        show_pictures(grid[band], list(shown), [f"{name}, call {step + 1}" for step in steps])
    show_pictures(grid[-1], list(np.clip(pictures, 0, 1)), [f"call {step + 1}" for step in steps])
    return figure


def histograms(
    photos: Iterable[Photo], model: ScoreModel, options: Options
) -> Int[np.ndarray, "colours bands bins"]:
    """Counts of R's, G's, B's and grey's coefficients between `EDGES`."""
    counts = np.zeros((4, haar.BANDS, len(EDGES) - 1), int)
    wavelet = "haar" if model.wavelet == INTENSITY else model.wavelet
    transform = jax.jit(partial(haar.transform, wavelet=wavelet))
    for photo in photos:
        rgb = resize(photo, (model.size, model.size))
        tensor = np.asarray(transform(np.dstack([rgb, to_grey(rgb, options.mix)])))
        for channel, values in enumerate(tensor.reshape(-1, 4 * haar.BANDS).T):
            counts[divmod(channel, haar.BANDS)] += np.histogram(values, EDGES)[0]
    return counts


def histogram_figure(model: Model, photos: Iterable[Photo], options: Options) -> Figure:
    """Fig. 5: a colour's detail bands are distributed almost as the grey's are."""
    counts = histograms(photos, ScoreModel.from_config(model.config), options)
    figure, grid = panels(1, haar.BANDS)
    for band, (axes, name) in enumerate(zip(grid[0], BAND_NAMES, strict=True)):
        for colour, row in zip(("red", "green", "blue", "grey"), counts[:, band], strict=True):
            axes.stairs(row, EDGES, color=colour, label=colour)
        axes.set(title=name, xlim=(-0.5, 0.5) if band else (0, 2), yscale="log")
    grid[0, 0].set_ylabel("coefficients")
    grid[0, -1].legend(fontsize=8)
    return figure
