import numpy as np
import pytest
import pywt

from retint.color import LUMA, MEAN, to_grey
from retint.errors import RetintError
from wacm_jax import haar
from wacm_jax.projections import data_residual
from wacm_jax.score import ScoreModel


def test_tensor_is_pywavelets_bands_in_colour_order(random):
    pictures = random.random((2, 6, 10, 3), np.float32)
    tensor = haar.transform(pictures)
    for colour in range(3):
        approximation, details = pywt.dwt2(pictures[..., colour], "haar")
        expected = np.stack([approximation, *details], -1)
        np.testing.assert_allclose(tensor[..., 4 * colour : 4 * colour + 4], expected, atol=1e-6)


def test_equation_1():
    a, b, c, d = 1.0, 2.0, 4.0, 8.0
    tensor = haar.transform(np.array([[a, b], [c, d]], np.float32)[..., None])
    expected = np.array([a + b + c + d, a + b - c - d, a - b + c - d, a - b - c + d]) / 2
    np.testing.assert_allclose(tensor[0, 0], expected, atol=1e-6)


@pytest.mark.parametrize("scaling", ["none", "unit"])
def test_decoding_undoes_encoding(random, scaling):
    model = ScoreModel(8, 4, 10, 1.0, 0.01, scaling)
    pictures = random.random((2, 8, 8, 3), np.float32)
    np.testing.assert_allclose(model.decode(model.encode(pictures)), pictures, atol=1e-6)


def test_unit_scaling_halves_the_approximation_and_centres_the_details():
    tensor = ScoreModel(8, 4, 10, 1.0, 0.01, "unit").encode(np.ones((1, 8, 8, 3), np.float32))
    np.testing.assert_allclose(tensor[0, 0, 0], [1, 0.5, 0.5, 0.5] * 3, atol=1e-6)


@pytest.mark.parametrize("scaling", ["none", "unit"])
@pytest.mark.parametrize("mix", [LUMA, MEAN])
def test_equation_12_grey_commutes_with_the_transform(random, mix, scaling):
    encode = ScoreModel(8, 4, 10, 1.0, 0.01, scaling).encode
    pictures = random.random((2, 8, 8, 3), np.float32)
    grey_bands = encode(to_grey(pictures, mix)[..., None])
    np.testing.assert_allclose(data_residual(encode(pictures), grey_bands, mix), 0, atol=1e-6)


@pytest.mark.parametrize("wavelet", ["db2", "db7", "sym4", "coif1"])
def test_other_wavelets_are_pywavelets_periodic_ones_and_invert(random, wavelet):
    picture = random.random((8, 12, 1), np.float32)
    tensor = haar.transform(picture, wavelet)
    approximation, details = pywt.dwt2(picture[..., 0], wavelet, "periodization")
    np.testing.assert_allclose(tensor, np.stack([approximation, *details], -1), atol=1e-5)
    np.testing.assert_allclose(haar.inverse(tensor, wavelet), picture, atol=1e-5)


def test_a_wavelet_that_is_not_orthogonal_is_refused():
    with pytest.raises(RetintError, match="bior2"):
        ScoreModel(8, 4, 10, 1.0, 0.01, "none", "bior2.2")
