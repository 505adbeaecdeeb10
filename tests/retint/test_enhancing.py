"""The options of WACM's section IV-F: detail boosting and the bilateral solver."""

import numpy as np
import pytest
import pyvips
from scipy.ndimage import convolve, gaussian_filter
from skimage.color import gray2rgb, rgb2lab

from retint import Colorizer, RetintError, bilateral_solver
from retint.boosting import boost_array, saliency
from retint.color import LUMA, to_chroma, to_grey
from retint.photo import read_photo
from tests.scans import save


@pytest.fixture
def grey(random):
    picture = 0.3 + 0.1 * random.random((40, 56), np.float32)
    picture[10:25, 20:45] += 0.45
    return picture


def achanta(grey):
    lightness = rgb2lab(gray2rgb(grey))[..., 0]
    kernel = np.outer(*[[1, 4, 6, 4, 1]] * 2) / 256
    distance = np.abs(convolve(lightness, kernel, mode="nearest") - lightness.mean())
    return distance / distance.max()


def test_saliency_is_achantas(grey):
    measured = saliency(pyvips.Image.new_from_array(grey)).numpy()
    np.testing.assert_allclose(measured, achanta(grey), atol=2e-3)


def test_boosting_is_kims_formula_weighted_by_saliency(grey):
    b1, b2, b3 = (gaussian_filter(grey, sigma, mode="nearest") for sigma in (1, 2, 4))
    detail = (1 - 0.5 * np.sign(grey - b1)) * (grey - b1) + 0.5 * (b1 - b2) + 0.25 * (b2 - b3)
    expected = (grey + achanta(grey) * detail).clip(0, 1)
    assert np.abs(expected - grey).max() > 0.05
    np.testing.assert_allclose(boost_array(grey), expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (3, 90)])
def test_boosting_leaves_a_flat_picture_alone(shape):
    np.testing.assert_allclose(boost_array(np.full(shape, 51, np.uint8)), 0.2, atol=1e-4)


def test_a_file_is_boosted_as_its_array_is_and_keeps_its_alpha(grey, random, tmp_path):
    pixels = np.dstack([grey * 255, random.integers(0, 256, grey.shape)]).astype(np.uint8)
    photo = read_photo(save(tmp_path / "a.png", pixels), 0, LUMA).boosted()
    np.testing.assert_allclose(photo.overview, boost_array(pixels[..., 0]), atol=1e-5)
    np.testing.assert_allclose(photo.planes[1].numpy() * 255, pixels[..., 1], atol=1e-3)


def test_the_solver_agrees_with_a_dense_solve(grey, random):
    target = random.normal(size=grey.shape) + 4 * grey
    places = [*np.indices(grey.shape) // 8, np.floor(grey * 255 / 8)]
    cells, vertex = np.unique(np.stack(places, -1).reshape(-1, 3), axis=0, return_inverse=True)
    splat = np.eye(len(cells))[vertex.ravel()].T
    apart = np.abs(cells[:, None] - cells).sum(-1)
    blur = 6 * (apart == 0) + (apart == 1)
    counts, n = splat.sum(1), np.ones(len(cells))
    for _ in range(10):
        n = np.sqrt(n * counts / (blur @ n))
    laplacian = np.diag(n * (blur @ n)) - n[:, None] * blur * n
    system = bilateral_solver.SMOOTHNESS * laplacian + np.diag(counts)
    centred = np.stack([*(np.indices(grey.shape) + 0.5) / 8, grey * 255 / 8], -1) - 0.5
    tents = np.maximum(1 - np.abs(centred.reshape(-1, 1, 3) - cells), 0).prod(-1)
    expected = tents @ np.linalg.solve(system, splat @ target.ravel()) / tents.sum(1)
    solved = bilateral_solver.smooth(target[None], grey)
    np.testing.assert_allclose(solved.ravel(), expected, atol=1e-3)


def test_the_solver_leaves_no_blocks_in_a_ramp():
    ramp = np.tile(np.arange(320.0), (16, 1))
    solved = bilateral_solver.smooth(ramp[None], np.full(ramp.shape, 0.5))
    np.testing.assert_allclose(np.diff(solved)[..., 40:-40], 1, atol=0.05)


def test_the_options_change_what_they_say(tiny_wacm, grey):
    colorizer = Colorizer.load(tiny_wacm)
    plain = colorizer.colorize(grey, saturation=0.1)
    smooth = colorizer.colorize(grey, saturation=0.1, smooth=True)
    np.testing.assert_allclose(to_grey(smooth), grey, atol=1e-5)
    wobble = [np.abs(np.diff(to_chroma(result)[27:], axis=1)).mean() for result in (smooth, plain)]
    assert wobble[0] < wobble[1]
    boosted = colorizer.colorize(grey, boost=True)
    np.testing.assert_allclose(to_grey(boosted), boost_array(grey), atol=1e-5)
    with pytest.raises(RetintError, match="choose one"):
        colorizer.colorize(grey, smooth=True, raw=True)
