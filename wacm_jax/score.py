"""A trained score model: its network, noise levels and coefficient space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.errors import RetintError
from retint.methods import Config, Weights
from retint.model_folder import Model, load_model
from wacm_jax import haar
from wacm_jax.layers import Level, Maps
from wacm_jax.refinenet import DividedNet, RefineNet

Score = Callable[[Maps, Level], Maps]
"""The gradient of the log density of noisy data, at a noise level given by its index."""

SHIPPED_MODEL = "wacm-small"
SCALINGS = ("none", "unit")
INTENSITY = "none"
"""In place of a wavelet's name: the prior is learned on the pixels themselves."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class ScoreModel:
    """Everything about a model but its weights. It is hashable, so `jax.jit` can key on it."""

    size: int
    width: int
    levels: int
    sigma_max: float
    sigma_min: float
    scaling: str
    wavelet: str = "haar"
    divided: bool = False

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(size=config["data"]["size"], **config["model"])

    def __post_init__(self) -> None:
        if self.size < 8 or self.size % 4:
            raise RetintError(f"WACM's image size must be 8 or more and divide by 4: {self.size}")
        if self.scaling not in SCALINGS:
            raise RetintError(f"scaling must be {' or '.join(SCALINGS)}, not {self.scaling!r}")
        if self.width < 2 or self.levels < 2 or not 0 < self.sigma_min < self.sigma_max:
            raise RetintError("WACM needs width ≥ 2, levels ≥ 2 and 0 < sigma_min < sigma_max")
        if self.wavelet not in (INTENSITY, *haar.WAVELETS):
            raise RetintError(f"wavelet must be haar, dbN, symN, coifN or none: {self.wavelet!r}")
        if self.wavelet == INTENSITY and (self.divided or self.scaling != "none"):
            raise RetintError("without a wavelet there are no sub-bands to divide or to scale")

    @property
    def sigmas(self) -> Float[np.ndarray, " levels"]:
        return np.geomspace(self.sigma_max, self.sigma_min, self.levels)

    @property
    def tensor_shape(self) -> tuple[int, int, int]:
        if self.wavelet == INTENSITY:
            return self.size, self.size, 3
        return self.size // 2, self.size // 2, 3 * haar.BANDS

    def network(self, dtype: str = "float32", remat: bool = False) -> RefineNet | DividedNet:
        whole = RefineNet(self.width, self.levels, dtype, remat)
        return DividedNet(whole, whole.clone()) if self.divided else whole

    def score(self, weights: Weights, coefficients: Maps, level: Level) -> Maps:
        return jnp.asarray(self.network().apply({"params": weights}, coefficients, level))

    def bind(self, weights: Weights) -> Score:
        """The score as a pytree, so that `jax.jit` takes it without compiling the weights in."""
        return jax.tree_util.Partial(ScoreModel.score, self, weights)

    def encode(self, pictures: Float[Array, "n size size c"]) -> Float[Array, "n h w bands"]:
        """The tensor that the network sees. Both scalings commute with taking grey."""
        if self.wavelet == INTENSITY:
            return pictures
        tensor = haar.transform(pictures, self.wavelet)
        if self.scaling == "unit":
            return (tensor + np.tile(haar.IS_DETAIL, pictures.shape[-1])) / 2
        return tensor

    def decode(self, tensor: Float[Array, "*n h w bands"]) -> Float[Array, "*n size size 3"]:
        if self.wavelet == INTENSITY:
            return tensor
        if self.scaling == "unit":
            tensor = 2 * tensor - np.tile(haar.IS_DETAIL, 3)
        return haar.inverse(tensor, self.wavelet)


def load_wacm(name: str | Path) -> Model:
    model = load_model(name)
    if model.config["method"] != "wacm":
        raise RetintError(f"{name} is not an unconditional WACM model; {SHIPPED_MODEL} is one")
    return model


def load_score(name: str | Path) -> Score:
    """A model's `score(coefficients, level)`, in full float32 on every device.

    `coefficients` is N×H×W×12, in the order R, G, B, each A, H, V, D; H and W are even.
    `level` is N indices, with 0 for the strongest noise.
    """
    model = load_wacm(name)
    network = ScoreModel.from_config(model.config)

    @jax.jit
    def score(weights: Weights, coefficients: Maps, level: Level) -> Maps:
        with jax.default_matmul_precision("highest"):
            return network.score(weights, coefficients, level)

    return partial(score, jax.device_put(model.weights))
