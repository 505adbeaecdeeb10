"""The paper's Eq. 2, as a step of the shared training loop."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.lax import stop_gradient
from jaxtyping import Array, Float, Key

from capsnet_jax import losses
from capsnet_jax.bins import BINS, Decoder, PerBin, annealed_mean, class_weights, soft_encode
from capsnet_jax.discriminator import PatchGAN
from capsnet_jax.examples import Examples, make_examples
from capsnet_jax.generator import OUTPUT_STRIDE, Architecture, UCapsNet
from retint.compute.pooling import block_mean
from retint.errors import RetintError
from retint.methods import Config, Keys, Metrics, Pictures, Weights
from retint.training.optimiser import Learner, Optimiser, mean_gradient, starting_weights

_PRIOR_MEMORY = 2000  # batches
_STATISTICS_MEMORY = 20  # measurements
_MEASURE_EVERY = 8  # steps
_MEASURE_ALL_UNTIL = 200  # early on, the weights move too fast to skip a step

Players = tuple[Weights, Weights | None]
"""The generator's parameters, and the discriminator's if there is one."""


class State(NamedTuple):
    generator: Learner
    discriminator: Learner | None
    batch_stats: Weights
    """Of the generator's averaged weights."""
    prior: PerBin
    """Each bin's share of the training pixels."""

    @property
    def params(self) -> Players:
        return self.generator.params, self.discriminator.params if self.discriminator else None


