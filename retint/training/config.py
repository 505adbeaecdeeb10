"""Load an experiment's config and apply the command line's overrides."""

import ast
import difflib
import importlib.resources
import json
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from flax.traverse_util import flatten_dict, unflatten_dict

from retint.errors import RetintError, first_line
from retint.methods import Config

Rule = tuple[Callable[[Any], bool], str]

_TEXT: Rule = (lambda value: isinstance(value, str), "a string")
_SWITCH: Rule = (lambda value: isinstance(value, bool), "True or False")
_COUNT: Rule = (lambda value: type(value) is int and 1 <= value < 2**31, "1 or more, and whole")
_WHOLE: Rule = (lambda value: type(value) is int and 0 <= value < 2**31, "from 0 to 2147483647")
_AMOUNT: Rule = (lambda value: isinstance(value, int | float) and value >= 0, "0 or more")
_DECAY: Rule = (lambda value: _AMOUNT[0](value) and value < 1, "0 or more and less than 1")
_SHARE: Rule = (lambda value: _AMOUNT[0](value) and value <= 1, "from 0 to 1")


def _one_of(*choices: str) -> Rule:
    return (lambda value: value in choices, " or ".join(choices))


# The keys that the shared loop reads. A method checks its own.
_RULES = {
    "method": _TEXT,
    "seed": _WHOLE,
    "data.name": _TEXT,
    "data.path": _TEXT,
    "data.size": _COUNT,
    "data.crop": _SHARE,
    "data.validation": _WHOLE,
    "data.cache_gb": _AMOUNT,
    "data.workers": _WHOLE,
    "model.width": _COUNT,
    "optimiser.learning_rate": _AMOUNT,
    "optimiser.warmup_steps": _WHOLE,
    "optimiser.decay_steps": _WHOLE,
    "optimiser.b1": _DECAY,
    "optimiser.b2": _DECAY,
    "optimiser.weight_decay": _AMOUNT,
    "optimiser.clip_norm": _AMOUNT,
    "optimiser.ema": _DECAY,
    "train.steps": _COUNT,
    "train.batch_size": _COUNT,
    "train.accumulate": _COUNT,
    "train.dtype": _one_of("float32", "bfloat16"),
    "train.remat": _SWITCH,
    "train.log_every": _COUNT,
    "train.checkpoint_every": _COUNT,
    "train.validate": _SWITCH,
    "train.init_from": _TEXT,
    "train.export_dtype": _one_of("float32", "float16"),
}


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
    except (ValueError, SyntaxError, TypeError):
        value = None
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    if type(default) is int and type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is not type(default):
        raise RetintError(f"config key {key} takes a value like {default!r}, not {text!r}")
    return value


def _check(values: Mapping[str, Any], path: Path) -> None:
    for key, value in values.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise RetintError(f"config key {key} cannot be stored as JSON: {value!r}") from None
    for key, (holds, wanted) in _RULES.items():
        if key not in values:
            raise RetintError(f"{path} lacks {key}: start from configs._defaults.defaults()")
        if not holds(values[key]):
            raise RetintError(f"config key {key} must be {wanted}, not {values[key]!r}")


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
            nearest = difflib.get_close_matches(key, [*values, *_RULES], 1, 0)[0]
            raise RetintError(f"unknown config key {key}; the nearest is {nearest}")
        values[key] = _parse(key, text, values[key])
    _check(values, path)
    return unflatten_dict(values, ".")
