"""Hints, references and styles, in the form that the denoiser reads."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from wacm_jax import haar
from wacm_jax.photo.encoder import TAPS

Descriptors = Float[Array, "tokens c"]

_MATCH_TEMPERATURE = 0.03


def descriptors(features: Float[Array, "taps all 384"]) -> Descriptors:
    """Unit vectors for matching patches, from the deeper taps, which know things over textures."""
    deep = jax.nn.standardize(features[len(TAPS) // 2 :, 1:].astype(jnp.float32))
    joined = jnp.concatenate(list(deep), -1)
    return jax.lax.stop_gradient(joined / joined.shape[-1] ** 0.5)


def match(
    similarity: Float[Array, "tokens others"], chroma: Float[Array, "others 2"]
) -> Float[Array, "tokens 4"]:
    """Each token's chroma according to the other photo's tokens that are most like it."""
    weights = jax.nn.softmax(similarity / _MATCH_TEMPERATURE)
    likeness = (weights * similarity).sum(-1, keepdims=True)
    return jnp.concatenate([weights @ chroma, 4 * likeness - 3, jnp.ones_like(likeness)], -1)


def hint_tensor(
    chroma: Float[Array, "y x 2"], mask: Bool[Array, "y x 1"]
) -> Float[Array, "rows columns 12"]:
    return haar.transform(jnp.concatenate([chroma * mask, mask], -1))


def style_of(chroma: Float[Array, "y x 2"]) -> Float[Array, "2"]:
    """The logarithms of how varied the chroma is, and of how strong its overall cast."""
    spread = jnp.sqrt(chroma.var((0, 1)).sum())
    return jnp.log(0.1 + jnp.stack([spread, jnp.linalg.norm(chroma.mean((0, 1)))]))


def style_guide(style: Float[Array, "2"], given: Bool[Array, "2"]) -> Float[Array, "4"]:
    return jnp.concatenate([style * given, given])
