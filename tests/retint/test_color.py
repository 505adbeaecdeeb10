import jax.numpy as jnp
import numpy as np
import pytest

from retint.color import LUMA, MEAN, compose, to_chroma, to_grey

MIXES = pytest.mark.parametrize("mix", [LUMA, MEAN])


def test_chroma_is_jpegs():
    expected = [[-0.168736, 0.5], [-0.331264, -0.418688], [0.5, -0.081312]]
    np.testing.assert_allclose(to_chroma(np.eye(3)), expected, atol=1e-6)


@MIXES
def test_compose_undoes_the_split(random, mix):
    rgb = jnp.array(random.random((500, 3)))
    np.testing.assert_allclose(compose(to_grey(rgb, mix), to_chroma(rgb), mix), rgb, atol=1e-5)


@MIXES
def test_colours_out_of_gamut_keep_grey_and_hue_and_go_to_its_edge(random, mix):
    grey = jnp.array(random.uniform(0.05, 0.95, 500))
    angle = random.uniform(-3, 3, 500)
    rgb = compose(grey, jnp.stack([np.cos(angle), np.sin(angle)], -1), mix)
    cb, cr = to_chroma(rgb).T
    np.testing.assert_allclose(to_grey(rgb, mix), grey, atol=1e-6)
    np.testing.assert_allclose(np.arctan2(cr, cb), angle, atol=1e-4)
    np.testing.assert_allclose(np.minimum(rgb, 1 - rgb).min(-1), 0, atol=1e-6)
