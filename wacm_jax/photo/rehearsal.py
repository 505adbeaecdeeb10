"""Made-up steering for training, drawn from a photo's own true colours."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key

from retint.compute.pooling import block_mean
from wacm_jax.photo.guides import Descriptors, hint_tensor, match

_MOST_HINTS = 24


def hints(
    chroma: Float[Array, "size size 2"], key: Key[Array, ""]
) -> Float[Array, "rows columns 12"]:
    """Dots and strokes of true colour: mostly a few, and often on vivid things, as people's are."""
    keys = iter(jax.random.split(key, 8))
    size, flat = len(chroma), chroma.reshape(-1, 2)
    count = _MOST_HINTS ** jax.random.uniform(next(keys))
    vividness = jnp.square(flat - flat.mean(0)).sum(-1) + 0.01
    chance = jnp.where(jax.random.bernoulli(next(keys)), vividness, 1)
    centres = jax.random.choice(next(keys), size * size, (_MOST_HINTS,), p=chance / chance.sum())
    colours = flat[centres] + 0.08 * jax.random.normal(next(keys), (_MOST_HINTS, 2))

    angle, length, girth, dy, dx = jax.random.uniform(next(keys), (5, _MOST_HINTS, 1))
    is_stroke = jax.random.bernoulli(next(keys), 0.2, (_MOST_HINTS, 1))
    rows, columns = np.indices((size, size)).reshape(2, -1)
    down = rows - (centres[:, None] // size + dy - 0.5)
    right = columns - (centres[:, None] % size + dx - 0.5)
    cos, sin = jnp.cos(np.pi * angle), jnp.sin(np.pi * angle)
    radius = 0.75 + girth * jnp.where(is_stroke, 1.5, 0.4)
    along = (cos * down + sin * right) / (radius + is_stroke * length * size / 6)
    covered = along**2 + ((cos * right - sin * down) / radius) ** 2 <= 1
    # People keep a stroke inside its object; a dot may graze the next one.
    alike = jnp.square(flat - flat[centres, None]).sum(-1) < 0.15 + 0.1 * vividness[centres, None]
    covered &= (alike | ~is_stroke) & (jnp.arange(_MOST_HINTS)[:, None] < jnp.floor(count))
    layers = covered.sum(0)[:, None]
    painted = covered.T.astype(jnp.float32) @ colours / jnp.maximum(layers, 1)
    return hint_tensor(painted.reshape(size, size, 2), (layers > 0).reshape(size, size, 1))


def reference(
    chroma: Float[Array, "size size 2"], looks: Descriptors, key: Key[Array, ""]
) -> Float[Array, "grid grid 4"]:
    """Match a photo against itself, with each token's surroundings out of bounds.

    That errs as another photo's matches do, yet still leads to this photo's colours, so the
    denoiser learns to follow a reference.
    """
    tokens = block_mean(chroma, 4)
    places = np.indices(tokens.shape[:2]).reshape(2, -1)
    distance = jnp.abs(jnp.asarray(places)[:, :, None] - places[:, None, :]).max(0)
    reach, loss, jitter = jax.random.split(key, 3)
    radius = jax.random.choice(reach, jnp.array([0, 0, 1, 1, 2, 3, 5]))
    similarity = looks @ looks.T
    # No two photos match perfectly, so even a token's own place is only as good as a neighbour.
    runner_up = jnp.where(distance == 0, -1, similarity).max(-1, keepdims=True)
    similarity = jnp.minimum(similarity, runner_up + 0.1 * jax.random.uniform(jitter))
    similarity = jnp.where(distance < radius, -1, similarity)
    similarity -= 0.3 * jax.random.uniform(loss) ** 2 * (radius > 0)
    return match(similarity, tokens.reshape(-1, 2)).reshape(*tokens.shape[:2], 4)
