"""Colourise with a trained UCapsNet."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from capsnet_jax.bins import Decoder, class_weights
from capsnet_jax.generator import Architecture, UCapsNet
from capsnet_jax.lab import join, lightness
from capsnet_jax.layers import resize
from retint.arrays import Shape
from retint.color import Mix
from retint.methods import Config, Keys, Request, Weights


@partial(jax.jit, static_argnames=("architecture", "decoder", "rebalance", "mix"))
def colourise(
    weights: Weights,
    grey: Float[Array, "n size size"],
    architecture: Architecture,
    decoder: Decoder,
    rebalance: float,
    mix: Mix,
) -> Float[Array, "n size size 3"]:
    """The paper's colourisation: decode to a and b, enlarge them, and join them to the grey."""
    variables = {name: weights[name] for name in ("params", "batch_stats")}
    outputs = jnp.asarray(UCapsNet(architecture).apply(variables, lightness(grey)))
    if architecture.head == "q":
        outputs = decoder(outputs, class_weights(weights["prior"], rebalance))
    return join(grey, resize(outputs, architecture.size), mix)


class CapsulePredictor:
    features: frozenset[str] = frozenset()

    def __init__(self, config: Config, weights: Weights) -> None:
        self.architecture = Architecture.from_config(config)
        self.decoder = Decoder(**config["decode"])
        self.rebalance = config["loss"]["rebalance"]
        self.weights = jax.device_put({k: weights[k] for k in ("params", "batch_stats", "prior")})

    def input_shape(self, photo: Shape, fine: bool) -> Shape:
        return self.architecture.size, self.architecture.size

    def predict(
        self, grey: Float[np.ndarray, "h w"], keys: Keys, request: Request
    ) -> Float[Array, "n h w 3"]:
        picture = colourise(
            self.weights, grey[None], self.architecture, self.decoder, self.rebalance, request.mix
        )
        return jnp.repeat(picture, len(keys), axis=0)
