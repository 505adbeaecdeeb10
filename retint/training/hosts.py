"""Several hosts that run the same command: finding one another, and agreeing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import Shaped

from retint.errors import RetintError

_MESSAGE_BYTES = 2048


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Start `jax.distributed` if the flags, Slurm or Cloud TPU call for it. Use before JAX."""
    if (coordinator, processes, process_id) != (None, None, None):
        if coordinator is None or processes is None or process_id is None:
            raise RetintError("--coordinator, --processes and --process-id go together")
        host, _, port = coordinator.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise RetintError(f"--coordinator takes HOST:PORT, not {coordinator!r}")
        if not 0 <= process_id < processes:
            raise RetintError("--process-id counts from 0 and must be less than --processes")
        jax.distributed.initialize(
            coordinator, processes, process_id, cluster_detection_method="deactivate"
        )
    elif _is_slurm_step():
        jax.distributed.initialize(cluster_detection_method="slurm")
    elif _may_be_tpu_pod():
        jax.distributed.initialize()


def _is_slurm_step() -> bool:
    """Started by `srun` with several tasks; a batch script's own shell has no step."""
    tasks = os.environ.get("SLURM_STEP_NUM_TASKS", os.environ.get("SLURM_NTASKS", "1"))
    return "SLURM_STEP_NODELIST" in os.environ and int(tasks) > 1


def _may_be_tpu_pod() -> bool:
    """Importing JAX sets TPU_ML_PLATFORM where there are TPU chips, without using the network."""
    if "TPU_ML_PLATFORM" not in os.environ:
        return False
    if workers := os.environ.get("TPU_WORKER_HOSTNAMES"):
        return "," in workers or "MEGASCALE_NUM_SLICES" in os.environ
    return "TPU_SKIP_MDS_QUERY" not in os.environ


def is_first() -> bool:
    """Whether this is the one host that reads and writes the work folder."""
    return jax.process_index() == 0


def gather(values: Shaped[np.ndarray, " n"]) -> Shaped[np.ndarray, "hosts n"]:
    return values[None] if jax.process_count() == 1 else multihost_utils.process_allgather(values)


def gather_text(text: str) -> list[str]:
    padded = text.encode(errors="replace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES, b"\0")
    rows = gather(np.frombuffer(padded, np.uint8))
    return [row.tobytes().rstrip(b"\0").decode(errors="replace") for row in rows]


@contextmanager
def failing_together() -> Iterator[None]:
    """If the block fails on one host it fails on all, which would otherwise wait for that one."""
    try:
        yield
    except (RetintError, OSError) as error:
        gather_text(str(error))
        raise
    for host, complaint in enumerate(gather_text("")):
        if complaint:
            raise RetintError(f"on host {host}: {complaint}")
