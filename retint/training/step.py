"""One training step, jitted over a mesh: the batch is divided and all else is replicated."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AbstractMesh, AxisType, Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Int, PyTree

from retint.errors import RetintError
from retint.methods import Config, Metrics, Pictures, Trainer

AXIS = "data"


class Clock(NamedTuple):
    """Kept on the devices, so that the host need not exchange anything with them at each step."""

    done: Int[Array | np.ndarray, ""]
    diverged_at: Int[Array | np.ndarray, ""]
    """The first step whose loss was not finite, or 0."""


def clock_at(done: int) -> Clock:
    return Clock(np.array(done, np.int32), np.array(0, np.int32))


def make_mesh(devices: Sequence[jax.Device]) -> Mesh:
    return Mesh(np.array(devices), (AXIS,), axis_types=(AxisType.Auto,))


def replicated(mesh: Mesh | AbstractMesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def divided(mesh: Mesh | AbstractMesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(AXIS))


def replicate(tree: PyTree, mesh: Mesh) -> PyTree:
    """Put arrays that every host has on all devices."""
    arrays = jax.tree.map(np.asarray, tree)
    return jax.make_array_from_process_local_data(replicated(mesh), arrays)


def check_batch(settings: Config, devices: int) -> None:
    batch, parts = settings["batch_size"], settings["accumulate"]
    if remainder := batch % (devices * parts):
        raise RetintError(
            f"train.batch_size is {batch} and must divide by {devices * parts} "
            f"(devices {devices} × train.accumulate {parts}): "
            f"try --config.train.batch_size={batch - remainder + devices * parts}"
        )


def state_shapes(trainer: Trainer) -> PyTree:
    return jax.eval_shape(lambda: trainer.init(jax.random.key(0), None))


def make_step(
    trainer: Trainer, config: Config, state: PyTree, constants: PyTree, mesh: Mesh | AbstractMesh
) -> tuple[jax.stages.Wrapped, tuple[PyTree, ...]]:
    """`step(state, clock, constants, pictures)` and the shapes of those arguments.

    Of `state` and `constants`, only the shapes matter here.
    """

    def step(
        state: PyTree, clock: Clock, constants: PyTree, pictures: Pictures
    ) -> tuple[PyTree, Clock, Metrics]:
        number = clock.done + 1
        key = jax.random.fold_in(jax.random.key(config["seed"]), number)
        keys = jax.lax.with_sharding_constraint(jax.random.split(key, len(pictures)), divided(mesh))
        state, metrics = trainer.step(state, constants, pictures, keys)
        is_first_bad = (clock.diverged_at == 0) & ~jnp.isfinite(metrics["loss"])
        return state, Clock(number, jnp.where(is_first_bad, number, clock.diverged_at)), metrics

    size = config["data"]["size"]
    pictures = jax.ShapeDtypeStruct((config["train"]["batch_size"], size, size, 3), np.uint8)
    shapes = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct(np.shape(leaf), jnp.result_type(leaf)),
        (state, clock_at(0), constants, pictures),
    )
    whole = replicated(mesh)
    shardings = (whole, whole, whole, divided(mesh))
    return jax.jit(step, in_shardings=shardings, out_shardings=whole, donate_argnums=0), shapes
