"""The shipped wacm-photo, on example photos that it has not learned from."""

import numpy as np
import pytest

from retint.arrays import rounded_grey
from retint.color import LUMA, to_chroma, to_grey
from retint.evaluation.metrics import diversity, psnr
from wacm_jax.photo import predictor

FACE, SUIT = np.s_[105:135, 205:245], np.s_[300:330, 110:170]


@pytest.fixture(scope="module")
def truth(example):
    return example("astronaut")


@pytest.fixture(scope="module")
def grey(truth):
    return rounded_grey(truth, LUMA)


@pytest.fixture(scope="module")
def plain(colorizer, grey):
    return colorizer.colorize(grey)


def chroma(picture, where):
    return to_chroma(picture[where].astype(float)).mean((0, 1))


def test_the_default_is_skin_coloured_keeps_the_grey_and_ignores_the_seed(colorizer, grey, plain):
    red, green, blue = plain[FACE].mean((0, 1))
    assert red > green + 15 and green > blue + 5
    np.testing.assert_allclose(to_grey(plain.astype(float)), grey, atol=1)
    np.testing.assert_array_equal(colorizer.colorize(grey, seed=7), plain)


def test_alternatives_differ_and_do_not_depend_on_their_number(colorizer, grey):
    three = colorizer.sample(grey, 3).astype(float)
    assert diversity(three) > 4
    assert np.abs(colorizer.sample(grey, 1)[0] - three[0]).mean() < 0.5


def test_a_hint_colours_its_object_alone_without_encoding_again(
    colorizer, grey, plain, monkeypatch
):
    colorizer.colorize(grey)
    monkeypatch.setattr(predictor, "_observe", None)
    hinted = colorizer.colorize(grey, hints=[(150, 280, "royalblue")])
    assert chroma(hinted, SUIT)[0] > chroma(plain, SUIT)[0] + 20
    np.testing.assert_allclose(chroma(hinted, FACE), chroma(plain, FACE), atol=8)


def test_a_stroke_steers_as_a_hint_does(colorizer, grey, plain):
    layer = np.zeros((*grey.shape, 4), np.uint8)
    layer[275:285, 120:170] = (65, 105, 225, 255)
    assert chroma(colorizer.colorize(grey, scribbles=layer), SUIT)[0] > chroma(plain, SUIT)[0] + 20


def test_a_reference_passes_on_its_colours(colorizer, truth, grey, plain):
    guided = colorizer.colorize(grey, reference=truth[:, ::-1])
    assert psnr(guided.astype(float), truth) > psnr(plain.astype(float), truth) + 2


@pytest.mark.parametrize("photo", [(1, 1), (20, 5000), (900, 400), (3000, 4000)])
def test_every_shape_is_seen_with_about_as_many_patches(colorizer, photo):
    usual, fine = (np.prod(colorizer.predictor.input_shape(photo, fine)) for fine in (False, True))
    assert usual == pytest.approx(np.prod(colorizer.predictor.input_shape((9, 9), False)), rel=0.15)
    assert fine > 1.6 * usual
