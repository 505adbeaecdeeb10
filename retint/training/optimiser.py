"""Gradients, AdamW and the moving average of the weights, for every method's step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PyTree

from retint.errors import RetintError
from retint.methods import Config, Keys, Pictures, Weights

Loss = Callable[[PyTree, Pictures, Keys], tuple[Float[Array, ""], PyTree]]
"""From parameters and a batch to the mean loss and anything else worth averaging."""


class Learner(NamedTuple):
    """One network in training."""

    params: PyTree
    average: PyTree
    moments: optax.OptState
    updates: Int[Array, ""]


class Optimiser:
    """Made from a config's `optimiser` section."""

    def __init__(self, settings: Config) -> None:
        self.ema = settings["ema"]
        rate, warmup = settings["learning_rate"], settings["warmup_steps"]
        # The rate ignores train.steps, so a run can be made longer.
        decay = optax.linear_schedule(rate, rate / 20, settings["decay_steps"])
        adamw = optax.adamw(
            lambda count: decay(count) * jnp.minimum((count + 1) / (warmup + 1), 1),
            b1=settings["b1"],
            b2=settings["b2"],
            weight_decay=settings["weight_decay"],
            mask=lambda params: jax.tree.map(lambda leaf: leaf.ndim > 1, params),
        )
        limit = settings["clip_norm"]
        clip = optax.clip_by_global_norm(limit) if limit else optax.identity()
        self.transform = optax.chain(clip, adamw)

    def init(self, params: PyTree) -> Learner:
        average = jax.tree.map(jnp.copy, params)
        return Learner(params, average, self.transform.init(params), jnp.zeros((), jnp.int32))

    def update(self, learner: Learner, gradients: PyTree) -> Learner:
        changes, moments = self.transform.update(gradients, learner.moments, learner.params)
        params = optax.apply_updates(learner.params, changes)
        # A young average forgets faster, or a short run would export its random start.
        decay = jnp.minimum(self.ema, learner.updates / (learner.updates + 9))
        average = optax.incremental_update(params, learner.average, 1 - decay)
        return Learner(params, average, moments, learner.updates + 1)


def mean_gradient(
    loss: Loss, params: PyTree, pictures: Pictures, keys: Keys, accumulate: int
) -> tuple[tuple[Float[Array, ""], PyTree], PyTree]:
    """`jax.value_and_grad`, averaged over `accumulate` parts of the batch taken in turn."""
    gradient = jax.value_and_grad(loss, has_aux=True)
    if accumulate == 1:
        return gradient(params, pictures, keys)
    # Strided parts, so that each is spread over all devices.
    parts = [x.reshape(-1, accumulate, *x.shape[1:]).swapaxes(0, 1) for x in (pictures, keys)]

    def add(total: PyTree, part: list[Array]) -> tuple[PyTree, None]:
        return jax.tree.map(lambda a, b: a + b / accumulate, total, gradient(params, *part)), None

    shapes = jax.eval_shape(gradient, params, parts[0][0], parts[1][0])
    return jax.lax.scan(add, jax.tree.map(jnp.zeros_like, shapes), parts)[0]


def starting_weights(fresh: Weights, start: Weights | None) -> Any:
    """`start` if there is one, provided that it is the same network as `fresh`."""
    if start is None:
        return fresh
    if jax.tree.map(jnp.shape, dict(start)) != jax.tree.map(jnp.shape, dict(fresh)):
        raise RetintError("train.init_from is another network than the config's: match model.*")
    return start
