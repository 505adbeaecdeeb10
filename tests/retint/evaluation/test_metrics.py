import itertools

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from retint.color import LUMA
from retint.evaluation.metrics import (
    Scoreboard,
    colourfulness,
    diversity,
    lightness_map,
    order_error,
    psnr,
    ssim,
)


def test_psnr_and_ssim_are_scikit_images(random):
    truth = random.uniform(0, 255, (30, 41, 3))
    result = truth + random.normal(0, 20, truth.shape)
    assert psnr(result, truth) == pytest.approx(
        peak_signal_noise_ratio(truth, result, data_range=255)
    )
    assert ssim(result, truth) == pytest.approx(
        structural_similarity(truth, result, data_range=255, channel_axis=-1)
    )


def test_colourfulness_of_plain_cases():
    assert colourfulness(np.full((4, 4, 3), 90.0)) == 0
    red_and_green = np.array([[[200.0, 0, 100], [0, 200, 100]]])
    assert colourfulness(red_and_green) == pytest.approx(200)


def test_palette_runs_from_0_for_the_same_colours_to_1_for_others():
    red, blue = (np.full((8, 8, 3), colour, float) for colour in ([200, 0, 0], [0, 0, 200]))
    for results, distance in (([red], 0), ([blue], 1)):
        board = Scoreboard(LUMA)
        board.add(results, red)
        assert board.figures()["palette"] == pytest.approx(distance)


def test_the_oracle_picks_each_photos_best_sample():
    truth = np.full((8, 8, 3), [200.0, 100, 50])
    board = Scoreboard(LUMA)
    board.add([truth + 25.5, truth + 2.55], truth)
    assert board.figures()["psnr"] == pytest.approx(30)
    assert board.figures()["psnr_best"] == pytest.approx(40)


@pytest.mark.parametrize("levels", [3, 256])
def test_loe_is_a_brute_force_count(random, levels):
    first, second = random.integers(0, levels, (2, 11, 13), np.uint8)
    pairs = itertools.product(zip(first.flat, second.flat, strict=True), repeat=2)
    flips = sum((a >= b) != (c >= d) for (a, c), (b, d) in pairs)
    assert order_error(first, second) == pytest.approx(flips / first.size)


def test_loe_looks_at_the_largest_channel_at_a_short_side_of_50():
    lightness = lightness_map(np.full((100, 300, 3), [10.0, 200, 30]))
    np.testing.assert_array_equal(lightness, np.full((50, 150), 200))


def test_diversity_is_the_distance_between_pairs_of_samples(random):
    results = random.uniform(0, 255, (4, 5, 6, 3))
    squares = [np.mean((a - b) ** 2) for a, b in itertools.combinations(results, 2)]
    assert diversity(results) == pytest.approx(np.sqrt(np.mean(squares)))


def test_the_margin_of_a_mean_is_the_textbooks(random):
    truth, board = np.full((8, 8, 3), [200.0, 100, 50]), Scoreboard(LUMA)
    decibels = random.uniform(20, 40, 60)
    for value in decibels:
        board.add([truth - 255 * 10 ** (-value / 20)], truth)
    assert board.margins()["psnr"] == pytest.approx(1.96 * decibels.std() / 60**0.5, rel=0.1)
