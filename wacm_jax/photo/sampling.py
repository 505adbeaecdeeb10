"""Drawing chroma from the photo model, through the same loop as the paper's samplers."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.errors import RetintError
from retint.methods import Config, Keys, Weights
from wacm_jax import haar, schedules
from wacm_jax.layers import Level, Maps
from wacm_jax.photo.guides import style_guide, style_of
from wacm_jax.photo.model import PhotoModel
from wacm_jax.photo.networks import Chroma, Context, Guides
from wacm_jax.projections import hint_consistency
from wacm_jax.sampling import anneal, gaussian

_WARM = np.array([-0.75, 0.66], np.float32)
"""The direction of sepia in Cb and Cr."""
_SKIN = np.array([-0.56, 0.83], np.float32)
_SKIN_SPREAD = 0.25  # radians
_MOST_SHORTFALL = 3
_SHORTFALL_POWER = 0.7


@dataclass(frozen=True)
class Recipe:
    """How to draw: a config's `draw.best` or `draw.alternatives`. docs/photo.md has the keys."""

    steps: int
    sigma_max: float
    sigma_min: float
    temperature: float
    gain: float
    wash: float
    chill: float
    ceiling: float
    skin_ceiling: float
    variety: float

    def __post_init__(self) -> None:
        ceiling = min(self.ceiling, self.skin_ceiling)
        if self.steps < 2 or not 0 < self.sigma_min < self.sigma_max or ceiling <= 0:
            raise RetintError("draw needs steps ≥ 2, 0 < sigma_min < sigma_max and ceilings > 0")


def recipes(config: Config) -> tuple[Recipe, Recipe]:
    """For the best result, and for alternatives."""
    return Recipe(**config["draw"]["best"]), Recipe(**config["draw"]["alternatives"])


def enliven(median: Chroma, expected: Float[Array, "2"], recipe: Recipe) -> Chroma:
    """Each pixel's likeliest colour makes a duller and browner picture than any real one.

    It is the duller the more the network doubts, which shows against the `expected` style.
    """
    chroma = haar.inverse(median)
    shortfall = jnp.minimum(jnp.exp(expected[0] - style_of(chroma)[0]), _MOST_SHORTFALL)
    warmth = jnp.maximum((chroma.mean((0, 1)) * _WARM).sum(), 0)
    chroma -= recipe.wash * warmth * _WARM
    chroma -= recipe.chill * jnp.minimum((chroma * _WARM).sum(-1, keepdims=True), 0) * _WARM
    chroma *= recipe.gain * shortfall**_SHORTFALL_POWER
    strength = jnp.square(chroma).sum(-1, keepdims=True)
    # The network does not hedge on skin, so the full gain would make it sunburnt.
    cosine = (chroma * _SKIN).sum(-1, keepdims=True) * jax.lax.rsqrt(strength + 1e-6)
    is_skin = jnp.exp((cosine - 1) / _SKIN_SPREAD**2)
    damping = (1 - is_skin) / recipe.ceiling**2 + is_skin / recipe.skin_ceiling**2
    return haar.transform(chroma * jax.lax.rsqrt(1 + strength * damping))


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
    context = context._replace(median=enliven(context.median, context.style, recipe))
    shift = jnp.array([recipe.variety, 0])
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
