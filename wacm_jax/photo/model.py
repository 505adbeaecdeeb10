"""The photo model's parts, put together as pure functions of their weights."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Key

from retint.errors import RetintError
from retint.methods import Config, Weights
from wacm_jax import haar
from wacm_jax.photo.encoder import DEPTH, PATCH, TAPS, WIDTH, Encoder, adapter_shapes
from wacm_jax.photo.networks import Chroma, Conditioner, Context, Denoiser, Guides

Features = Float[Array, "taps all 384"]
Grey = Float[Array, "height width"]


def shrink(picture: Float[Array, "height width c"], per_token: int) -> Float[Array, "y x c"]:
    """Resize a picture of the encoder's size to this many pixels along each token."""
    height, width, channels = picture.shape
    shape = (height // PATCH * per_token, width // PATCH * per_token, channels)
    return jax.image.resize(picture, shape, "linear")


def no_guides(grid: tuple[int, int]) -> Guides:
    return Guides(jnp.zeros((2 * grid[0], 2 * grid[1], 12)), jnp.zeros((*grid, 4)), jnp.zeros(4))


@dataclass(frozen=True)
class PhotoModel:
    """A config's `model` section. It is hashable, so `jax.jit` can key on it."""

    width: int
    adapted_blocks: int
    adapter_rank: int
    dropout: float
    dtype: str = "float32"

    @classmethod
    def from_config(cls, config: Config, dtype: str) -> Self:
        return cls(**config["model"], dtype=dtype)

    def __post_init__(self) -> None:
        if self.width < 8 or not 0 <= self.adapted_blocks <= DEPTH:
            raise RetintError("the photo model needs width ≥ 8 and adapted_blocks ≤ 12")

    def encode(self, encoder: Weights, grey: Grey) -> Features:
        rgb = jnp.repeat(grey[..., None], 3, axis=-1)
        return jnp.asarray(Encoder(self.dtype).apply({"params": encoder}, rgb))

    def condition(
        self, weights: Weights, features: Features, grey: Grey, key: Key[Array, ""] | None = None
    ) -> Context:
        """With a key, dropout is on."""
        bands = haar.transform(haar.transform(shrink(2 * grey[..., None] - 1, 8)))
        network = Conditioner(self.width, self.dropout)
        rngs = {} if key is None else {"dropout": key}
        context: Any = network.apply({"params": weights["conditioner"]}, features, bands, rngs=rngs)
        return context

    def denoise(
        self,
        weights: Weights,
        noisy: Chroma,
        sigma: Float[Array, ""],
        context: Context,
        guides: Guides,
    ) -> Chroma:
        params = {"params": weights["denoiser"]}
        return jnp.asarray(Denoiser().apply(params, noisy, sigma, context, guides))

    def init(self, key: Key[Array, ""]) -> Weights:
        first, second, third = jax.random.split(key, 3)
        context: Any
        context, conditioner = Conditioner(self.width).init_with_output(
            first, jnp.zeros((len(TAPS), 5, WIDTH)), jnp.zeros((4, 4, 16))
        )
        denoiser = Denoiser().init(second, context.median, jnp.ones(()), context, no_guides((2, 2)))
        weights = {"conditioner": conditioner["params"], "denoiser": denoiser["params"]}
        keys = iter(jax.random.split(third, 4 * DEPTH))
        adapters = {
            block: {
                name: {
                    "a": jax.random.normal(next(keys), (rows, self.adapter_rank)) * 0.05,
                    "b": jnp.zeros((self.adapter_rank, columns)),
                }
                for name, (rows, columns) in kernels.items()
            }
            for block, kernels in adapter_shapes(self.adapted_blocks).items()
        }
        return weights | ({"adapters": adapters} if adapters else {})
