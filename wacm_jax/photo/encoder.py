"""DINOv2-small (Oquab et al. 2023) in Flax."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.methods import Weights
from wacm_jax.photo.blocks import Transformer, dense, fold

PATCH = 14
WIDTH = 384
DEPTH = 12
TAPS = (3, 6, 9, 12)
"""The blocks whose outputs the photo model reads."""

_HEADS = 6
_ADAPTER_GAIN = 16
_STORED_GRID = 37
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)


def _bicubic(old: int, new: int) -> Float[np.ndarray, "new old"]:
    """PyTorch's bicubic resize as a matrix. JAX's has another kernel and other borders."""
    places = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(places)[:, None] + np.arange(-1, 3)
    d, a = np.abs(places[:, None] - taps), -0.75
    kernel = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))
    return np.einsum("nt,nto->no", kernel, np.eye(old)[taps.clip(0, old - 1).astype(int)])


class Encoder(nn.Module):
    """From one RGB picture in 0..1 to the class token and the patches' tokens at each tap."""

    dtype: str = "float32"

    @nn.compact
    def __call__(self, rgb: Float[Array, "h w 3"]) -> Float[Array, "taps tokens 384"]:
        patches = fold((rgb - _IMAGENET_MEAN) / _IMAGENET_STD, PATCH).astype(self.dtype)
        stored = self.param("places", nn.initializers.zeros, (_STORED_GRID, _STORED_GRID, WIDTH))
        rows, columns = (_bicubic(_STORED_GRID, side) for side in patches.shape[:2])
        places = jnp.einsum("xw,ywc->yxc", columns, jnp.einsum("yh,hwc->ywc", rows, stored))
        tokens = (dense(patches, WIDTH, "embed") + places).reshape(-1, WIDTH)
        first = self.param("class_token", nn.initializers.zeros, (1, WIDTH))
        x = jnp.concatenate([first, tokens]).astype(self.dtype)
        taps = []
        for block in range(1, DEPTH + 1):
            x = Transformer(_HEADS, name=f"block{block}")(x)
            if block in TAPS:
                taps.append(x)
        return jnp.stack(taps)


def adapter_shapes(blocks: int) -> dict[str, dict[str, tuple[int, int]]]:
    """The kernels of the last blocks, which fine-tuning changes."""
    kernels = {"qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
    shapes = {name: (rows * WIDTH, columns * WIDTH) for name, (rows, columns) in kernels.items()}
    return {f"block{block + 1}": shapes for block in range(DEPTH - blocks, DEPTH)}


def adapted(weights: Weights, adapters: Weights) -> Weights:
    """Add low-rank changes (Hu et al. 2021) to the pretrained kernels."""
    changed = dict(weights)
    for block, layers in adapters.items():
        changed[block] = dict(weights[block])
        for name, factors in layers.items():
            layer = weights[block][name]
            # Columns differ hugely in size, so each changes in proportion to its own.
            change = _ADAPTER_GAIN * layer["kernel"].std(0) * (factors["a"] @ factors["b"])
            changed[block][name] = layer | {"kernel": layer["kernel"] + change}
    return changed
