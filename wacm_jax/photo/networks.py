"""The photo model's networks: a conditioner that runs once a photo, and a light denoiser.

With g encoder tokens to a side, chroma has 4g pixels and is held as its Haar tensor, 2g×2g×8.
"""

from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import export
from jaxtyping import Array, Float

from retint.compute.pooling import block_mean
from wacm_jax import haar
from wacm_jax.photo.blocks import Residual, Transformer, conv, dense, fold, norm, unfold

Chroma = Float[Array, "rows columns 8"]

CHROMA_SCALE = 16.0
"""Brings Cb and Cr to a spread of about 1."""

_LINKS = 6
_LINK_WIDTH = 32
_DOUBT = 0.6
"""Roughly how far a region's chroma lies from the conditioner's median."""


@partial(export.register_namedtuple_serialization, serialized_name="retint.Context")
class Context(NamedTuple):
    """What the conditioner makes of a grey photo."""

    median: Chroma
    style: Float[Array, "2"]
    """The expected logarithms of the chroma's spread and of its overall cast."""
    coarse: Float[Array, "tokens wide"]
    fine: Float[Array, "rows columns narrow"]
    links: Float[Array, "links tokens tokens"]
    """Several ways for each token to average over those that belong with it."""


class Guides(NamedTuple):
    """What steers a result. All zeros is no steering."""

    hints: Float[Array, "rows columns 12"]
    """The Haar tensor of hinted chroma and of the mask of hinted pixels."""
    reference: Float[Array, "h w 4"]
    """For each token: matched chroma, the match's similarity, and 1."""
    style: Float[Array, "4"]
    """The wanted style, then 1 for each part of it that is given."""


def _heads(width: int) -> int:
    return width // 64 if width % 64 == 0 else 1


def token_chroma(chroma: Chroma) -> Float[Array, "h w 2"]:
    return block_mean(haar.by_colour(chroma)[..., 0], 2) / 2


class Links(nn.Module):
    """Attention by likeness and nearness, worked out once, so that one object gets one hue."""

    @nn.compact
    def __call__(self, x: Float[Array, "h w c"]) -> Float[Array, "links tokens tokens"]:
        places = np.indices(x.shape[:2], np.float32).reshape(2, -1)
        distance = jnp.square(jnp.asarray(places)[:, :, None] - places[:, None, :]).sum(0)
        sharpness = self.param("sharpness", lambda _: jnp.log(jnp.array([8.0, 4, 16, 8, 24, 1])))
        reach = self.param("reach", lambda _: jnp.log(jnp.array([1.0, 3, 4, 12, 30, 30])))
        looks = dense(x, _LINKS * _LINK_WIDTH, "looks").reshape(-1, _LINKS, _LINK_WIDTH)
        looks = looks.astype(jnp.float32).swapaxes(0, 1)
        looks *= jax.lax.rsqrt(jnp.square(looks).sum(-1, keepdims=True) + 1e-6)
        likeness = jnp.einsum("lqc,lkc->lqk", looks * jnp.exp(sharpness)[:, None, None], looks)
        # Distance, not its square, so that a hint still reaches the far end of a large object.
        return jax.nn.softmax(likeness - jnp.sqrt(distance) * jnp.exp(-reach)[:, None, None])


