"""Make a new colour photo look like an old grey one."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.fft import dct
from jaxtyping import Array, Float, Key

from retint.color import LUMA
from wacm_jax.photo.blocks import fold, unfold

Square = Float[Array, "size size"]
Scalar = Float[Array, ""]


def blur(grey: Square, sigma: Scalar) -> Square:
    offsets = np.arange(len(grey))
    kernel = jax.nn.softmax(-jnp.square((offsets[:, None] - offsets) / sigma) / 2)
    return kernel @ grey @ kernel.T


def jpeg(grey: Square, coarseness: Scalar) -> Square:
    """Round 8×8 cosine coefficients, more coarsely as their frequency rises."""
    size = len(grey)
    basis = dct(jnp.eye(8), norm="ortho")
    basis = jnp.kron(basis, basis)
    steps = coarseness * (2 + np.add.outer(np.arange(8), np.arange(8)).ravel()) / 255
    blocks = fold(jnp.pad(grey, (0, -size % 8), mode="edge")[..., None], 8) @ basis
    return unfold((jnp.round(blocks / steps) * steps) @ basis.T, 8)[:size, :size, 0]


def age(
    rgb: Float[Array, "size size 3"], key: Key[Array, ""], share: float
) -> tuple[Square, Float[Array, "size size 3"]]:
    """The grey picture, aged with probability `share`, and the colours it should get back."""
    keys = iter(jax.random.split(key, 32))
    aged = jax.random.bernoulli(next(keys), share)

    def sometimes(chance: float) -> Array:
        return aged & jax.random.bernoulli(next(keys), chance)

    def between(low: float, high: float, shape: tuple[int, ...] = ()) -> Array:
        return jax.random.uniform(next(keys), shape, minval=low, maxval=high)

    # Early film was blind to red, and later photographers used yellow and red filters.
    weights = jnp.square(between(0.05, 1, (3,))) * jnp.array([1.0, 1.3, 0.8])
    weights = jnp.where(sometimes(0.25), weights.at[0].set(0), weights)
    mix = jnp.where(sometimes(0.6), weights / weights.sum(), jnp.array(LUMA))
    grey = (rgb * mix).sum(-1)

    toned = jnp.maximum(grey, 1e-4) ** jnp.exp(between(-0.45, 0.45))
    toned += between(-0.3, 0.7) * (toned * toned * (3 - 2 * toned) - toned)
    grey = jnp.where(sometimes(0.7), toned, grey)
    ramp = jnp.linspace(-1, 1, len(grey))
    vignette = 1 - between(0, 0.2) * (ramp[:, None] ** 2 + ramp**2)
    grey = jnp.where(sometimes(0.2), grey * vignette, grey)

    # Sharpening counts too: good scans are crisper than the small training photos.
    soft = blur(grey, between(0.6, 1.8))
    grey = jnp.where(sometimes(0.25), soft, grey + sometimes(0.6) * between(0, 1.5) * (grey - soft))

    margins = sometimes(0.15) * between(0.01, 0.18, (2, 2)) * (between(0, 1, (2, 2)) < 0.85)
    rows, columns = ((ramp >= -1 + near) & (ramp <= 1 - far) for near, far in margins)
    inside = rows[:, None] & columns
    grey = jnp.where(inside, grey, jnp.where(sometimes(0.6), between(0, 0.1), between(0.8, 1)))

    black, white = between(0, 0.25), between(0.7, 1)
    grey = jnp.where(sometimes(0.4), black + (white - black) * grey, grey)
    grain = blur(jax.random.normal(next(keys), grey.shape), between(0.3, 0.8))
    grey += sometimes(0.5) * between(0, 0.05) * grain
    grey = jnp.where(sometimes(0.25), jpeg(grey, between(1, 6)), grey)
    return jnp.clip(grey, 0, 1), rgb * inside[..., None]
