"""Time two ways of doing one job in turn, each in a process of its own."""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

Work = Callable[[], object]
"""It returns when the device has finished."""

Setup = Callable[[], Work]

RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_work: Work


@dataclass(frozen=True)
class Race:
    name: str
    ours: Setup
    peer: Setup | None = None
    gflop: float = 0.0
    """Of the work as written, however few operations it is done in."""
    repeats: int = 5
    peer_runs: int = 1
    """The peer's whole job is its work done this many times."""


class Timing(NamedTuple):
    seconds: float
    peak_gb: float


def _prepare(setup: Setup) -> None:
    global _work
    _work = setup()
    _work()


def _run() -> Timing:
    start = time.perf_counter()
    _work()
    seconds = time.perf_counter() - start
    whom = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return Timing(seconds, max(resource.getrusage(w).ru_maxrss for w in whom) * RSS_UNIT / 1e9)


def in_turn(setups: Sequence[Setup], repeats: int) -> list[Timing]:
    """Median time and peak host memory after a warm-up. Taking turns shares out any drift."""
    # A spawned process would start with this one's peak memory.
    context = multiprocessing.get_context("forkserver")
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in setups]
        for ready in [pool.submit(_prepare, s) for pool, s in zip(pools, setups, strict=True)]:
            ready.result()
        rounds: list[list[Timing]] = []
        for _ in range(repeats):
            rounds.append([])
            for pool in pools:
                time.sleep(0.05)  # The other side's threads spin for a while after their work.
                rounds[-1].append(pool.submit(_run).result())
    return [
        Timing(statistics.median(run.seconds for run in runs), runs[-1].peak_gb)
        for runs in zip(*rounds, strict=True)
    ]
