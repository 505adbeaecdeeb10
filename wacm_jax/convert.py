"""Read the checkpoints that WACM's authors publish."""

import pickle
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Float

from retint.errors import RetintError, first_line
from retint.model_folder import Model
from wacm_jax.refinenet import RefineNet
from wacm_jax.schedules import Langevin
from wacm_jax.score import ScoreModel

# Applied in order, these turn the authors' tensor names into ours.
_RENAMES = [
    (r"^module\.", ""),
    (r"^begin_conv", "stem"),
    (r"^end_conv", "head"),
    (r"^normalizer", "head_norm"),
    (r"^res(\d)\.", r"res\1_"),
    (r"normalize(\d)", r"norm\1"),
    (r"\.conv\.", "."),
    (r"adapt_convs\.", "adapt"),
    (r"output_convs", "output"),
    (r"(\d_\d)_(norm|conv)", r"\2\1"),
    (r"msf\.(norm|conv)s\.", r"fuse_\1"),
    (r"crp\.(norm|conv)s\.", r"pool_\1"),
    (r"embed\.weight$", "table"),
    (r"weight$", "kernel"),
]
_CHANNELS = 12
_BGR_TO_RGB = np.arange(_CHANNELS).reshape(3, -1)[::-1].ravel()


def read_checkpoint(path: Path) -> dict[str, Float[np.ndarray, "..."]]:
    """The tensors under our names, still in PyTorch's layout and B, G, R order."""
    if not path.is_file():
        raise RetintError(f"{path} is not a file")
    try:
        import torch
    except ImportError:
        raise RetintError("reading .pth files needs PyTorch: pip install torch") from None
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise RetintError(
            f"{path} is not a checkpoint of plain tensors; none of it was run"
        ) from None
    except Exception as error:  # PyTorch has no one exception for a broken file.
        raise RetintError(f"{path} is not a PyTorch checkpoint: {first_line(error)}") from error
    state = stored[0] if isinstance(stored, list | tuple) and stored else stored
    if not isinstance(state, Mapping) or not all(map(torch.is_tensor, state.values())):
        raise RetintError(f"{path} holds no dictionary of weights")
    return {_our_name(str(name)): tensor.detach().float().numpy() for name, tensor in state.items()}


def _our_name(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def convert(path: Path, size: int = 128, scaling: str = "none") -> Model:
    """A model from a checkpoint, which does not record its image size or scaling."""
    tensors = {
        name: tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor
        for name, tensor in read_checkpoint(path).items()
    }
    if "stem.bias" not in tensors or "head_norm.table" not in tensors:
        raise RetintError(f"{path} is not a WACM checkpoint: it lacks the RefineNet's layers")
    width, levels = len(tensors["stem.bias"]), len(tensors["head_norm.table"])
    settings = asdict(ScoreModel(size, width, levels, 1.0, 0.01, scaling))

    example = jnp.zeros((1, 4, 4, _CHANNELS)), jnp.zeros(1, jnp.int32)
    expected = jax.eval_shape(RefineNet(width, levels).init, jax.random.key(0), *example)["params"]
    shapes = {(name, leaf.shape) for name, leaf in flatten_dict(expected, sep=".").items()}
    if odd := shapes ^ {(name, tensor.shape) for name, tensor in tensors.items()}:
        raise RetintError(f"{path} is not WACM's 12-channel RefineNet: {min(odd)[0]} differs")

    tensors["stem.kernel"] = tensors["stem.kernel"][:, :, _BGR_TO_RGB]
    for name in ("head.kernel", "head.bias"):
        tensors[name] = tensors[name][..., _BGR_TO_RGB]
    config = {
        "method": "wacm",
        "data": {"size": settings.pop("size")},
        "model": settings,
        "langevin": asdict(Langevin()),
    }
    return Model(config, unflatten_dict(tensors, "."), {"converted_from": path.name})
