"""What is known about the picture, as corrections that any sampler applies to its estimate."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from retint.color import Mix, to_grey
from wacm_jax import haar
from wacm_jax.layers import Maps
from wacm_jax.schedules import Step

Projection = Callable[[Maps, Step], Maps]
Tensor = Float[Array, "n h w channels"]
GreyBands = Float[Array, "n h w bands"]
"""The grey picture's four sub-bands, or in the intensity domain the picture itself."""


def data_residual(x: Tensor, grey: GreyBands, mix: Mix) -> GreyBands:
    """Eq. 14: how far each sub-band's grey is from the observed one."""
    colours = x.reshape(*x.shape[:-1], 3, -1).swapaxes(-1, -2)
    return jnp.asarray(to_grey(colours, mix)) - grey


def structure_residual(x: Tensor, grey: GreyBands) -> Float[Array, "n 1 1 channels"]:
    """Eq. 15: how far each detail channel's mean is from that of its grey band."""
    gap = x.mean((1, 2), keepdims=True) - jnp.tile(grey.mean((1, 2), keepdims=True), 3)
    return gap * np.tile(haar.IS_DETAIL[: grey.shape[-1]], 3)


def data_consistency(grey: GreyBands, mix: Mix, along: Mix) -> Projection:
    """Move R, G and B in the proportions `along`; a gain of 1 removes the whole residual."""
    direction = np.repeat(np.array(along) / np.dot(along, mix), grey.shape[-1])
    return lambda x, step: x - step.data_gain * direction * jnp.tile(data_residual(x, grey, mix), 3)


def structure_consistency(grey: GreyBands) -> Projection:
    return lambda x, step: x - step.structure_gain * structure_residual(x, grey)


def hint_consistency(hints: Float[Array, "h w 12"]) -> Projection:
    """For a Haar tensor of chroma. `hints` is that of the hinted chroma and of its mask."""
    wanted, mask = jnp.split(haar.inverse(hints), [2], axis=-1)
    return lambda x, step: x - step.data_gain * haar.transform(mask * haar.inverse(x) - wanted)