class Conditioner(nn.Module):
    width: int
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self, features: Float[Array, "taps all 384"], grey: Float[Array, "rows columns 16"]
    ) -> Context:
        grid = grey.shape[0] // 2, grey.shape[1] // 2
        drop = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))
        taps = drop(jnp.concatenate([norm(tap, f"tap{i}") for i, tap in enumerate(features)], -1))
        edges = Residual(name="edges")(conv(grey.astype(taps.dtype), self.width // 4, "stem"))
        x = dense(taps[1:], self.width, "patches")
        x += dense(taps[0, -features.shape[-1] :], self.width, "scene", zero=True)
        x += dense(fold(edges, 2), self.width, "down", zero=True).reshape(x.shape)
        for block in range(3):
            x = Transformer(_heads(self.width), 3, self.dropout, name=f"block{block}")(x)
        x = norm(x, "norm").reshape(*grid, -1)

        narrow = 3 * self.width // 8
        fine = unfold(dense(x, 4 * narrow, "up"), 2) + dense(edges, narrow, "skip")
        for block in range(2):
            fine = Residual(name=f"fine{block}")(fine)
        fine = nn.silu(norm(fine, "fine_norm"))
        return Context(
            median=dense(fine, 8, "median", zero=True).astype(jnp.float32),
            style=dense(x.mean((0, 1)), 2, "style", zero=True).astype(jnp.float32),
            coarse=dense(x, 3 * self.width // 4, "coarse").reshape(grid[0] * grid[1], -1),
            fine=dense(fine, 3 * self.width // 16, "detail"),
            links=Links(name="links")(x),
        )


def _evidence(
    residual: Chroma, sigma: Float[Array, ""], context: Context, guides: Guides
) -> tuple[Float[Array, "h w offers 2"], Float[Array, "h w c"]]:
    """Average what is known over each token's links.

    Returns offers of how the chroma differs from the median, and facts to weigh them by.
    """
    grid = guides.reference.shape[:2]
    hinted, mask = jnp.split(haar.by_colour(guides.hints)[..., 0], [2], axis=-1)
    surprise = hinted - mask * haar.by_colour(context.median)[..., 0] / 2
    matched = (guides.reference[..., :2] - token_chroma(context.median)) * guides.reference[..., 3:]
    known = [token_chroma(residual), matched, *(block_mean(x, 2) for x in (surprise, hinted, mask))]
    stacked = jnp.concatenate(known, -1).reshape(grid[0] * grid[1], -1)
    averages = jnp.einsum("lqk,kc->qlc", context.links, stacked).reshape(*grid, _LINKS, -1)
    noisy, linked, surprise, hinted, mask = jnp.split(averages, [2, 4, 6, 8], axis=-1)

    # A token averages 16 pixels' noise; what is left after the links sets a Wiener gain.
    variance = jnp.square(context.links).sum(-1).T.reshape(*grid, _LINKS, 1) * sigma**2 / 16
    gain = _DOUBT**2 / (_DOUBT**2 + variance)
    floor = 1e-6
    offers = [gain * noisy, surprise / (mask + floor), linked, matched[:, :, None]]
    facts = [*offers, gain, hinted / (mask + floor), jnp.log1p(mask / floor) / 4, guides.reference]
    flat = jnp.concatenate([fact.reshape(*grid, -1) for fact in facts], -1)
    return jnp.concatenate(offers, 2), flat


class Denoiser(nn.Module):
    """From noisy chroma to the expected clean chroma."""

    @nn.compact
    def __call__(
        self, noisy: Chroma, sigma: Float[Array, ""], context: Context, guides: Guides
    ) -> Chroma:
        dtype, wide, narrow = context.fine.dtype, context.coarse.shape[-1], context.fine.shape[-1]
        residual = noisy - context.median
        offers, facts = _evidence(residual, sigma, context, guides)

        phases = jnp.log(sigma) * np.geomspace(0.2, 3, 8)
        style = jnp.concatenate([jnp.sin(phases), jnp.cos(phases), guides.style]).astype(dtype)
        style = nn.silu(dense(nn.silu(dense(style, 64, "style1")), 64, "style2"))

        pixels = [residual / jnp.sqrt(sigma**2 + 1), context.median / 2, guides.hints]
        fine = context.fine + dense(jnp.concatenate(pixels, -1).astype(dtype), narrow, "stem")
        fine = Residual(name="fine0")(fine + dense(style, narrow, "fine_style"))
        inputs = jnp.concatenate([fold(fine, 2), facts.astype(dtype)], -1)
        x = context.coarse + dense(inputs, wide, "down").reshape(-1, wide)
        for block in range(3):
            x = Transformer(_heads(wide), 3, name=f"block{block}")(x, style)
        fine += unfold(dense(norm(x, "norm"), 4 * narrow, "up").reshape(*facts.shape[:2], -1), 2)
        for block in (1, 2):
            fine = Residual(name=f"fine{block}")(fine)

        # Gating the offers, not redrawing them, passes on colours that training never saw.
        count = offers.shape[2]
        head = dense(fine, haar.BANDS * (count + 2), "head", zero=True).astype(jnp.float32)
        own, gates = jnp.split(haar.by_colour(head), [2], axis=2)
        offers = jax.image.resize(offers, (*fine.shape[:2], count, 2), "linear")
        taken = (gates[:, :, :, None] * offers[..., None]).sum(2) / 4
        return context.median + (own + taken).reshape(noisy.shape)
