"""What a config's training step costs, found by compiling it. Needs no data and runs no step."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import PyTree

from retint.errors import RetintError
from retint.methods import Config, make_trainer
from retint.training.step import check_batch, make_mesh, make_step, state_shapes


@dataclass(frozen=True)
class Cost:
    parameters: int
    """Of the model that training exports."""
    constants: int
    """Values that the step reads and does not train, such as a frozen encoder's."""
    devices: int
    device_kind: str
    pictures: int
    """This and the rest are for one step on one device."""
    flops: float
    state_bytes: int
    memory_bytes: int

    def as_table(self) -> str:
        rows = {
            "parameters": f"{self.parameters:,}",
            "frozen values": f"{self.constants:,}",
            "devices": f"{self.devices}, with {self.pictures} pictures each",
            "FLOPs per device": f"{self.flops / 1e9:,.3f} G a step",
            "memory per device": f"{self.memory_bytes / 1e9:,.3f} GB, compiled for "
            f"{self.device_kind}; {self.state_bytes / 1e9:,.3f} GB of it is the training state",
        }
        return "\n".join(f"{name:<19}{value}" for name, value in rows.items())


def _count(tree: PyTree) -> int:
    return sum(np.size(leaf) for leaf in jax.tree.leaves(tree))


def dry_run(config: Config, devices: int | None = None) -> Cost:
    """Each device holds the whole state, so one with its share of the batch stands for all."""
    devices = jax.device_count() if devices is None else devices
    if devices < 1:
        raise RetintError(f"--devices must be 1 or more, not {devices}")
    check_batch(config["train"], devices)
    pictures = config["train"]["batch_size"] // devices
    trainer = make_trainer(config)
    state, constants = state_shapes(trainer), trainer.constants()

    def lower(device: jax.Device, accumulate: int) -> jax.stages.Lowered:
        settings = config["train"] | {"batch_size": pictures, "accumulate": accumulate}
        share = {**config, "train": settings}
        step, shapes = make_step(make_trainer(share), share, state, constants, make_mesh([device]))
        return step.lower(*shapes)

    device = jax.local_devices()[0]
    memory = lower(device, config["train"]["accumulate"]).compile().memory_analysis()
    # XLA counts a loop's body once, and does not see into an accelerator's library calls.
    analysis = lower(jax.local_devices(backend="cpu")[0], 1).cost_analysis()
    assert memory is not None and analysis is not None
    return Cost(
        parameters=_count(jax.eval_shape(trainer.weights, state)),
        constants=_count(constants),
        devices=devices,
        device_kind=device.device_kind,
        pictures=pictures,
        flops=analysis["flops"],
        state_bytes=sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state)),
        memory_bytes=memory.argument_size_in_bytes
        + memory.output_size_in_bytes
        - memory.alias_size_in_bytes
        + memory.temp_size_in_bytes,
    )
