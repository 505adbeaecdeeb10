import jax
import jax.numpy as jnp
import numpy as np
import pytest

from retint.color import LUMA, to_grey
from retint.training.config import load_config
from wacm_jax.predictor import draw
from wacm_jax.score import ScoreModel


def model_of(name, **overrides):
    small = {"model.width": "2", "data.size": "8"}
    return ScoreModel.from_config(load_config(name, small | overrides))


@pytest.mark.parametrize("wavelet", ["none", "db2"])
def test_every_domain_samples_the_same_gaussian(wavelet):
    """White noise is the same in any orthogonal basis, and so is its posterior."""
    model = model_of("wacm_church", **{"model.wavelet": wavelet})
    centre = np.array([0.6, 0.5, 0.3], np.float32)
    mean = model.encode(np.full((1, 8, 8, 3), centre))

    @jax.tree_util.Partial
    def score(x, level):
        return (mean - x) / (0.1**2 + jnp.asarray(model.sigmas)[level, None, None, None] ** 2)

    grey = np.full((64, 8, 8), to_grey(centre), np.float32)
    samples = np.array(
        draw(score, model, grey, jax.random.split(jax.random.key(0), 64), LUMA, None)
    )
    np.testing.assert_allclose(to_grey(samples), grey, atol=1e-5)
    np.testing.assert_allclose(samples.mean((0, 1, 2)), centre, atol=0.01)
    assert (samples[..., 0] - samples[..., 2]).std() == pytest.approx(0.1 * 2**0.5, rel=0.15)


def test_the_intensity_config_sees_pixels():
    assert model_of("wacm_intensity").tensor_shape == (8, 8, 3)


def test_divided_networks_never_see_each_others_bands(random):
    model = model_of("wacm_divide")
    x, level = random.random((3, 4, 4, 12), np.float32), np.zeros(3, int)
    is_low = np.arange(12) % 4 == 0
    x[1, ..., is_low], x[2, ..., ~is_low] = x[0, ..., is_low], x[0, ..., ~is_low]
    shapes = jax.eval_shape(model.network().init, jax.random.key(0), x, level)["params"]
    weights = jax.tree.map(lambda leaf: random.normal(0, 0.3, leaf.shape), shapes)
    base, same_low, same_high = np.array(jax.jit(model.score)(weights, x, level))
    np.testing.assert_allclose(same_low[..., is_low], base[..., is_low], atol=1e-5)
    np.testing.assert_allclose(same_high[..., ~is_low], base[..., ~is_low], atol=1e-5)
    assert np.abs(same_high[..., is_low] - base[..., is_low]).max() > 1e-3
