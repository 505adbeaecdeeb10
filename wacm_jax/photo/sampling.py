"""Drawing chroma from the photo model, through the same loop as the paper's samplers."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.methods import Keys, Weights
from wacm_jax import haar, schedules
from wacm_jax.layers import Level, Maps
from wacm_jax.photo.guides import style_guide
from wacm_jax.photo.model import PhotoModel
from wacm_jax.photo.networks import Context, Guides
from wacm_jax.projections import hint_consistency
from wacm_jax.sampling import anneal, gaussian


@dataclass(frozen=True)
class Recipe:
    """How to draw."""

    steps: int
    sigma_max: float
    sigma_min: float
    temperature: float
    variety: float
    cast: float


def draw(
    model: PhotoModel,
    weights: Weights,
    context: Context,
    guides: Guides,
    keys: Keys,
    recipe: Recipe,
) -> Float[Array, "n y x 2"]:
    sigmas = np.geomspace(recipe.sigma_max, recipe.sigma_min, recipe.steps)
    shift = jnp.array([recipe.variety, recipe.cast])
    guides = guides._replace(style=style_guide(context.style + shift, shift != 0))
    denoise = jax.vmap(partial(model.denoise, weights), (0, 0, None, None))

    def score(x: Maps, level: Level) -> Maps:
        sigma = jnp.asarray(sigmas, jnp.float32)[level]
        return (denoise(x, sigma, context, guides) - x) / sigma[:, None, None, None] ** 2

    rows = schedules.descent(sigmas)
    # The last word is the network's, or a hint that it doubts would show as a spot.
    rows[-1] = rows[-1]._replace(data_gain=0.0)
    start = context.median + recipe.temperature * sigmas[0] * gaussian(
        keys, context.median.shape, 0
    )
    projections = [hint_consistency(guides.hints)]
    return haar.inverse(anneal(score, start, schedules.table(rows), projections, keys))
