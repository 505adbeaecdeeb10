"""The training loop that every method shares. All hosts run it; the first also keeps the files."""

import hashlib
import json
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh
from jaxtyping import PyTree

from retint.errors import RetintError
from retint.methods import Config, Trainer, Weights, make_trainer
from retint.model_folder import load_model
from retint.training import hosts
from retint.training.checkpoints import Progress
from retint.training.data import Dataset
from retint.training.keeper import Keeper, diverged
from retint.training.logs import say
from retint.training.pace import Pace
from retint.training.step import (
    check_batch,
    clock_at,
    divided,
    make_mesh,
    make_step,
    replicate,
    replicated,
    state_shapes,
)
from retint.training.stopping import Stop, deferring_signals
from retint.training.workdir import HOST_KEYS, settings_but


class Outcome(NamedTuple):
    step: int
    signal: int | None
    """What stopped the run, if it has steps left."""


def train(config: Config, workdir: Path) -> Outcome:
    """Start or continue an experiment, until `train.steps` or a signal to stop."""
    with ExitStack() as stack:
        with hosts.failing_together():
            dataset = Dataset(config)
            trainer = make_trainer(config)
            check_batch(config["train"], jax.device_count())
        _check_hosts_agree(config, dataset)
        with hosts.failing_together():
            # A set with no usable photo is refused before anything is compiled or written.
            dataset.batch(0, slice(1))
            keeper = Keeper(workdir, config, trainer, dataset, stack) if hosts.is_first() else None
        try:
            return _run(config, trainer, dataset, keeper)
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise RetintError(
                "the device ran out of memory: raise train.accumulate or set train.remat=True; "
                "--dry-run shows what a step needs"
            ) from error


def _check_hosts_agree(config: Config, dataset: Dataset) -> None:
    experiment = json.dumps([settings_but(config, HOST_KEYS), dataset.source.fingerprint])
    digests = hosts.gather_text(hashlib.sha256(experiment.encode()).hexdigest())
    for host, digest in enumerate(digests):
        if digest != digests[0]:
            raise RetintError(f"host {host} has another config or other photos than host 0")


def _starting_weights(config: Config) -> Weights | None:
    if not (name := config["train"]["init_from"]):
        return None
    model = load_model(name)
    if (method := model.config["method"]) != config["method"]:
        raise RetintError(f"train.init_from is a {method} model, not a {config['method']} one")
    return model.weights


def _first_state(
    config: Config, trainer: Trainer, keeper: Keeper | None, done: int, mesh: Mesh
) -> PyTree:
    if not done:
        with hosts.failing_together():
            start = _starting_weights(config)
        init = jax.jit(trainer.init, out_shardings=replicated(mesh))
        return init(jax.random.key(config["seed"]), start)
    if keeper:
        state, keeper.restored = keeper.restored, None
    else:
        state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), state_shapes(trainer))
    return replicate(multihost_utils.broadcast_one_to_all(state), mesh)


def _run(config: Config, trainer: Trainer, dataset: Dataset, keeper: Keeper | None) -> Outcome:
    settings, steps = config["train"], config["train"]["steps"]
    progress = keeper.progress if keeper else Progress()
    done = saved = progress.step = int(hosts.gather(np.array([progress.step]))[0, 0])
    with hosts.failing_together():
        if keeper and done:
            keeper.publish(keeper.restored, progress, Stop())
    if done == steps:
        return Outcome(done, None)

    devices = f"{jax.device_count()} × {jax.local_devices()[0].device_kind}"
    progress.devices = list(dict.fromkeys([*progress.devices, devices]))
    mesh = make_mesh(jax.devices())
    state = _first_state(config, trainer, keeper, done, mesh)
    if keeper:
        say(f"steps {done + 1} to {steps}, on {devices}, with {len(dataset.training)} photos")
    with hosts.failing_together():
        constants = trainer.constants()
    constants, clock = replicate((constants, clock_at(done)), mesh)

    with dataset.on_devices(done, steps, divided(mesh)) as batches:
        # Compiled before signals are deferred: until then there is nothing to save.
        jitted, shapes = make_step(trainer, config, state, constants, mesh)
        step = jitted.lower(*shapes).compile()
        pace = Pace(progress, settings["batch_size"], steps)
        with deferring_signals() as stop:
            for number in range(done + 1, steps + 1):
                state, clock, metrics = step(state, clock, constants, pace.take(batches).pictures)
                pace.dispatched(clock.done)
                if keeper:
                    keeper.logs.bar.update()
                is_last = stop.is_due() or number == steps
                is_saved = is_last or number % settings["checkpoint_every"] == 0
                if is_saved or number % settings["log_every"] == 0:
                    diverged_at, metrics = jax.device_get((clock.diverged_at, metrics))
                    if diverged_at:
                        raise diverged(f"the loss is not finite at step {diverged_at}", saved)
                    row = {name: float(value) for name, value in metrics.items()} | pace.figures()
                    if keeper:
                        keeper.logs.training(number, row)
                if is_saved:
                    with hosts.failing_together():
                        if keeper:
                            keeper.save(state, progress, stop)
                    saved = number
                    pace.skip_pause()
                # Several hosts can stop only at the step they agree on.
                if is_last or (is_saved and stop.signal and jax.process_count() == 1):
                    break
    return Outcome(saved, stop.signal if saved < steps else None)
