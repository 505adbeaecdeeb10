"""Denoising score matching, as a step of the shared training loop."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key

from retint.methods import Config, Keys, Metrics, Pictures, Weights
from retint.training.augment import dequantise, random_flip
from retint.training.optimiser import Learner, Optimiser, mean_gradient, starting_weights
from wacm_jax.layers import Maps
from wacm_jax.schedules import Langevin
from wacm_jax.score import Score, ScoreModel


def score_matching_loss(
    score: Score, clean: Maps, sigmas: Float[np.ndarray, " levels"], keys: Keys
) -> Float[Array, ""]:
    """Eq. 11 with λ(σ) = σ², estimated from one random level for each example."""
    level_keys, noise_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
    level = jax.vmap(lambda key: jax.random.randint(key, (), 0, len(sigmas)))(level_keys)
    noise = jax.vmap(lambda key: jax.random.normal(key, clean.shape[1:]))(noise_keys)
    sigma = jnp.asarray(sigmas, jnp.float32)[level][:, None, None, None]
    error = sigma * score(clean + sigma * noise, level) + noise
    return 0.5 * jnp.square(error).sum((1, 2, 3)).mean()


class ScoreTrainer:
    def __init__(self, config: Config) -> None:
        Langevin.from_config(config)  # refused now, not once the model is trained
        self.model, self.settings = ScoreModel.from_config(config), config["train"]
        self.network = self.model.network(self.settings["dtype"], self.settings["remat"])
        self.optimiser = Optimiser(config["optimiser"])

    def constants(self) -> None:
        return None

    def init(self, key: Key[Array, ""], start: Weights | None) -> Learner:
        tensor = jnp.zeros((1, 4, 4, self.model.tensor_shape[-1]))
        fresh = self.network.init(key, tensor, jnp.zeros(1, jnp.int32))
        return self.optimiser.init(starting_weights(fresh["params"], start))

    def loss(
        self, params: Weights, pictures: Pictures, keys: Keys
    ) -> tuple[Float[Array, ""], None]:
        flip, dither, noise = jax.vmap(partial(jax.random.split, num=3), out_axes=1)(keys)
        clean = self.model.encode(
            jax.vmap(dequantise)(jax.vmap(random_flip)(pictures, flip), dither)
        )
        score: Score = partial(self.network.apply, {"params": params})  # type: ignore[assignment]
        return score_matching_loss(score, clean, self.model.sigmas, noise), None

    def step(
        self, state: Learner, constants: None, pictures: Pictures, keys: Keys
    ) -> tuple[Learner, Metrics]:
        (loss, _), gradients = mean_gradient(
            self.loss, state.params, pictures, keys, self.settings["accumulate"]
        )
        return self.optimiser.update(state, gradients), {"loss": loss}

    def weights(self, state: Learner) -> Weights:
        return state.average
