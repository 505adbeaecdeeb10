"""Colourise with the photo model."""

from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.arrays import Shape
from retint.color import Mix, compose, to_chroma, to_grey
from retint.compute.products import as_factor
from retint.compute.tracing import stored_jit
from retint.methods import Config, Keys, Request, Weights
from wacm_jax import haar
from wacm_jax.photo.encoder import PATCH, adapted
from wacm_jax.photo.evening import even_out
from wacm_jax.photo.guides import Descriptors, descriptors, hint_tensor, match
from wacm_jax.photo.model import Grey, PhotoModel, no_guides, shrink
from wacm_jax.photo.networks import CHROMA_SCALE, Context
from wacm_jax.photo.pretrained import load_encoder
from wacm_jax.photo.sampling import Recipe, draw, recipes

_ASPECTS = np.array([1 / 9, 1 / 3, 1, 3, 9])
"""Photos are squashed to the nearest of these shapes, so that few are ever compiled."""
_FINE = 1.4
_HINT_COVERAGE = 0.1


@stored_jit
def _observe(
    encoder: Weights, weights: Weights, grey: Grey, *, model: PhotoModel
) -> tuple[Context, Descriptors]:
    features = model.encode(encoder, grey)
    context = model.condition(weights, features, grey)
    median = even_out(haar.inverse(context.median), shrink(grey[..., None], 16))
    return context._replace(median=haar.transform(median)), descriptors(features)


@jax.jit
def _match(
    looks: Descriptors, their_looks: Descriptors, reference: Float[Array, "y x 3"]
) -> Float[Array, "tokens 4"]:
    chroma = CHROMA_SCALE * shrink(jnp.asarray(to_chroma(reference)), 1)
    return match(looks @ their_looks.T, chroma.reshape(-1, 2))


@stored_jit
def _colour(
    weights: Weights,
    context: Context,
    grey: Grey,
    hints: Float[Array, "height width 3"] | None,
    matches: Float[Array, "tokens 4"] | None,
    keys: Keys,
    *,
    model: PhotoModel,
    recipe: Recipe,
    mix: Mix,
) -> Float[Array, "n y x 3"]:
    grid = grey.shape[0] // PATCH, grey.shape[1] // PATCH
    guides = no_guides(grid)
    if hints is not None:
        chroma, coverage = jnp.split(shrink(hints, 4), [2], axis=-1)
        chroma *= CHROMA_SCALE / jnp.maximum(coverage, _HINT_COVERAGE)
        guides = guides._replace(hints=hint_tensor(chroma, coverage > _HINT_COVERAGE))
    if matches is not None:
        guides = guides._replace(reference=matches.reshape(*grid, 4))
    chroma = draw(model, weights, context, guides, keys, recipe) / CHROMA_SCALE
    small = jnp.broadcast_to(shrink(grey[..., None], 4)[..., 0], chroma.shape[:-1])
    return compose(small, chroma, mix)


def _ready(path: jax.tree_util.KeyPath, array: Float[np.ndarray, "..."]) -> np.ndarray:
    return as_factor(array) if path[-1].key == "kernel" else array


class PhotoPredictor:
    features = frozenset({"samples", "hints", "reference", "fine"})

    def __init__(self, config: Config, weights: Weights) -> None:
        self.model = PhotoModel.from_config(config, "float32")
        self.grid = config["draw"]["grid"]
        self.best, self.varied = recipes(config)
        encoder = adapted(load_encoder(), weights.get("adapters", {}))
        self.encoder = jax.device_put(jax.tree.map_with_path(_ready, encoder))
        self.weights = jax.device_put({part: weights[part] for part in ("conditioner", "denoiser")})
        # A photo and its reference, so that a new hint or seed does not run the encoder again.
        self._recall = lru_cache(2)(self._observe)

    def _observe(self, grey: bytes, shape: Shape) -> tuple[Context, Descriptors]:
        picture = np.frombuffer(grey, np.float32).reshape(shape)
        return _observe(self.encoder, self.weights, picture, model=self.model)

    def input_shape(self, photo: Shape, fine: bool) -> Shape:
        aspect = _ASPECTS[np.abs(np.log(_ASPECTS * photo[1] / photo[0])).argmin()]
        side = self.grid * (_FINE if fine else 1)
        rows, columns = (max(1, round(side * aspect**power)) for power in (0.5, -0.5))
        return PATCH * rows, PATCH * columns

    def predict(
        self, grey: Float[np.ndarray, "h w"], keys: Keys, request: Request
    ) -> Float[Array, "n y x 3"]:
        context, looks = self._recall(grey.tobytes(), grey.shape)
        matches = None
        if request.reference is not None:
            theirs = to_grey(request.reference, request.mix)
            _, their_looks = self._recall(theirs.tobytes(), theirs.shape)
            matches = _match(looks, their_looks, request.reference)
        given = self.weights, context, grey, request.hints, matches, keys
        recipe = self.varied if request.alternatives else self.best
        return _colour(*given, model=self.model, recipe=recipe, mix=request.mix)
