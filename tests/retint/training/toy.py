"""A method that compiles in an instant: it learns the photos' mean colour."""

import jax
import jax.numpy as jnp
import numpy as np

from retint.training.optimiser import Optimiser, mean_gradient, starting_weights


class Trainer:
    def __init__(self, config):
        self.config, self.optimiser = config, Optimiser(config["optimiser"])

    def constants(self):
        return {"scale": np.float32(63.058144)}

    def init(self, key, start):
        return self.optimiser.init(starting_weights({"colour": jax.random.uniform(key, 3)}, start))

    def step(self, state, constants, pictures, keys):
        def loss(params, pictures, keys):
            noise = jax.vmap(lambda key: jax.random.normal(key, 3))(keys)
            target = (pictures.mean((1, 2)) + noise * constants["scale"] / 10) / 255
            return jnp.square(params["colour"] - target).mean(), None

        accumulate, faults = self.config["train"]["accumulate"], self.config["faults"]
        (value, _), gradients = mean_gradient(loss, state.params, pictures, keys, accumulate)
        number = state.updates + 1
        value = jnp.where(number == faults["loss"], jnp.inf, value)
        gradients["colour"] *= jnp.where(number == faults["gradient"], jnp.nan, 1)
        return self.optimiser.update(state, gradients), {"loss": value}

    def weights(self, state):
        return state.average


class Predictor:
    features = frozenset()

    def __init__(self, config, weights):
        self.colour = jnp.asarray(weights["colour"])

    def input_shape(self, photo, fine):
        return 8, 8

    def predict(self, grey, keys, request):
        return jnp.broadcast_to(self.colour, (len(keys), 8, 8, 3))
