"""Augmentation that all methods share. It runs on the device, inside the training step."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Key, Shaped, UInt8


def random_flip(picture: Shaped[Array, "h w c"], key: Key[Array, ""]) -> Shaped[Array, "h w c"]:
    return jnp.where(jax.random.bernoulli(key), picture[:, ::-1], picture)


def dequantise(picture: UInt8[Array, "h w c"], key: Key[Array, ""]) -> Float[Array, "h w c"]:
    """Spread each 8-bit level over its own interval of 0..1, so that the data has a density."""
    return (picture + jax.random.uniform(key, picture.shape)) / 256


def random_crop(
    picture: Float[Array, "h w c"], key: Key[Array, ""], size: int, smallest: float, largest: float
) -> Float[Array, "size size c"]:
    """A window whose sides are each a random share of the picture's, scaled to `size`."""
    zoom, stretch, place = jax.random.split(key, 3)
    share = jax.random.uniform(zoom, (), minval=smallest, maxval=largest)
    skew = (largest - smallest) / 3 * jax.random.uniform(stretch, (2,), minval=-1, maxval=1)
    sides = jnp.array(picture.shape[:2])
    window = sides * jnp.clip(share * (1 + skew), smallest, min(largest, 1))
    corner = jax.random.uniform(place, (2,)) * (sides - window)
    scale = size / window
    shape = (size, size, picture.shape[2])
    scaled = jax.image.scale_and_translate(picture, shape, (0, 1), scale, -corner * scale, "cubic")
    return jnp.clip(scaled, 0, 1)
