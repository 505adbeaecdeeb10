"""The network of the paper's Fig. 2."""

from dataclasses import dataclass

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from capsnet_jax.bins import BINS
from capsnet_jax.capsules import CapsulePath
from capsnet_jax.lab import AB_SCALE
from capsnet_jax.layers import Block, max_pool, resize
from retint.errors import RetintError
from retint.methods import Config

OUTPUT_STRIDE = 4
_DEEPEST_STRIDE = 8
_SMALLEST_INPUT = 16
_HEADS = {"q": BINS, "ab": 2}


@dataclass(frozen=True)
class Architecture:
    """A config's `model` section, with the side of the network's input in place of `crop`."""

    size: int
    width: int
    head: str
    entities: int
    routing_iterations: int
    pad_deepest: bool

    def __post_init__(self) -> None:
        if self.head not in _HEADS:
            raise RetintError(f"model.head must be {' or '.join(_HEADS)}, not {self.head!r}")
        if self.width < 2 or self.width % 2:
            raise RetintError(f"model.width must be even and at least 2, not {self.width}")
        if self.entities < 0 or self.routing_iterations < 1:
            raise RetintError("model.entities must be 0 or more, and routing_iterations 1 or more")

    @classmethod
    def from_config(cls, config: Config) -> "Architecture":
        model = dict(config["model"])
        crop = model.pop("crop")
        if not 0 < crop <= 1:
            raise RetintError(f"model.crop must be above 0 and at most 1, not {crop}")
        size = round(config["data"]["size"] * crop / _DEEPEST_STRIDE) * _DEEPEST_STRIDE
        return cls(size=max(size, _SMALLEST_INPUT), **model)


def centred(lightness: Float[Array, "n h w"]) -> Float[Array, "n h w 1"]:
    """L as a network's input, in -1..1."""
    return lightness[..., None] / 50 - 1


class UCapsNet(nn.Module):
    """From L to the bins' logits, or to a and b, at a quarter of the size."""

    architecture: Architecture
    training: bool = False
    dtype: str = "float32"
    remat: bool = False

    @nn.compact
    def __call__(self, lightness: Float[Array, "n h w"]) -> Float[Array, "n y x outputs"]:
        shape, training = self.architecture, self.training
        width = shape.width
        block = nn.remat(Block) if self.remat else Block

        x = centred(lightness).astype(self.dtype)
        x = block((width // 2,), training, kernel=7, stride=2, name="preprocess")(x)
        down1 = max_pool(block((width,) * 2, training, name="down1")(x))
        down2 = block((2 * width,) * 2, training, name="down2")(down1)
        down3 = block((4 * width,) * 2, training, name="down3")(max_pool(down2))
        # Two unpadded convolutions would leave nothing of a map of side 4.
        padded = shape.pad_deepest or down3.shape[1] <= 4
        x = down4 = block((8 * width,) * 2, training, padded=padded, name="down4")(down3)

        if shape.entities:
            path = CapsulePath(shape.entities, shape.routing_iterations, training, name="capsules")
            x = jnp.concatenate([down4, path(down4)], axis=-1)
        x = block((8 * width,) * 2, training, name="up1")(x)
        for name, skip in {"up2": down3, "up3": down2, "up4": down1}.items():
            x = jnp.concatenate([skip, resize(x, skip.shape[1])], axis=-1)
            x = block((x.shape[3] // 2, skip.shape[3]), training, name=name)(x)

        # A quiet head starts near grey, or near the uniform distribution.
        head = nn.Dense(_HEADS[shape.head], kernel_init=nn.initializers.normal(0.02), name="head")
        outputs = head(x.astype(jnp.float32))
        return AB_SCALE * outputs if shape.head == "ab" else outputs
