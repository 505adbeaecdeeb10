"""What retint needs from a colourisation method, and where each method lives."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from jaxtyping import Array, Float, Key, PyTree, UInt8

from retint.arrays import Shape
from retint.color import LUMA, Mix
from retint.errors import RetintError

Config = Mapping[str, Any]
"""A resolved experiment, as nested plain dictionaries."""

Weights = Mapping[str, Any]
"""Nested dictionaries of arrays."""

Metrics = dict[str, Float[Array, ""]]
Pictures = UInt8[Array, "n size size 3"]
Keys = Key[Array, " n"]

# name: (the predictor's class, the trainer's class), imported only when asked for.
_METHODS = {
    "wacm": ("wacm_jax.predictor:ScorePredictor", "wacm_jax.trainer:ScoreTrainer"),
    "wacm_photo": (
        "wacm_jax.photo.predictor:PhotoPredictor",
        "wacm_jax.photo.trainer:PhotoTrainer",
    ),
    "ucapsnet": ("capsnet_jax.predictor:CapsulePredictor", "capsnet_jax.trainer:CapsuleTrainer"),
}


@dataclass(frozen=True)
class Request:
    """What is asked of a predictor. Options outside its `features` stay at their defaults."""

    mix: Mix = LUMA
    alternatives: bool = False
    """Varied samples are wanted, not the one best result."""
    sampler: str = "fast"
    hints: Float[np.ndarray, "h w 3"] | None = None
    """Chroma times coverage, then coverage, at the input's shape."""
    reference: Float[np.ndarray, "y x 3"] | None = None


class Predictor(Protocol):
    """Chooses colours at a small working size. Made as `Predictor(config, weights)`."""

    features: frozenset[str]
    """Which of "samples", "langevin", "hints", "reference" and "fine" it can use."""

    def input_shape(self, photo: Shape, fine: bool) -> Shape:
        """The size at which it wants to see a photo of this size."""

    def predict(
        self, grey: Float[np.ndarray, "h w"], keys: Keys, request: Request
    ) -> Float[Array, "n y x 3"]:
        """One RGB picture in 0..1 for each key."""


class Trainer(Protocol):
    """The method's part of training, as pure functions. Made as `Trainer(config)`."""

    def constants(self) -> PyTree:
        """Arrays that every step needs and no step changes. They are not checkpointed."""

    def init(self, key: Key[Array, ""], start: Weights | None) -> PyTree:
        """The state at step 0, from another model's weights if `start` has them."""

    def step(
        self, state: PyTree, constants: PyTree, pictures: Pictures, keys: Keys
    ) -> tuple[PyTree, Metrics]:
        """One update, with a key for each picture. The metrics include "loss"."""

    def weights(self, state: PyTree) -> Weights:
        """What the model folder keeps and the predictor gets."""


def _lookup(method: str, role: int) -> Any:
    if method not in _METHODS:
        raise RetintError(f"unknown method {method!r}; the methods are {', '.join(_METHODS)}")
    module, name = _METHODS[method][role].split(":")
    return getattr(importlib.import_module(module), name)


def make_predictor(config: Config, weights: Weights) -> Predictor:
    return _lookup(config["method"], 0)(config, weights)


def make_trainer(config: Config) -> Trainer:
    return _lookup(config["method"], 1)(config)
