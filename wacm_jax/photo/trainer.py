"""Training the photo model, as a step of the shared loop."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key, UInt8

from retint.color import to_chroma
from retint.errors import RetintError
from retint.methods import Config, Keys, Metrics, Pictures, Weights
from retint.training.augment import random_crop, random_flip
from retint.training.optimiser import Learner, Optimiser, mean_gradient, starting_weights
from wacm_jax import haar
from wacm_jax.photo import rehearsal
from wacm_jax.photo.ageing import age
from wacm_jax.photo.encoder import PATCH, adapted
from wacm_jax.photo.guides import descriptors, style_guide, style_of
from wacm_jax.photo.model import PhotoModel, shrink
from wacm_jax.photo.networks import CHROMA_SCALE, Guides
from wacm_jax.photo.pretrained import load_encoder
from wacm_jax.photo.sampling import recipes

_SOFTNESS = 0.1


class PhotoTrainer:
    def __init__(self, config: Config) -> None:
        recipes(config)  # refused now, not once the model is trained
        self.settings, self.lesson = config["train"], config["lesson"]
        self.model = PhotoModel.from_config(config, self.settings["dtype"])
        self.optimiser = Optimiser(config["optimiser"])
        if min(self.lesson["tasks"], self.lesson["grid"]) < 2:
            raise RetintError("config keys lesson.tasks and lesson.grid must be 2 or more")

    def constants(self) -> Weights:
        return load_encoder()

    def init(self, key: Key[Array, ""], start: Weights | None) -> Learner:
        return self.optimiser.init(starting_weights(self.model.init(key), start))

    def photo_losses(
        self,
        params: Weights,
        encoder: Weights,
        picture: UInt8[Array, "size size 3"],
        key: Key[Array, ""],
    ) -> Metrics:
        keys = iter(jax.random.split(key, 10))
        rgb = random_flip(picture, next(keys)) / 255
        size = PATCH * self.lesson["grid"]
        rgb = random_crop(rgb, next(keys), size, self.lesson["smallest_crop"], 1.2)
        grey, rgb = age(rgb, next(keys), self.lesson["aged_share"])
        chroma = CHROMA_SCALE * shrink(jnp.asarray(to_chroma(rgb)), 4)
        clean, style = haar.transform(chroma), style_of(chroma)
        features = self.model.encode(encoder, grey)
        context = self.model.condition(params, features, grey, next(keys))

        # Each encoded photo serves several denoising tasks. Every second one is steered.
        tasks = self.lesson["tasks"]
        steered = np.arange(tasks) % 2 == 1
        kind = jax.random.uniform(next(keys), (tasks,))
        hinted, referred = (
            (steered & chosen)[:, None, None, None] for chosen in (kind < 0.7, kind > 0.6)
        )
        styled = jax.random.bernoulli(next(keys), 0.4, (tasks, 2))
        guides = Guides(
            hinted * rehearsal.hints(chroma, next(keys)),
            referred * rehearsal.reference(chroma, descriptors(features), next(keys)),
            jax.vmap(style_guide, (None, 0))(style, styled),
        )
        low, high = np.log([self.lesson["sigma_min"], self.lesson["sigma_max"]])
        sigma = jnp.exp(jax.random.uniform(next(keys), (tasks,), minval=low, maxval=high))
        noise = jax.random.normal(next(keys), (tasks, *clean.shape))
        given = context._replace(median=jax.lax.stop_gradient(context.median))
        denoise = jax.vmap(partial(self.model.denoise, params), (0, 0, None, 0))
        estimates = denoise(clean + sigma[:, None, None, None] * noise, sigma, given, guides)

        # Errors shrink with the noise; this weight gives every level a like say.
        errors = jnp.square(estimates - clean).mean((1, 2, 3)) * (0.5 + 3 / jnp.sqrt(sigma))
        # A distance, not its square: the mean of red and blue coats is purple, their median grey.
        miss = jnp.square(haar.inverse(context.median - clean)).sum(-1)
        median_error = jnp.sqrt(miss + _SOFTNESS**2).mean()
        style_error = jnp.square(context.style - style).mean()
        # Faded and tinted photos would teach a sepia wash.
        worth = jnp.clip(jnp.exp(style[0]) / self.lesson["dull_below"], 0, 1) ** 2
        return {
            "loss": worth * (errors.mean() + 2 * median_error + 0.05 * style_error),
            "median_error": median_error,
            "plain_error": errors[::2].mean(),
            "steered_error": errors[1::2].mean(),
        }

    def loss(
        self, encoder: Weights, params: Weights, pictures: Pictures, keys: Keys
    ) -> tuple[Float[Array, ""], Metrics]:
        encoder = adapted(encoder, params.get("adapters", {}))
        losses = jax.checkpoint(self.photo_losses) if self.settings["remat"] else self.photo_losses
        metrics = jax.tree.map(
            jnp.mean, jax.vmap(losses, (None, None, 0, 0))(params, encoder, pictures, keys)
        )
        return metrics["loss"], metrics

    def step(
        self, state: Learner, constants: Weights, pictures: Pictures, keys: Keys
    ) -> tuple[Learner, Metrics]:
        (_, metrics), gradients = mean_gradient(
            partial(self.loss, constants), state.params, pictures, keys, self.settings["accumulate"]
        )
        return self.optimiser.update(state, gradients), metrics

    def weights(self, state: Learner) -> Weights:
        return state.average
