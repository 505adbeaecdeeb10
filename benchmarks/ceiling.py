"""The rate of a large float32 matrix product, against which all other work is measured."""

import statistics
import timeit

import jax


def matmul_gflops() -> tuple[str, float]:
    """The device's kind, and its rate."""
    side = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side))
    product = jax.jit(lambda a: jax.numpy.matmul(a, a, precision="highest"))
    times = timeit.repeat(lambda: product(matrix).block_until_ready(), number=1, repeat=15)
    return jax.devices()[0].device_kind, 2 * side**3 / statistics.median(times) / 1e9
