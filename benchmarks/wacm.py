"""The paper's WACM (width 128, 128² images) beside the same network in PyTorch float32."""

import jax
import numpy as np
import torch
from flax.traverse_util import flatten_dict

from benchmarks.timing import matmul_gflops, medians_in_turn
from benchmarks.torch_wacm import TorchScore
from retint import Colorizer
from retint.model_folder import Model
from retint.training.config import load_config
from wacm_jax.trainer import ScoreTrainer

BATCH = 8
GFLOP_PER_CALL = 79.4


def main() -> None:
    config = load_config("wacm_church")
    trainer = ScoreTrainer(config)
    state = jax.jit(trainer.init)(jax.random.key(0), None)
    weights = jax.device_get(state.params)
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    torch.backends.cudnn.allow_tf32 = False
    tensors = {
        name: torch.tensor(w.transpose(3, 2, 0, 1) if w.ndim == 4 else w, device=device)
        .contiguous()
        .requires_grad_()
        for name, w in flatten_dict(weights, sep=".").items()
    }
    random = np.random.default_rng(0)
    x = random.random((BATCH, *trainer.model.tensor_shape), np.float32)
    levels = np.arange(BATCH)
    torch_x = torch.tensor(x, device=device).permute(0, 3, 1, 2).contiguous()
    torch_levels = torch.tensor(levels, device=device)
    print(f"{jax.devices()[0].device_kind}: float32 matmul at {matmul_gflops():.0f} GFLOP/s")
    print(f"{'':24}{'ours, s':>10}{'PyTorch, s':>12}{'ratio':>8}{'our GFLOP/s':>13}")

    def report(work: str, ours: float, theirs: float, calls: int) -> None:
        rate = calls * GFLOP_PER_CALL / ours
        print(f"{work:24}{ours:10.4f}{theirs:12.4f}{theirs / ours:8.2f}{rate:13.0f}", flush=True)

    score, params = jax.jit(trainer.model.score), jax.device_put(weights)

    def time_calls(n: int) -> list[float]:
        def theirs() -> float:
            with torch.no_grad():
                return TorchScore(tensors, torch_levels[:n])(torch_x[:n]).sum().item()

        return medians_in_turn(
            [lambda: score(params, x[:n], levels[:n]), theirs], 9 if n == 1 else 3
        )

    report("one call, batch 1", *time_calls(1), 1)  # type: ignore[call-arg]
    report(f"one call, batch {BATCH}", *time_calls(BATCH), BATCH)  # type: ignore[call-arg]

    step = jax.jit(trainer.step, donate_argnums=0)
    pictures = random.integers(0, 256, (BATCH, 128, 128, 3), np.uint8)
    keys = jax.random.split(jax.random.key(0), BATCH)
    adam = torch.optim.Adam(tensors.values())
    sigma = torch.tensor(trainer.model.sigmas[levels], device=device).float().view(-1, 1, 1, 1)

    def our_step() -> object:
        nonlocal state
        with jax.default_matmul_precision("highest"):
            state, _ = step(state, None, pictures, keys)
        return state

    def their_step() -> float:
        noise = torch.randn_like(torch_x)
        error = sigma * TorchScore(tensors, torch_levels)(torch_x + sigma * noise) + noise
        loss = error.square().sum() / 2 / BATCH
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.item()

    ours, theirs = medians_in_turn([our_step, their_step], 3)
    report(f"training step of {BATCH}", ours, theirs, 3 * BATCH)

    colorizer = Colorizer(Model(config, weights, {}))
    photo = pictures[0, ..., 0]
    (ours,) = medians_in_turn([lambda: colorizer.colorize(photo)], 3)
    report("whole colourisation", ours, 1000 * time_calls(1)[1], 24)


if __name__ == "__main__":
    main()
