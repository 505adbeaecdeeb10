import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.signal import correlate2d

from capsnet_jax.capsules import route, spread, squash, transposed_convolutions


def sabour(u, weights, iterations):
    """Procedure 1 of Sabour et al. for one picture, a capsule at a time."""
    inputs, outputs = range(len(u)), range(weights.shape[1])
    votes = [[weights[i, j] @ u[i] for j in outputs] for i in inputs]
    b = np.zeros((len(inputs), len(outputs)))
    for _ in range(iterations):
        c = [np.exp(b[i]) / np.exp(b[i]).sum() for i in inputs]
        s = [sum(c[i][j] * votes[i][j] for i in inputs) for j in outputs]
        v = [(x @ x) / (1 + x @ x) * x / np.linalg.norm(x) for x in s]
        for i, j in itertools.product(inputs, outputs):
            b[i, j] += votes[i][j] @ v[j]
    return np.array(c), np.array(v)


@pytest.fixture
def u(random):
    return squash(jnp.array(random.normal(size=(2, 6, 3, 4))))


@pytest.fixture
def weights(random):
    return jnp.array(random.normal(size=(3, 5, 7, 4)))


@pytest.mark.parametrize("iterations", [1, 3])
def test_routing_is_sabours_for_each_picture(u, weights, iterations):
    couplings, outputs = route(u, weights, iterations)
    unshared = np.tile(weights, (6, 1, 1, 1))
    for picture in range(2):
        c, v = sabour(np.array(u[picture]).reshape(18, 4), unshared, iterations)
        np.testing.assert_allclose(couplings[picture].reshape(18, 5), c, atol=1e-5)
        np.testing.assert_allclose(outputs[picture], v, atol=1e-5)


def test_the_gradient_passes_through_every_iteration(u, weights, random):
    def total(x):
        return sabour(x.reshape(18, 4), np.tile(weights, (6, 1, 1, 1)), 3)[1].sum()

    start, direction = np.array(u[:1], float), random.normal(size=u[:1].shape)
    slope = (total(start + 1e-6 * direction) - total(start - 1e-6 * direction)) / 2e-6
    gradient = jax.jit(jax.grad(lambda x: route(x, weights, 3)[1].sum()))(u[:1])
    np.testing.assert_allclose(np.sum(gradient * direction), slope, rtol=1e-3)


def test_routing_forms_neither_votes_nor_weights_for_each_picture():
    u, weights = jnp.zeros((4, 225, 32, 16)), jnp.zeros((32, 10, 16, 16))
    program = jax.make_jaxpr(lambda: route(u[:, :8], weights, 3))()
    largest = max(out.aval.size for equation in program.eqns for out in equation.outvars)
    assert largest < weights.size


def test_squash_is_finite_at_zero_and_keeps_direction():
    np.testing.assert_allclose(squash(jnp.array([3.0, 4.0])), np.array([0.6, 0.8]) * 25 / 26, 1e-6)
    assert not squash(jnp.zeros(4)).any()
    np.testing.assert_allclose(jax.jacobian(squash)(jnp.zeros(4)), 0, atol=1e-5)


def test_each_capsule_gets_back_the_outputs_that_it_is_coupled_to(u, weights):
    couplings, outputs = route(u, weights, 3)
    expected = sum(couplings[1, 4, 2, j] * weights[2, j].T @ outputs[1, j] for j in range(5))
    np.testing.assert_allclose(spread(couplings, outputs, weights)[1, 4, 2], expected, atol=1e-5)


def test_each_component_has_its_own_transposed_convolution(random):
    x, kernels = random.normal(size=(1, 6, 6, 2, 3)), random.normal(size=(5, 5, 3, 2, 2))
    result = transposed_convolutions(jnp.array(x.reshape(1, 6, 6, 6)), jnp.array(kernels))
    for t, k in itertools.product(range(2), range(3)):
        expected = sum(correlate2d(x[0, ..., s, k], kernels[..., k, s, t], "same") for s in (0, 1))
        np.testing.assert_allclose(result.reshape(x.shape)[0, ..., t, k], expected, atol=1e-4)
