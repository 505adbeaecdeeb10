"""Independent pieces of work, such as photos, spread over this machine's devices."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import jax

Worker = TypeVar("Worker")
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Station(Generic[Worker]):
    """A device, and something that holds its weights there."""

    device: jax.Device
    worker: Worker
    turn: threading.Lock = field(default_factory=threading.Lock)


def open_stations(
    make: Callable[[], Worker], most: int | None = None, first: Worker | None = None
) -> list[Station[Worker]]:
    """One for each local device. `first` is a worker that the first device already has."""
    stations: list[Station[Worker]] = []
    for device in jax.local_devices()[:most]:
        with jax.default_device(device):
            stations.append(Station(device, make() if stations or first is None else first))
    return stations


def spread(
    work: Callable[[Worker, Item], Result],
    items: Iterable[Item],
    stations: Sequence[Station[Worker]],
) -> Iterator[Result]:
    """`work(worker, item)` for each item, in order, with item i at station i % n."""

    def run(index: int, item: Item) -> Result:
        station = stations[index % len(stations)]
        with station.turn, jax.default_device(station.device):
            return work(station.worker, item)

    if len(stations) == 1:
        # In the caller's own thread, where Ctrl-C reaches it.
        yield from (run(*numbered) for numbered in enumerate(items))
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(len(stations)) as pool:
        for numbered in enumerate(items):
            pending.append(pool.submit(run, *numbered))
            if len(pending) > len(stations):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
