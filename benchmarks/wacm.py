"""The paper's WACM (width 128, 128² images) beside the same network in PyTorch float32."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Race, Work

BATCH = 8
GFLOP_PER_CALL = 79.4


def random_model() -> Any:
    """Times do not depend on the weights' values, so none is trained or even initialised."""
    import jax

    from retint.model_folder import Model
    from retint.training.config import load_config
    from wacm_jax.trainer import ScoreTrainer

    config, random = load_config("wacm_church"), np.random.default_rng(0)
    shapes = jax.eval_shape(ScoreTrainer(config).init, jax.random.key(0), None).params
    weights = jax.tree.map(lambda leaf: (random.random(leaf.shape, "f") - 0.5) / 24, shapes)
    return Model(config, weights, {})


def inputs(batch: int) -> tuple[np.ndarray, np.ndarray]:
    return np.random.default_rng(0).random((batch, 64, 64, 12), np.float32), np.arange(batch)


def our_call(batch: int) -> Work:
    import jax

    from wacm_jax.score import ScoreModel

    model = random_model()
    score = jax.jit(ScoreModel.from_config(model.config).score)
    arguments = jax.device_put((model.weights, *inputs(batch)))
    return lambda: score(*arguments).block_until_ready()


def our_colourisation() -> Work:
    from retint import Colorizer

    return partial(Colorizer(random_model()).colorize, inputs(1)[0][0, ..., 0].repeat(2, 0))


def our_step(name: str, weights: Any = None, adjust: Callable[[Any], Any] = lambda x: x) -> Work:
    import jax

    from retint.methods import make_trainer
    from retint.training.config import load_config

    config = load_config(name)
    trainer, key, side = make_trainer(config), jax.random.key(0), config["data"]["size"]
    state = adjust(jax.jit(trainer.init)(key, weights))
    batch = jax.random.bits(key, (BATCH, side, side, 3), "uint8"), jax.random.split(key, BATCH)
    step = jax.jit(trainer.step, donate_argnums=0)

    def work() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(step(state, None, *batch))

    return work


def our_training() -> Work:
    return our_step("wacm_church", random_model().weights)


def peer(stored: Path, batch: int, training: bool) -> Work:
    import torch

    from benchmarks.torch_wacm import TorchScore

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.allow_tf32 = False
    arrays = {k: w.transpose(3, 2, 0, 1) if w.ndim == 4 else w for k, w in np.load(stored).items()}
    tensors = {
        name: torch.tensor(w.copy(), device=device, requires_grad=training)
        for name, w in arrays.items()
    }
    x, level = (torch.tensor(array, device=device) for array in inputs(batch))
    x, score = x.permute(0, 3, 1, 2).contiguous(), TorchScore(tensors, level)
    if not training:
        return lambda: score(x).sum().item()
    adam, sigma = torch.optim.Adam(tensors.values()), 0.01 ** (level.view(-1, 1, 1, 1) / 9)

    def step() -> float:
        noise = torch.randn_like(x)
        loss = (sigma * score(x + sigma * noise) + noise).square().sum() / 2 / batch
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.item()

    return step


def races(scratch: Path) -> Iterator[Race]:
    from flax.traverse_util import flatten_dict

    from wacm_jax import schedules
    from wacm_jax.score import ScoreModel

    model = random_model()
    calls = np.size(schedules.fast(ScoreModel.from_config(model.config).sigmas).level)
    np.savez(stored := scratch / "wacm.npz", **flatten_dict(model.weights, sep="."))
    for batch, repeats in ((1, 11), (BATCH, 3)):
        sides = partial(our_call, batch), partial(peer, stored, batch, False)
        yield Race(f"wacm: one call, batch {batch}", *sides, batch * GFLOP_PER_CALL, repeats)
    yield Race(
        f"wacm: training step of {BATCH}",
        our_training,
        partial(peer, stored, BATCH, True),
        3 * BATCH * GFLOP_PER_CALL,
        repeats=3,
    )
    yield Race(
        "wacm: colourisation, beside 1,000 calls",
        our_colourisation,
        partial(peer, stored, 1, False),
        calls * GFLOP_PER_CALL,
        repeats=3,
        peer_runs=1000,
    )
