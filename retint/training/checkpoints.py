"""Checkpoints that appear whole or not at all, and that any number of devices can open."""

import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
from jaxtyping import PyTree

from retint.errors import RetintError, first_line

_KEPT = 2
_STATE = "state"
_PROGRESS = "progress.json"


@dataclass
class Progress:
    """What a run has done over all its starts. Keys and data position follow from `step`."""

    step: int = 0
    seconds: float = 0.0
    replaced_broken: int = 0
    replaced_monochrome: int = 0
    devices: list[str] = field(default_factory=list)


def _by_name(state: PyTree) -> dict[str, PyTree]:
    """Plain names and arrays, so that no library's classes are part of the format."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(state)
    }


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Checkpoints:
    """Used by the first host alone, which can since every host holds the whole state."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        alone = ocp.options.MultiprocessingOptions(active_processes={0})
        handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
        self._orbax = ocp.Checkpointer(handler, multiprocessing_options=alone)

    def steps(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdecimal())

    def save(self, state: PyTree, progress: Progress) -> None:
        draft = self.folder / "unfinished"
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir(parents=True)
            self._orbax.save(draft / _STATE, _by_name(state))
            (draft / _PROGRESS).write_text(json.dumps(asdict(progress), indent=2) + "\n")
            # A preempted machine loses what is still in its page cache.
            for path in [*draft.rglob("*"), draft]:
                _flush(path)
            draft.rename(self.folder / str(progress.step))
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            shutil.rmtree(draft, ignore_errors=True)
            reason = first_line(error).partition(" [")[0]
            raise RetintError(f"cannot save a checkpoint in {self.folder}: {reason}") from error
        _flush(self.folder)

    def prune(self) -> None:
        for step in self.steps()[:-_KEPT]:
            shutil.rmtree(self.folder / str(step))

    def restore(self, step: int, shapes: PyTree) -> tuple[PyTree, Progress]:
        """The state as NumPy arrays, in the structure of `shapes`."""
        path = self.folder / str(step)
        try:
            progress = Progress(**json.loads((path / _PROGRESS).read_bytes()))
            stored = self._orbax.restore(path / _STATE)
        except Exception as error:  # Orbax raises many kinds, a bare Exception among them.
            raise RetintError(
                f"the checkpoint {path} is damaged ({type(error).__name__}): "
                "move it away to continue from the one before"
            ) from error
        wanted = _by_name(shapes)
        if jax.tree.map(np.shape, stored) != {name: leaf.shape for name, leaf in wanted.items()}:
            raise RetintError(f"the checkpoint {path} holds another network than the config's")
        leaves = [np.asarray(stored[name], leaf.dtype) for name, leaf in wanted.items()]
        return jax.tree.unflatten(jax.tree.structure(shapes), leaves), progress
