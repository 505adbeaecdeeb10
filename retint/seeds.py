"""Random keys that depend on a seed, a photo and a sample's index, and on nothing else."""

from numbers import Integral

import jax
import numpy as np
from jaxtyping import Float, Int, UInt32

from retint.compute.tracing import stored_jit
from retint.errors import RetintError
from retint.methods import Keys


def _fingerprint(grey: Float[np.ndarray, "h w"]) -> int:
    """Which ninths of the photo are light. So coarse that saving it again seldom changes it."""
    ninths = np.array(
        [cell.mean() for band in np.array_split(grey, 3) for cell in np.array_split(band, 3, 1)]
    )
    # The margin keeps flat pictures from hanging on their rounding.
    return int((ninths > ninths.mean() + 0.01) @ (1 << np.arange(9)))


@stored_jit
def _keys(seed_and_stream: UInt32[np.ndarray, "2"], indices: Int[np.ndarray, " n"]) -> Keys:
    key = jax.random.fold_in(jax.random.key(seed_and_stream[0]), seed_and_stream[1])
    return jax.vmap(jax.random.fold_in, (None, 0))(key, indices)


def sample_keys(seed: int, indices: Int[np.ndarray, " n"], stream: int = 0) -> Keys:
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise RetintError(f"the seed must be a whole number from 0 to {2**32 - 1}, not {seed}")
    return _keys(np.array([seed, stream], np.uint32), indices)


def photo_keys(grey: Float[np.ndarray, "h w"], seed: int, indices: Int[np.ndarray, " n"]) -> Keys:
    """Photos get different noise, or one seed would give a whole album the same tint."""
    return sample_keys(seed, indices, _fingerprint(grey))
