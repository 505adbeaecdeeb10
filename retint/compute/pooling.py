"""Averaging over blocks of pixels."""

from jaxtyping import Array, Float


def block_mean(x: Float[Array, "*n h w c"], side: int) -> Float[Array, "*n y x c"]:
    """As a reshape, which beats `reduce_window` on a CPU."""
    *batch, height, width, channels = x.shape
    return x.reshape(*batch, height // side, side, width // side, side, channels).mean((-4, -2))
