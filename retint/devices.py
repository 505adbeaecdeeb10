"""Independent pieces of work, such as photos, spread over this machine's devices."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

import jax

Worker, Item, Result = TypeVar("Worker"), TypeVar("Item"), TypeVar("Result")


def spread(
    work: Callable[[Worker, Item], Result],
    items: Iterable[Item],
    first: Worker,
    another: Callable[[], Worker],
) -> Iterator[Result]:
    """`work(worker, item)` for each item, in order, with item i on local device i % n.

    A worker holds weights on its device: `first` on the first, and `another()` on each other.
    """
    devices, workers = jax.local_devices(), {0: first}
    if len(devices) == 1:
        # In the caller's own thread, where Ctrl-C reaches it.
        yield from (work(first, item) for item in items)
        return

    def run(lane: int, item: Item) -> Result:
        with jax.default_device(devices[lane]):
            if lane not in workers:
                workers[lane] = another()
            return work(workers[lane], item)

    pending: deque[Future[Result]] = deque()
    with ExitStack() as stack:
        threads = [ThreadPoolExecutor(1) for _ in devices]
        for thread in threads:
            stack.callback(thread.shutdown, cancel_futures=True)
        for index, item in enumerate(items):
            lane = index % len(devices)
            pending.append(threads[lane].submit(run, lane, item))
            if len(pending) >= 2 * len(devices):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
