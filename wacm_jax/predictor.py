"""Colourise and generate with an unconditional score model."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.arrays import Shape
from retint.color import MEAN, Mix
from retint.methods import Config, Keys, Request, Weights
from wacm_jax import schedules
from wacm_jax.projections import Projection, data_consistency, structure_consistency
from wacm_jax.sampling import anneal, gaussian
from wacm_jax.schedules import Langevin
from wacm_jax.score import Score, ScoreModel


@partial(jax.jit, static_argnames=("mix", "keep_all"))
def draw(
    score: Score,
    model: ScoreModel,
    grey: Float[Array, "n size size"] | None,
    keys: Keys,
    mix: Mix,
    langevin: Langevin | None,
    keep_all: bool = False,
) -> Float[Array, "*steps n size size 3"]:
    """Algorithm 1 or, with no settings, the fast sampler. `score` is as from `ScoreModel.bind`.

    Each key's chain keeps to the matching picture of `grey`, or is unconditional if there is none.
    """
    projections: list[Projection] = []
    known = jnp.full((1, model.size, model.size), 0.5) if grey is None else grey
    bands = model.encode(known[..., None])
    if grey is not None:
        # Langevin's small steps take the likelihood's gradient. A whole denoising step errs mostly
        # in brightness, and correcting that along luma's weights would tint it green or magenta.
        along = mix if langevin else MEAN
        projections = [data_consistency(bands, mix, along), structure_consistency(bands)]
    if langevin:
        schedule = schedules.langevin(model.sigmas, langevin)
        first = jax.vmap(jax.random.fold_in, (0, None))(keys, 0)
        start = jax.vmap(lambda key: jax.random.uniform(key, model.tensor_shape, minval=-1))(first)
    else:
        schedule = schedules.fast(model.sigmas)
        start = jnp.tile(bands, 3) + model.sigma_max * gaussian(keys, model.tensor_shape, 0)
    return model.decode(anneal(score, start, schedule, projections, keys, keep_all))


class ScorePredictor:
    features = frozenset({"samples", "langevin"})

    def __init__(self, config: Config, weights: Weights) -> None:
        self.model = ScoreModel.from_config(config)
        self.langevin = Langevin.from_config(config)
        self.score = self.model.bind(jax.device_put(weights))

    def input_shape(self, photo: Shape, fine: bool) -> Shape:
        return self.model.size, self.model.size

    def predict(
        self,
        grey: Float[np.ndarray, "h w"] | None,
        keys: Keys,
        request: Request,
        keep_all: bool = False,
    ) -> Float[Array, "*steps n h w 3"]:
        """Unconditional without `grey`. With `keep_all`, the estimate after each network call."""
        greys = None if grey is None else np.broadcast_to(grey, (len(keys), *grey.shape))
        langevin = self.langevin if request.sampler == "langevin" else None
        return draw(self.score, self.model, greys, keys, request.mix, langevin, keep_all)
