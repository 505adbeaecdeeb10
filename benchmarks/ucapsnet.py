"""The paper's UCapsNet with its GAN. It has no peer but the device's matmul rate."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Race, Work
from benchmarks.wacm import BATCH, our_step

CONFIG = "ucapsnet_q_gan"
# Well into a run, and just after one of the steps that also measure batch statistics.
_STEPS_DONE = 8000


def inference() -> Work:
    import jax

    from retint import Colorizer
    from retint.methods import make_trainer
    from retint.model_folder import Model
    from retint.training.config import load_config

    trainer = make_trainer(config := load_config(CONFIG))
    weights = trainer.weights(jax.jit(trainer.init)(jax.random.key(0), None))
    grey = np.random.default_rng(0).random((224, 224), np.float32)
    return partial(Colorizer(Model(config, weights, {})).colorize, grey, raw=True)


def _settled(state: Any) -> Any:
    return state._replace(generator=state.generator._replace(updates=np.int32(_STEPS_DONE)))


def _gflop() -> list[float]:
    """XLA's count for inference and for the gradient, with plain convolutions."""
    import jax

    from capsnet_jax.generator import UCapsNet
    from capsnet_jax.trainer import CapsuleTrainer
    from retint.training.config import load_config

    trainer, key = CapsuleTrainer(load_config(CONFIG)), jax.random.key(0)
    state = jax.eval_shape(trainer.init, key, None)
    variables = {"params": state.generator.params, "batch_stats": state.batch_stats}
    batch = np.zeros((BATCH, 256, 256, 3), np.uint8), jax.random.split(key, BATCH)
    with jax.default_matmul_precision("highest"):
        programs: list[Any] = [
            jax.jit(UCapsNet(trainer.architecture).apply).lower(variables, np.zeros((1, 224, 224))),
            jax.jit(jax.grad(trainer.loss, has_aux=True)).lower(state.params, state.prior, *batch),
        ]
    return [program.cost_analysis()["flops"] / 1e9 for program in programs]


def races(scratch: Path) -> Iterator[Race]:
    forward, step = _gflop()
    yield Race("ucapsnet: inference", inference, gflop=forward, repeats=9)
    training = partial(our_step, CONFIG, adjust=_settled)
    yield Race(f"ucapsnet: training step of {BATCH}", training, gflop=step, repeats=3)
