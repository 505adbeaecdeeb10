import flax.linen as nn
import jax
import numpy as np
import pytest

from retint.compute import convolution, products


@pytest.fixture(autouse=True)
def rounding_on_any_processor(monkeypatch):
    monkeypatch.setattr(products, "_cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    monkeypatch.setattr(convolution, "_FEWEST_CHANNELS", 1)
    monkeypatch.setattr(convolution, "_FEWEST_PIXELS", 1)


def errors(ours, theirs, x, kernel, precision="default"):
    """Relative, in the result and in both gradients."""

    def outcomes(layer):
        def apply(x, kernel):
            return layer.apply({"params": {"kernel": kernel}}, x)

        result, pull = jax.vjp(apply, x, kernel)
        return result, *pull(np.sin(np.arange(result.size, dtype="f")).reshape(result.shape))

    with jax.default_matmul_precision(precision):
        measured = jax.jit(lambda: outcomes(ours))()
    with jax.default_matmul_precision("highest"):
        exact = jax.jit(lambda: outcomes(theirs))()
    return [np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(measured, exact, strict=True)]


@pytest.mark.parametrize(
    ("batch", "height", "dilation", "padding"),
    [
        (1, 8, 1, "SAME"),
        (3, 8, 2, "SAME"),
        (2, 16, 4, 4),
        (2, 6, 1, 0),
        (2, 12, 2, 0),
        (2, 7, 1, 1),
    ],
)
def test_convolution_and_its_gradients_are_xlas(random, batch, height, dilation, padding):
    theirs = nn.Conv(6, (3, 3), padding=padding, kernel_dilation=dilation, use_bias=False)
    ours = theirs.clone(conv_general_dilated=convolution.conv_general_dilated)
    x = random.standard_normal((batch, height, 11, 5), np.float32)
    kernel = random.standard_normal((3, 3, 5, 6), np.float32)
    rounded = errors(ours, theirs, x, kernel)
    assert max(rounded) < 0.01
    assert height % 2 or min(rounded) > 1e-4


def test_the_highest_precision_rounds_nothing(random):
    theirs = nn.Dense(6, use_bias=False)
    ours = theirs.clone(dot_general=products.dot_general)
    x, kernel = (random.standard_normal(shape, np.float32) for shape in ((4, 3, 50), (50, 6)))
    assert 1e-4 < max(errors(ours, theirs, x, kernel)) < 0.01
    assert max(errors(ours, theirs, x, kernel, "highest")) < 1e-6
