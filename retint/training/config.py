"""Load an experiment's config and apply the command line's overrides."""

import ast
import difflib
import importlib.resources
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flax.traverse_util import flatten_dict, unflatten_dict

from retint.errors import RetintError, first_line
from retint.methods import Config

_POSITIVE = (
    "data.size",
    "model.width",
    "train.steps",
    "train.batch_size",
    "train.accumulate",
    "train.checkpoint_every",
    "train.log_every",
)


def _shipped() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("configs")))
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def find_config(name: str) -> Path:
    """A file, or a shipped config spelt as NAME, NAME.py or configs/NAME.py."""
    path, shipped = Path(name).expanduser(), _shipped()
    if path.is_file():
        return path
    if path.stem in shipped and str(path.parent) in (".", "configs"):
        return shipped[path.stem]
    raise RetintError(f"unknown config {name!r}: give a file, or one of {', '.join(shipped)}")


def _parse(key: str, text: str, default: Any) -> Any:
    if isinstance(default, str):
        return text
    try:
        value = ast.literal_eval(text.capitalize() if isinstance(default, bool) else text)
    except (ValueError, SyntaxError):
        value = None
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    if type(value) is not type(default):
        raise RetintError(f"config key {key} takes a value like {default!r}, not {text!r}")
    return value


def load_config(name: str, overrides: Mapping[str, str] | None = None) -> Config:
    """Run a config file's `get_config` and set dotted keys from their text."""
    path = find_config(name)
    try:
        values = flatten_dict(runpy.run_path(str(path))["get_config"]().to_dict(), sep=".")
    except Exception as error:  # The file is the user's own program, and may fail in any way.
        reason = f"{type(error).__name__}: {first_line(error)}"
        raise RetintError(f"cannot run get_config() of {path}: {reason}") from error
    for key, text in (overrides or {}).items():
        if key not in values:
            nearest = difflib.get_close_matches(key, values, 1, 0)[0]
            raise RetintError(f"unknown config key {key}; the nearest is {nearest}")
        values[key] = _parse(key, text, values[key])
    for key in _POSITIVE:
        if values.get(key, 0) < 1:
            raise RetintError(f"config key {key} must be 1 or more")
    return unflatten_dict(values, ".")
