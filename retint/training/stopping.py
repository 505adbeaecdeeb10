"""SIGTERM and Ctrl-C as a request to save and stop, met by all hosts at the same step."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import jax
from jax.experimental import multihost_utils


class Stop:
    def __init__(self) -> None:
        self.signal: int | None = None
        self._asked = 0

    def receive(self, number: int, _frame: object) -> None:
        self.signal = number
        if jax.distributed.is_initialized():
            signal.raise_signal(signal.SIGTERM)

    def is_due(self) -> bool:
        """Every host must ask once after each step. Asking does not touch the devices."""
        if not jax.distributed.is_initialized():
            return self.signal is not None
        # Counted from 1 even in a resumed run: that is where a signal during start-up is met.
        self._asked += 1
        if due := multihost_utils.reached_preemption_sync_point(self._asked):
            self.signal = self.signal or signal.SIGTERM
        return due


@contextmanager
def deferring_signals() -> Iterator[Stop]:
    """With several hosts SIGTERM stays with JAX, which tells the others; Ctrl-C becomes one."""
    stop = Stop()
    numbers = [signal.SIGINT] + ([] if jax.distributed.is_initialized() else [signal.SIGTERM])
    previous = {number: signal.signal(number, stop.receive) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
