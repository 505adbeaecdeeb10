"""The training loop: one jitted step over a mesh, with logs, checkpoints and resume."""

import json
import math
import signal
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Int, PyTree
from tensorboardX import SummaryWriter
from tqdm import tqdm

from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.evaluation import evaluate, grey_input
from retint.methods import Config, Metrics, Pictures, Trainer, make_trainer
from retint.model_folder import Model, load_model, save_model
from retint.training.data import Dataset


def make_step(trainer: Trainer, seed: int, mesh: Mesh) -> Callable[..., tuple[PyTree, Metrics]]:
    def step(
        state: PyTree, constants: PyTree, pictures: Pictures, number: Int[Array, ""]
    ) -> tuple[PyTree, Metrics]:
        key = jax.random.fold_in(jax.random.key(seed), number)
        return trainer.step(state, constants, pictures, jax.random.split(key, len(pictures)))

    whole, divided = (
        NamedSharding(mesh, PartitionSpec()),
        NamedSharding(mesh, PartitionSpec("data")),
    )
    return jax.jit(
        step, in_shardings=(whole, whole, divided, whole), out_shardings=whole, donate_argnums=0
    )


def train(config: Config, workdir: Path) -> None:
    settings = config["train"]
    dataset = Dataset(config)
    trainer = make_trainer(config)
    mesh = Mesh(np.array(jax.devices()), ("data",))
    whole = NamedSharding(mesh, PartitionSpec())
    constants = jax.device_put(trainer.constants(dataset.batches(0, settings["steps"])), whole)
    start = load_model(settings["init_from"]).weights if settings["init_from"] else None
    state = jax.jit(trainer.init, out_shardings=whole)(jax.random.key(config["seed"]), start)
    step = make_step(trainer, config["seed"], mesh)

    options = ocp.CheckpointManagerOptions(max_to_keep=2)
    stopping = []
    signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
    with (
        ocp.CheckpointManager((workdir / "checkpoints").resolve(), options=options) as manager,
        SummaryWriter(str(workdir / "tensorboard")) as board,
        (workdir / "metrics.jsonl").open("a", buffering=1) as rows,
    ):
        done = manager.latest_step() or 0
        if done:
            state = manager.restore(done, args=ocp.args.StandardRestore(state))
        began = time.monotonic()

        def log(number: int, values: dict[str, float]) -> None:
            seconds = round(time.monotonic() - began, 1)
            rows.write(json.dumps({"step": number, **values, "seconds": seconds}) + "\n")
            for name, value in values.items():
                board.add_scalar(name, value, number)

        batches = tqdm(dataset.batches(done, settings["steps"]), initial=done, disable=None)
        for number, pictures in enumerate(batches, done + 1):
            state, metrics = step(state, constants, pictures, number)
            last = number == settings["steps"] or bool(stopping)
            if last or number % settings["log_every"] == 0:
                if not math.isfinite(metrics["loss"]):
                    raise RetintError(f"the loss is not finite at step {number}")
                log(number, {name: float(value) for name, value in metrics.items()})
            if last or number % settings["checkpoint_every"] == 0:
                manager.save(number, args=ocp.args.StandardSave(state))
                training = {
                    "steps": number,
                    "photos": len(dataset.training),
                    "device": jax.devices()[0].device_kind,
                }
                model = Model(config, jax.device_get(trainer.weights(state)), training)
                save_model(workdir / "model", model, settings["export_dtype"])
                photos = dataset.validation_pictures()
                if photos and settings["validate"]:
                    colorizer = Colorizer(model)
                    report = evaluate(colorizer, photos, None, Options())
                    log(number, {f"validation/{k}": v for k, v in report.model.items()})
                    shown = [colorizer.colorize(grey_input(p, Options())) for p in photos[:8]]
                    sheet = np.vstack([np.hstack(shown), np.hstack(photos[:8])])
                    board.add_image("colourised_above_truth", sheet, number, dataformats="HWC")
            if last:
                break
