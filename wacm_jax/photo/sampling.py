"""Drawing chroma from the photo model, through the same loop as the paper's samplers."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.errors import RetintError
from retint.methods import Keys, Weights
from wacm_jax import haar, schedules
from wacm_jax.layers import Level, Maps
from wacm_jax.photo.guides import style_guide
from wacm_jax.photo.model import PhotoModel
from wacm_jax.photo.networks import Chroma, Context, Guides
from wacm_jax.projections import hint_consistency
from wacm_jax.sampling import anneal, gaussian

_WARM = np.array([-0.75, 0.66], np.float32)
"""The direction of sepia in Cb and Cr."""


@dataclass(frozen=True)
class Recipe:
    """How to draw: a config's `draw.best` or `draw.alternatives`. docs/photo.md has the keys."""

    steps: int
    sigma_max: float
    sigma_min: float
    temperature: float
    gain: float
    wash: float
    ceiling: float
    variety: float
    cast: float

    def __post_init__(self) -> None:
        if self.steps < 2 or not 0 < self.sigma_min < self.sigma_max or self.ceiling <= 0:
            raise RetintError("draw needs steps ≥ 2, 0 < sigma_min < sigma_max and ceiling > 0")


def enliven(median: Chroma, recipe: Recipe) -> Chroma:
    """Each pixel's likeliest colour makes a duller and browner picture than any real one."""
    chroma = haar.inverse(median)
    warmth = jnp.maximum((chroma.mean((0, 1)) * _WARM).sum(), 0)
    chroma = recipe.gain * (chroma - recipe.wash * warmth * _WARM)
    strength = jnp.square(chroma / recipe.ceiling).sum(-1, keepdims=True)
    return haar.transform(chroma * jax.lax.rsqrt(1 + strength))


def draw(
    model: PhotoModel,
    weights: Weights,
    context: Context,
    guides: Guides,
    keys: Keys,
    recipe: Recipe,
) -> Float[Array, "n y x 2"]:
    sigmas = np.geomspace(recipe.sigma_max, recipe.sigma_min, recipe.steps)
    # The denoiser corrects the median that it is given, so hints still get their own colour.
    context = context._replace(median=enliven(context.median, recipe))
    shift = jnp.array([recipe.variety, recipe.cast])
    guides = guides._replace(style=style_guide(context.style + shift, shift != 0))
    denoise = jax.vmap(partial(model.denoise, weights), (0, 0, None, None))

    def score(x: Maps, level: Level) -> Maps:
        sigma = jnp.asarray(sigmas, jnp.float32)[level]
        return (denoise(x, sigma, context, guides) - x) / sigma[:, None, None, None] ** 2

    rows = schedules.descent(sigmas)
    # The last word is the network's, or a hint that it doubts would show as a spot.
    rows[-1] = rows[-1]._replace(data_gain=0.0)
    noise = gaussian(keys, context.median.shape, 0)
    start = context.median + recipe.temperature * sigmas[0] * noise
    projections = [hint_consistency(guides.hints)]
    return haar.inverse(anneal(score, start, schedules.table(rows), projections, keys))
