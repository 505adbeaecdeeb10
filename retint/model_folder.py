"""A stored model: model.json and weights.safetensors. Opening one runs no code from it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from retint.atomic import replacing
from retint.errors import RetintError, first_line
from retint.methods import Config, Weights

FORMAT_VERSION = 1
DEFAULT_MODEL = "wacm-photo"
SHIPPED = Path(__file__).parent / "models"
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Model:
    config: Config
    weights: Weights
    training: Mapping[str, Any]
    """How it came about: steps, data, hardware."""


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{DESCRIPTION}"))


def find_model(name: str | Path) -> Path:
    """The folder of a shipped model's name, a model folder or a work folder."""
    if isinstance(name, str) and name in shipped_models():
        return SHIPPED / name
    given = Path(name).expanduser()
    for folder in (given, given / "model"):
        if (folder / DESCRIPTION).is_file():
            return folder
    raise RetintError(
        f"unknown model {str(name)!r}: give a folder that holds {DESCRIPTION}, "
        f"or one of {', '.join(shipped_models())}"
    )


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The JSON file that describes a stored folder, if this release reads its format."""
    description = json.loads(path.read_bytes())
    if description["format_version"] != version:
        raise RetintError(
            f"{path.parent} has {kind} format {description['format_version']}, "
            f"and this retint reads {version}: upgrade retint"
        )
    return description


def load_model(name: str | Path) -> Model:
    """Read a model, with its weights as float32 however they are stored."""
    folder = find_model(name)
    try:
        description = read_versioned(folder / DESCRIPTION, "model", FORMAT_VERSION)
        stored = safetensors.numpy.load_file(folder / WEIGHTS)
        weights = {key: array.astype(np.float32) for key, array in stored.items()}
        return Model(description["config"], unflatten_dict(weights, "/"), description["training"])
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise RetintError(f"the model in {folder} is damaged: {first_line(error)}") from error


def save_model(folder: Path, model: Model, dtype: str = "float32") -> None:
    arrays = flatten_dict(dict(model.weights), sep="/")
    description = {
        "format_version": FORMAT_VERSION,
        "method": model.config["method"],
        "config": model.config,
        "training": model.training,
    }
    # The description lands last, since it is what makes a folder a model.
    with replacing(folder / DESCRIPTION) as text, replacing(folder / WEIGHTS) as binary:
        stored = {key: np.asarray(array, dtype, order="C") for key, array in arrays.items()}
        binary.write_bytes(safetensors.numpy.save(stored))
        text.write_text(json.dumps(description, indent=2) + "\n")
