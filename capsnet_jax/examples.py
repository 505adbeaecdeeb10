"""From colour pictures to the network's inputs and targets."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Key, UInt8

from capsnet_jax.generator import OUTPUT_STRIDE
from capsnet_jax.lab import lightness, rgb_to_lab
from retint.color import to_grey
from retint.compute.pooling import block_mean
from retint.methods import Config, Keys, Pictures
from retint.training.augment import random_crop, random_flip


class Examples(NamedTuple):
    lightness: Float[Array, "n h w"]
    ab: Float[Array, "n y x 2"]


def make_examples(pictures: Pictures, keys: Keys, size: int, augment: Config) -> Examples:
    """The input is the L of a picture's luma, since its own L is lost in a grey photo."""

    def vary(
        picture: UInt8[Array, "side side 3"], key: Key[Array, ""]
    ) -> tuple[Float[Array, "h w 3"], Float[Array, "h w"]]:
        flip, crop, tone, strength, noise = jax.random.split(key, 5)
        rgb = random_flip(picture, flip) / 255
        rgb = random_crop(rgb, crop, size, augment["smallest_crop"], augment["largest_crop"])
        rgb **= augment["gamma"] ** jax.random.uniform(tone, minval=-1)
        grain = augment["grain"] * jax.random.uniform(strength) ** 2
        return rgb, jnp.clip(to_grey(rgb) + grain * jax.random.normal(noise, (size, size)), 0, 1)

    rgb, grey = jax.vmap(vary)(pictures, keys)
    return Examples(lightness(grey), rgb_to_lab(block_mean(rgb, OUTPUT_STRIDE))[..., 1:])
