"""Find, fetch and rename the encoder's published weights."""

import os
from pathlib import Path

import huggingface_hub
import numpy as np
import safetensors
import safetensors.numpy
from jaxtyping import Float

from retint.errors import RetintError, first_line
from retint.methods import Weights
from retint.model_folder import shipped_models
from wacm_jax.photo.encoder import DEPTH, WIDTH

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"
FOLDER_VARIABLE = "RETINT_ENCODER"
_PATIENCE_SECONDS = 4


def encoder_file() -> Path:
    """The copy in $RETINT_ENCODER, or in the hub's cache, which is filled the first time."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        return Path(folder).expanduser() / FILE
    cached = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # The download retries for a long time, so ask once whether the hub is there at all.
        address = huggingface_hub.hf_hub_url(REPOSITORY, FILE, revision=REVISION)
        huggingface_hub.get_hf_file_metadata(address, timeout=_PATIENCE_SECONDS)
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # The hub's client raises its HTTP library's errors, which vary.
        others = " or ".join(f"--model {m}" for m in shipped_models() if m != "wacm-photo")
        raise RetintError(
            f"this model needs {REPOSITORY} (84 MB), and fetching it failed "
            f"({first_line(error)}). Set {FOLDER_VARIABLE} to a folder with its {FILE}, "
            f"or use {others}, with no download"
        ) from error


def rename(stored: dict[str, Float[np.ndarray, "..."]]) -> Weights:
    """From the transformers layout to `Encoder`'s, with LayerScale folded into the layers."""

    def linear(name: str, scale: Float[np.ndarray, " c"] | float = 1.0) -> dict[str, np.ndarray]:
        return {
            "kernel": stored[f"{name}.weight"].T * scale,
            "bias": stored[f"{name}.bias"] * scale,
        }

    places = stored["embeddings.position_embeddings"][0]
    side = round((len(places) - 1) ** 0.5)
    patch = "embeddings.patch_embeddings.projection"
    weights = {
        "class_token": stored["embeddings.cls_token"][0] + places[:1],
        "places": places[1:].reshape(side, side, WIDTH),
        "embed": {
            "kernel": stored[f"{patch}.weight"].transpose(2, 3, 1, 0).reshape(-1, WIDTH),
            "bias": stored[f"{patch}.bias"],
        },
    }
    for block in range(DEPTH):
        at = f"encoder.layer.{block}"
        parts = [linear(f"{at}.attention.attention.{part}") for part in ("query", "key", "value")]
        weights[f"block{block + 1}"] = {
            "qkv": {key: np.concatenate([part[key] for part in parts], -1) for key in parts[0]},
            "out": linear(f"{at}.attention.output.dense", stored[f"{at}.layer_scale1.lambda1"]),
            "up": linear(f"{at}.mlp.fc1"),
            "down": linear(f"{at}.mlp.fc2", stored[f"{at}.layer_scale2.lambda1"]),
        } | {
            norm: {"scale": stored[f"{at}.{norm}.weight"], "bias": stored[f"{at}.{norm}.bias"]}
            for norm in ("norm1", "norm2")
        }
    return weights


def load_encoder() -> Weights:
    path = encoder_file()
    try:
        stored = safetensors.numpy.load_file(path)
        return rename(
            {name: array.astype(np.float32, copy=False) for name, array in stored.items()}
        )
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise RetintError(f"cannot read {path} as {REPOSITORY}: {first_line(error)}") from error
