"""Clocks that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Sequence

import jax

Work = Callable[[], object]


def medians_in_turn(works: Sequence[Work], repeats: int = 5) -> list[float]:
    """Median seconds of each, after a warm-up. They alternate, so drift hits all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats + 1):
        for work, record in zip(works, times, strict=True):
            start = time.perf_counter()
            jax.block_until_ready(work())
            record.append(time.perf_counter() - start)
    return [statistics.median(record[1:]) for record in times]


def median_seconds(work: Work, repeats: int = 5) -> float:
    return medians_in_turn([work], repeats)[0]


def matmul_gflops() -> float:
    """The device's rate on a large float32 matrix product: the ceiling for everything else."""
    side = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side))
    product = jax.jit(lambda a: jax.numpy.matmul(a, a, precision="highest"))
    return 2 * side**3 / median_seconds(lambda: product(matrix), 9) / 1e9
