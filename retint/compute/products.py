"""The networks' large products, in the arithmetic that the device is fastest at.

At JAX's default matmul precision a TPU rounds factors to bfloat16 and a GPU to TF32, but a CPU
keeps float32 even if it multiplies bfloat16 twice as fast. Here it rounds too. Under
`jax.default_matmul_precision("highest")`, nothing is rounded on any device.
"""

from functools import cache
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Rows = Float[Array, "*size k"]
Matrix = Float[Array, "k n"]
Product = Float[Array, "*size n"]

_CPU_FLAGS = Path("/proc/cpuinfo")


@cache
def _cpu_has_bfloat16() -> bool:
    return _CPU_FLAGS.exists() and "avx512_bf16" in _CPU_FLAGS.read_text()


def rounds() -> bool:
    """The one choice between XLA's own arithmetic and ours."""
    is_allowed = jax.default_matmul_precision.value in (None, "default")
    return is_allowed and jax.default_backend() == "cpu" and _cpu_has_bfloat16()


@jax.custom_jvp
def rounded_product(x: Rows, y: Matrix) -> Product:
    rows = x.reshape(-1, x.shape[-1]).astype(jnp.bfloat16)
    result = jnp.dot(rows, y.astype(jnp.bfloat16), preferred_element_type=jnp.float32)
    return result.reshape(*x.shape[:-1], -1).astype(x.dtype)


# JAX's own derivative would mix the two types, for which XLA has no fast kernel.
@rounded_product.defjvp
def _exact_derivative(
    factors: tuple[Rows, Matrix], changes: tuple[Rows, Matrix]
) -> tuple[Product, Product]:
    (x, y), (dx, dy) = factors, changes
    return rounded_product(x, y), dx @ y + x @ dy


def dot_general(x: Rows, y: Matrix, *_: Any, **__: Any) -> Product:
    """For `nn.Dense`."""
    return rounded_product(x, y) if rounds() else x @ y


def as_factor(matrix: Float[np.ndarray, "*k n"]) -> Float[np.ndarray, "*k n"]:
    """Fixed weights, rounded once if every product would round them."""
    return matrix.astype(jnp.bfloat16) if rounds() else matrix
