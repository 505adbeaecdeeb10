"""Time UCapsNet's inference and training step, against the device's matmul rate.

python -m benchmarks.ucapsnet [--config ucapsnet_q_gan] [--batch 8]

Operations are XLA's count for the program as written, before it is optimised.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.timing import matmul_gflops, median_seconds
from capsnet_jax.predictor import CapsulePredictor, colourise
from capsnet_jax.trainer import CapsuleTrainer
from retint.color import LUMA
from retint.training.config import load_config

# Well into a run, and just after one of the steps that also measure batch statistics.
_STEPS_DONE = 8000


def gflop(function: Callable[..., Any], *arguments: Any) -> float:
    costs: Any = jax.jit(function).lower(*arguments).cost_analysis()
    return costs["flops"] / 1e9


def main(name: str, batch: int, repeats: int) -> None:
    config = load_config(name)
    trainer, key = CapsuleTrainer(config), jax.random.key(0)
    state = jax.jit(trainer.init)(key, None)
    state = state._replace(generator=state.generator._replace(updates=jnp.int32(_STEPS_DONE)))
    side, size = config["data"]["size"], trainer.architecture.size
    pictures = jax.random.bits(key, (batch, side, side, 3), jnp.uint8)
    keys, grey = jax.random.split(key, batch), jax.random.uniform(key, (1, size, size))

    predictor = CapsulePredictor(config, trainer.weights(state))
    infer = partial(
        colourise,
        architecture=predictor.architecture,
        decoder=predictor.decoder,
        rebalance=predictor.rebalance,
        mix=LUMA,
    )
    step, gradient = jax.jit(trainer.step), jax.value_and_grad(trainer.loss, has_aux=True)
    rows = {
        "inference, 1 picture": (
            median_seconds(lambda: infer(predictor.weights, grey), repeats),
            gflop(infer, predictor.weights, grey),
        ),
        f"training step, {batch} pictures": (
            median_seconds(lambda: step(state, None, pictures, keys), repeats),
            gflop(gradient, state.params, state.prior, pictures, keys),
        ),
    }

    ceiling = matmul_gflops()
    count = sum(leaf.size for leaf in jax.tree.leaves(state.generator.params))
    print(f"{name}: {count:,} parameters at {size}², float32, on {jax.devices()[0].device_kind}")
    print(f"matmul rate: {ceiling:.0f} GFLOP/s\n")
    print("| Work | Seconds | GFLOP | GFLOP/s | Share of the matmul rate |\n|---|---|---|---|---|")
    for label, (seconds, work) in rows.items():
        rate = work / seconds
        print(f"| {label} | {seconds:.3f} | {work:.1f} | {rate:.0f} | {rate / ceiling:.0%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="ucapsnet_q_gan")
    parser.add_argument("--batch", type=int, default=8, help="pictures in the training step")
    parser.add_argument("--repeats", type=int, default=5)
    flags = parser.parse_args()
    main(flags.config, flags.batch, flags.repeats)
