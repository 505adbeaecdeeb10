import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from retint.color import LUMA
from retint.metrics import Scoreboard, colourfulness, psnr, ssim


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
        board.add(np.stack(results), red)
        assert board.figures()["palette"] == pytest.approx(distance)


def test_the_oracle_picks_each_photos_best_sample():
    truth = np.full((8, 8, 3), [200.0, 100, 50])
    board = Scoreboard(LUMA)
    board.add(np.stack([truth + 25.5, truth + 2.55]), truth)
    assert board.figures()["psnr"] == pytest.approx(30)
    assert board.figures()["psnr_best"] == pytest.approx(40)