class CapsuleTrainer:
    def __init__(self, config: Config) -> None:
        _check(config)
        self.config, self.architecture = config, Architecture.from_config(config)
        train, critic = config["train"], config["discriminator"]
        self.generator = UCapsNet(self.architecture, True, train["dtype"], train["remat"])
        self.discriminator = PatchGAN(self.architecture.width, critic["halvings"], train["dtype"])
        self.generator_optimiser = Optimiser(config["optimiser"])
        self.discriminator_optimiser = Optimiser({**config["optimiser"], **critic["optimiser"]})

    def constants(self) -> None:
        return None

    def init(self, key: Key[Array, ""], start: Weights | None) -> State:
        # With the default generator, these many small draws take five times as long to compile.
        key = jax.random.wrap_key_data(jax.random.bits(key, (4,)), impl="rbg")
        generator_key, discriminator_key = jax.random.split(key)
        size, small = self.architecture.size, self.architecture.size // OUTPUT_STRIDE
        variables = self.generator.init(generator_key, jnp.zeros((1, size, size)))
        weights = starting_weights({**variables, "prior": jnp.ones(BINS) / BINS}, start)
        discriminator = None
        if self.config["loss"]["adversarial"]:
            ab = jnp.zeros((1, small, small, 2))
            params = self.discriminator.init(discriminator_key, ab[..., 0], ab, ab)["params"]
            discriminator = self.discriminator_optimiser.init(params)
        generator = self.generator_optimiser.init(weights["params"])
        return State(generator, discriminator, weights["batch_stats"], weights["prior"])

    def loss(
        self, params: Players, prior: PerBin, pictures: Pictures, keys: Keys
    ) -> tuple[Float[Array, ""], tuple[Metrics, PerBin]]:
        """Both players' losses in one sum, in which each has a gradient from its own alone.

        With it come the terms, and the batch's share of each bin.
        """
        settings = self.config["loss"]
        examples = self._examples(pictures, keys)
        outputs, _ = self._generate(params[0], examples)
        target = soft_encode(examples.ab)
        if self.architecture.head == "q":
            ab = annealed_mean(outputs, settings["temperature"])
            weights = class_weights(prior, settings["rebalance"])
            colour = losses.quantisation_loss(outputs, target, weights)
        else:
            ab, colour = outputs, losses.squared_loss(outputs, examples.ab)
        terms = {"colour": colour, "l1": losses.l1_loss(ab, examples.ab)}
        if params[1] is not None:
            terms |= self._contest(params[1], examples, ab, keys)

        counted = losses.has_colour(examples.ab)
        means = {name: jnp.mean(counted * term) for name, term in terms.items()}
        weighted = [settings[name] * mean for name, mean in means.items() if settings.get(name)]
        means["loss"] = jnp.sum(jnp.array(weighted))
        shares = jnp.mean(counted[:, None] * target.mean((1, 2)), axis=0)
        return means["loss"] + means.get("discriminator", 0), (means, shares)

    def step(
        self, state: State, constants: None, pictures: Pictures, keys: Keys
    ) -> tuple[State, Metrics]:
        (_, (metrics, shares)), gradients = mean_gradient(
            lambda params, *batch: self.loss(params, state.prior, *batch),
            state.params,
            pictures,
            keys,
            self.config["train"]["accumulate"],
        )
        generator = self.generator_optimiser.update(state.generator, gradients[0])
        if discriminator := state.discriminator:
            discriminator = self.discriminator_optimiser.update(discriminator, gradients[1])
        steps = generator.updates
        prior = state.prior * jnp.minimum(steps, _PRIOR_MEMORY) + shares
        batch_stats = jax.lax.cond(
            (steps < _MEASURE_ALL_UNTIL) | (steps % _MEASURE_EVERY == 0),
            lambda: self._measure(generator, state.batch_stats, pictures, keys),
            lambda: state.batch_stats,
        )
        return State(generator, discriminator, batch_stats, prior / prior.sum()), metrics

    def weights(self, state: State) -> Weights:
        return {
            "params": state.generator.average,
            "batch_stats": state.batch_stats,
            "prior": state.prior,
        }

    def _examples(self, pictures: Pictures, keys: Keys) -> Examples:
        keys = jax.vmap(jax.random.fold_in, (0, None))(keys, 0)
        return make_examples(pictures, keys, self.architecture.size, self.config["augment"])

    def _generate(
        self, params: Weights, examples: Examples
    ) -> tuple[Float[Array, "n y x outputs"], Weights]:
        outputs, measured = self.generator.apply(
            {"params": params}, examples.lightness, mutable="batch_stats"
        )
        return outputs, measured["batch_stats"]

    def _contest(
        self, params: Weights, examples: Examples, ab: Float[Array, "n y x 2"], keys: Keys
    ) -> dict[str, Float[Array, " n"]]:
        # Noise on both sides hides the fine grain by which real colours are too easily known.
        noise = self.config["discriminator"]["noise"] * jax.vmap(
            lambda key: jax.random.normal(jax.random.fold_in(key, 1), (2, *ab.shape[1:]))
        )(keys)
        real, fake = examples.ab + noise[:, 0], ab + noise[:, 1]
        lightness = block_mean(examples.lightness[..., None], OUTPUT_STRIDE)[..., 0]
        _, fooled = self.discriminator.judge(stop_gradient(params), lightness, real, fake)
        verdicts = self.discriminator.judge(params, lightness, real, stop_gradient(fake))
        return {
            "adversarial": losses.adversarial_loss(fooled),
            "discriminator": losses.discriminator_loss(*verdicts),
        }

    def _measure(self, generator: Learner, old: Weights, pictures: Pictures, keys: Keys) -> Weights:
        """Inference uses the averaged weights, whose statistics are not the training pass's."""
        _, measured = self._generate(generator.average, self._examples(pictures, keys))
        rate = jnp.maximum(10 / (generator.updates + 9), 1 / _STATISTICS_MEMORY)
        return optax.incremental_update(measured, old, rate)


def _check(config: Config) -> None:
    """Refuse settings now that would fail obscurely, or only once the model is trained."""
    Decoder(**config["decode"])
    loss, augment = config["loss"], config["augment"]
    weights = [loss[name] for name in ("colour", "l1", "adversarial")]
    rules = {
        "loss.colour, l1 and adversarial must be 0 or more, and not all 0": min(weights) >= 0
        and any(weights),
        "loss.rebalance must be at least 0 and below 1": 0 <= loss["rebalance"] < 1,
        "loss.temperature must be above 0": loss["temperature"] > 0,
        "augment needs 0 < smallest_crop <= largest_crop <= 1": 0
        < augment["smallest_crop"]
        <= augment["largest_crop"]
        <= 1,
        "augment.gamma must be 1 or more": augment["gamma"] >= 1,
        "discriminator.halvings must be 0 or more": config["discriminator"]["halvings"] >= 0,
    }
    for rule, holds in rules.items():
        if not holds:
            raise RetintError(rule)
