import jax.numpy as jnp
import numpy as np
import pytest
from scipy.ndimage import zoom

from retint import finishing
from retint.arrays import resize
from retint.color import LUMA, to_chroma, to_grey


def finish(truth, **strip):
    grey = to_grey(truth)
    guide = resize(grey, finishing.guide_shape((40, 40)))
    field = finishing.fit(finishing.lift(jnp.array(resize(truth, (40, 40))), guide, 1.0), guide)
    top = strip.get("top", 0)
    return finishing.paint(field, grey[top:], LUMA, np.float32, **strip)


def disc():
    rows, columns = np.indices((600, 700))
    radius = np.hypot(rows - 290, columns - 333)
    return np.where(radius[..., None] < 170, [0.6, 0.1, 0.1], [0.6, 0.75, 0.95]).astype("f"), radius


def test_colour_stops_at_the_photos_edge():
    truth, radius = disc()
    error = np.abs(to_chroma(finish(truth) - truth)).max(-1)
    stretched = resize(resize(truth, (40, 40)), truth.shape[:2])
    plain_error = np.abs(to_chroma(stretched - truth)).max(-1)
    beside_edge = np.abs(radius - 170) < 8
    assert error[beside_edge].mean() < plain_error[beside_edge].mean() / 4
    assert error[np.abs(radius - 170) > 40].max() < 0.003


def test_a_strip_is_the_same_as_that_part_of_the_whole():
    truth, _ = disc()
    strip = finish(truth, top=301, photo_height=600)
    np.testing.assert_allclose(strip, finish(truth)[301:], atol=1e-4)


def test_resizing_keeps_the_picture_centred():
    ramp = np.linspace(0.2, 0.8, 50, dtype="f")[None].repeat(7, 0)
    for width in (13, 50, 64, 280):
        resized = resize(ramp, (20, width))
        assert resized.shape == (20, width)
        np.testing.assert_allclose(resized + resized[:, ::-1], 1, atol=0.004)


def test_an_enlarged_ramp_has_no_stairs():
    steps = np.diff(resize(np.arange(0, 250, 10, dtype=np.uint8)[None], (1, 100))[0, 8:-8])
    np.testing.assert_allclose(255 * steps, 2.5, atol=1e-3)


@pytest.mark.parametrize("shape", [(7, 5), (300, 420), (1500, 1400), (20, 3000)])
def test_painting_interpolates_the_field_at_any_scale(random, shape):
    field = np.zeros((4, 140, 150), np.float32)
    field[2] = random.uniform(-0.1, 0.1, field.shape[1:])
    painted = finishing.paint(jnp.array(field), np.full(shape, 0.5, np.float32), LUMA, np.float32)
    expected = zoom(field[2], np.divide(shape, (140, 150)), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(to_chroma(painted)[..., 0], expected, atol=1e-4)
