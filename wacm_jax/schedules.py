"""Samplers as tables. Each row holds the coefficients of one pass through `sampling.anneal`."""

import math
from dataclasses import astuple, dataclass, field
from typing import NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Array, Float

from retint.errors import RetintError
from retint.methods import Config

Column = Float[Array | np.ndarray, "*steps"] | float
Sigmas = Float[np.ndarray, " levels"]

MIXING_STEPS = (7, 3, 3, 2)
"""At the first levels."""
_MOST_STEPS = 10_000


class Step(NamedTuple):
    """One row, or with arrays for its fields, a whole schedule."""

    level: Array | np.ndarray | int
    drift: Column
    """How far to move along the score. At σ² this denoises completely."""
    noise: Column = 0.0
    echo: Column = 0.0
    """How much of the last noise that a step added to add again."""
    keep: Column = 0.0
    """The share of the removed noise to put back."""
    momentum: Column = 0.0
    """How far to extrapolate from the previous estimate through this one."""
    data_gain: Column = 1.0
    structure_gain: Column = 0.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Langevin:
    """A config's `langevin` section. The defaults made the paper's results."""

    steps_per_level: int = field(default=100, metadata={"static": True})
    step_size: float = 1.5574e-5
    data_gain: float = 0.15574
    structure_gain: float = 1.0

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """Checked here and not on every construction, since JAX also builds it from tracers."""
        settings = cls(**config["langevin"])
        steps, *amounts = astuple(settings)
        if type(steps) is not int or not 1 <= steps <= _MOST_STEPS:
            raise RetintError(f"langevin.steps_per_level must be whole, from 1 to {_MOST_STEPS:,}")
        if not all(0 <= amount < math.inf for amount in amounts):
            raise RetintError("langevin.step_size and the gains must be 0 or more, and finite")
        return settings


def table(rows: list[Step]) -> Step:
    return jax.tree.map(lambda *column: np.array(column), *rows)


def langevin(sigmas: Sigmas, settings: Langevin) -> Step:
    """Algorithm 1: many small steps at each level, then structure consistency."""
    level, step = np.indices((len(sigmas), settings.steps_per_level)).reshape(2, -1)
    drift = settings.step_size * (sigmas[level] / sigmas[-1]) ** 2
    none = np.zeros(len(level))
    structure_gain = settings.structure_gain * (step == settings.steps_per_level - 1)
    noise, data_gain = (2 * drift) ** 0.5, settings.data_gain + none
    return Step(level, drift, noise, none, none, none, data_gain, structure_gain)


def descent(sigmas: Sigmas) -> list[Step]:
    """One step a level along the probability flow: DPM-Solver++(2M), for geometric levels."""
    keep = sigmas[1] / sigmas[0]
    return [
        Step(level, sigma**2, keep=keep, momentum=0.5 if level else 0.0)
        for level, sigma in enumerate(sigmas)
    ]


def fast(sigmas: Sigmas) -> Step:
    """Descend, with a few long Langevin steps at each of the top levels.

    A photo's overall colour spreads far wider than σ₁, so a descent from plain noise stays grey.
    The steps at the next levels mend the blotches that a trained score leaves at the first. Plain
    Langevin would double the noise's variance with steps of σ²; averaging consecutive noises
    (Leimkuhler and Matthews 2013) leaves a Gaussian's distribution exact. That needs the echoed
    noise to be in the picture already, so it is carried over each descent.
    """
    rows = []
    for level, down in enumerate(descent(sigmas)):
        if level < len(MIXING_STEPS):
            half = sigmas[level] / np.sqrt(2)
            rows += [Step(level, down.drift, half, half)] * MIXING_STEPS[level]
            # The last estimate is no longer on this one's path.
            down = down._replace(momentum=0.0)
        rows.append(down._replace(structure_gain=1.0))
    return table(rows)
