"""How fast a run goes, measured without making the devices wait for the host."""

import time
from collections import deque
from collections.abc import Iterator

import jax
import numpy as np

from retint.training import hosts
from retint.training.checkpoints import Progress
from retint.training.data import Batch

_QUEUED_SECONDS = 2.0


class Pace:
    """Keeps `progress` up to date, and gives the speed figures of each training row."""

    def __init__(self, progress: Progress, batch_size: int, steps: int) -> None:
        self.progress, self.batch_size, self.steps = progress, batch_size, steps
        self._queued: deque[jax.Array] = deque()
        self._first_step, self._began = progress.step, time.monotonic()
        self._restart()

    def _restart(self) -> None:
        self._since, self._since_step = time.monotonic(), self.progress.step
        self._starved, self._replaced = 0.0, np.zeros(2, int)

    def take(self, batches: Iterator[Batch]) -> Batch:
        asked = time.monotonic()
        batch = next(batches)
        # The host's wait costs nothing if the devices are still busy when it ends.
        if not self._queued or self._queued[-1].is_ready():  # type: ignore[attr-defined]
            self._starved += time.monotonic() - asked
        self._replaced += batch.replaced
        return batch

    def dispatched(self, result: jax.Array) -> None:
        """JAX queues dozens of steps, and slow ones would put off the save after a signal.

        So the host keeps two steps ahead, and seconds more at the pace of those that have ended.
        """
        self.progress.step += 1
        self._queued.append(result)
        ended = self.progress.step - self._first_step - len(self._queued)
        while (len(self._queued) - 2) * (time.monotonic() - self._began) > _QUEUED_SECONDS * ended:
            self._queued.popleft().block_until_ready()

    def figures(self) -> dict[str, float]:
        """For the steps since the last call, which must have finished. All hosts call it."""
        now, progress = time.monotonic(), self.progress
        seconds = now - self._since
        shares = hosts.gather(np.array([*self._replaced, self._starved / seconds], np.float32))
        progress.seconds += seconds
        progress.replaced_broken += int(shares[:, 0].sum())
        progress.replaced_monochrome += int(shares[:, 1].sum())
        speed = (progress.step - self._since_step) * self.batch_size / seconds
        seconds_per_step = (now - self._began) / (progress.step - self._first_step)
        self._restart()
        return {
            "seconds": round(progress.seconds, 2),
            "pictures_per_second": round(speed, 2),
            "seconds_left": round((self.steps - progress.step) * seconds_per_step),
            "data_wait": round(float(shares[:, 2].max()), 4),
            "replaced_broken": progress.replaced_broken,
            "replaced_monochrome": progress.replaced_monochrome,
        }

    def skip_pause(self) -> None:
        """Leave the time since `figures` out of the training seconds, though not the time left."""
        self._since = time.monotonic()
