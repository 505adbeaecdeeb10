import jax
import numpy as np
import pytest

from wacm_jax.photo.evening import even_out

SKY, SKIN = np.array([2.0, -1.5]), np.array([-1.0, 1.5])


@pytest.fixture
def scene():
    """Chroma and grey of a clear sky."""
    return np.full((40, 40, 2), SKY, np.float32), np.full((160, 160, 1), 0.6, np.float32)


def test_a_halo_takes_the_colour_of_the_sky(scene):
    chroma, grey = scene
    grey[:, 80:84], chroma[:, 19:22] = 0.1, 0
    evened = np.array(jax.jit(even_out)(chroma, grey))
    assert (evened[:, [19, 21], 0] > 0.6 * SKY[0]).all()
    np.testing.assert_allclose(evened[:, 20], 0, atol=1e-4)
    np.testing.assert_allclose(evened[:, :10], chroma[:, :10], atol=1e-4)


def test_a_textured_thing_of_the_same_grey_keeps_its_colour_to_itself(scene, random):
    chroma, grey = scene
    grey[80:92, 80:92] += random.choice([-0.08, 0.08], (12, 12, 1))
    chroma[20:23, 20:23] = SKIN
    np.testing.assert_allclose(jax.jit(even_out)(chroma, grey), chroma, atol=0.03)
