"""The one sampling loop."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from retint.methods import Keys
from wacm_jax.layers import Level, Maps
from wacm_jax.projections import Projection
from wacm_jax.schedules import Step


def gaussian(keys: Keys, shape: tuple[int, ...], stream: Int[Array, ""] | int) -> Maps:
    """Noise from each chain's own key, so that no chain depends on the others in its batch."""
    return jax.vmap(lambda key: jax.random.normal(jax.random.fold_in(key, stream), shape))(keys)


def anneal(
    score: Callable[[Maps, Level], Maps],
    start: Maps,
    schedule: Step,
    projections: Sequence[Projection],
    keys: Keys,
    keep_all: bool = False,
) -> Float[Array, "*steps n h w c"]:
    """Eq. 16: follow the score, project, add noise. Returns the last estimate, without noise.

    With `keep_all`, it returns every step's. Stream 0 of each key is left for making `start`.
    """
    steps = len(jnp.asarray(schedule.level))
    is_random = isinstance(schedule.noise, Array) or np.any(schedule.noise)

    def draw(stream: Int[Array, ""] | int) -> Maps:
        return gaussian(keys, start.shape[1:], stream) if is_random else jnp.zeros_like(start)

    def advance(
        carry: tuple[Maps, Maps, Maps], row: tuple[Step, Int[Array, ""]]
    ) -> tuple[tuple[Maps, Maps, Maps], Maps | None]:
        (x, last_estimate, last_noise), (step, stream) = carry, row
        estimate = x + step.drift * score(x, jnp.full(len(x), step.level))
        for project in projections:
            estimate = project(estimate, step)
        target = estimate + step.momentum * (estimate - last_estimate)
        noise = jnp.where(step.noise == 0, last_noise, draw(stream))
        x = target + step.keep * (x - target) + step.noise * noise + step.echo * last_noise
        return (x, estimate, noise), estimate if keep_all else None

    rows = schedule, 2 + jnp.arange(steps)
    (_, last, _), estimates = jax.lax.scan(advance, (start, start, draw(1)), rows)
    return last if estimates is None else estimates
