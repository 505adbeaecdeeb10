"""A work folder belongs to one experiment, and to one run at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from flax.traverse_util import flatten_dict

from retint.atomic import discard_drafts, replacing
from retint.errors import RetintError, first_line
from retint.methods import Config
from retint.model_folder import DESCRIPTION, WEIGHTS, read_versioned
from retint.training.checkpoints import Checkpoints
from retint.training.sources import Source

FORMAT_VERSION = 1
RECORD = "run.json"
CHECKPOINTS = "checkpoints"
MODEL = "model"
METRICS = "metrics.jsonl"
TENSORBOARD = "tensorboard"

HOST_KEYS = frozenset({"data.name", "data.path", "data.cache_gb", "data.workers"})
"""They say how a machine gets at the photos. Which photos they are is in the fingerprint."""
FREE_KEYS = HOST_KEYS | {
    "train.steps",
    "train.accumulate",
    "train.remat",
    "train.log_every",
    "train.checkpoint_every",
    "train.validate",
    "train.export_dtype",
    # Sections that only a predictor reads.
    "langevin",
    "draw",
    "decode",
}
"""They may change between the starts of one experiment."""

_ELSEWHERE = "choose another --workdir"


def settings_but(config: Config, ignored: frozenset[str]) -> dict[str, Any]:
    """What is in no ignored key or section, dotted, as it comes back from JSON."""
    values = flatten_dict(json.loads(json.dumps(config)), sep=".")
    return {key: values[key] for key in values if ignored.isdisjoint((key, key.partition(".")[0]))}


@contextmanager
def claim(folder: Path, config: Config, source: Source) -> Iterator[Checkpoints]:
    """Hold the folder for this run, or say why not. The lock goes with the process that has it."""
    if folder.exists() and not folder.is_dir():
        raise RetintError(f"{folder} is not a folder: {_ELSEWHERE}")
    if not (folder / RECORD).exists():
        for name in (CHECKPOINTS, MODEL, METRICS, TENSORBOARD, DESCRIPTION):
            if (folder / name).exists():
                raise RetintError(f"{folder} holds {name} but is no work folder: {_ELSEWHERE}")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise RetintError(f"another run is using {folder}: stop it, or {_ELSEWHERE}") from None
    with lock:
        checkpoints = Checkpoints(folder / CHECKPOINTS)
        if (folder / RECORD).exists():
            _check(folder, config, source, max(checkpoints.steps(), default=0))
        record = {
            "format_version": FORMAT_VERSION,
            "config": config,
            "data": {"photos": source.count, "fingerprint": source.fingerprint},
        }
        with replacing(folder / RECORD) as draft:
            draft.write_text(json.dumps(record, indent=2) + "\n")
        replaced = (RECORD, METRICS, f"{MODEL}/{DESCRIPTION}", f"{MODEL}/{WEIGHTS}")
        discard_drafts(folder / name for name in replaced)
        yield checkpoints


def _check(folder: Path, config: Config, source: Source, done: int) -> None:
    try:
        record = read_versioned(folder / RECORD, "work folder", FORMAT_VERSION)
        before = settings_but(record["config"], FREE_KEYS)
        photos, fingerprint = record["data"]["photos"], record["data"]["fingerprint"]
    except (ValueError, KeyError, TypeError, AssertionError) as error:
        raise RetintError(f"{folder / RECORD} is damaged: {first_line(error)}") from error
    build_on_it = f"{_ELSEWHERE}, with --config.train.init_from={folder} to start from its model"
    if not done:
        if (folder / MODEL / DESCRIPTION).exists():
            raise RetintError(f"{folder} holds a model but no checkpoint: {build_on_it}")
        # A start that saved nothing, perhaps for lack of memory, may be tried with other settings.
        return
    now = settings_but(config, FREE_KEYS)
    # A key on one side only came or went with a release, and is no choice of the user's.
    changes = [
        f"{key} is {before[key]!r} there and {now[key]!r} here"
        for key in sorted(before.keys() & now.keys(), key=lambda key: (key != "method", key))
        if before[key] != now[key]
    ]
    if changes:
        raise RetintError(f"{folder} holds another experiment ({changes[0]}): {_ELSEWHERE}")
    if fingerprint != source.fingerprint:
        raise RetintError(
            f"{folder} holds an experiment on other photos ({photos} there, "
            f"{source.count} in {source.location}): {build_on_it}"
        )
    if config["train"]["steps"] < done:
        raise RetintError(f"{folder} is at step {done}: raise train.steps, or {_ELSEWHERE}")
