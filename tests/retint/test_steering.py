import numpy as np
import pytest

from retint import RetintError
from retint.color import LUMA, to_chroma, to_grey
from retint.steering import hint_map, parse_color, parse_hint

PHOTO = (200, 400)
GREY = np.full((20, 20), 0.4, np.float32)


@pytest.mark.parametrize("spelling", ["navy", "Navy", "#000080", "000080", " rgb(0,0,128)"])
def test_spellings_of_a_colour(spelling):
    np.testing.assert_allclose(parse_color(parse_hint(f"1, 2,{spelling}")[2]), [0, 0, 128 / 255])


@pytest.mark.parametrize("text", ["1,2", "a,b,red", "1,2,reddish", "1,2,"])
def test_malformed_hints_are_refused(text):
    with pytest.raises(RetintError):
        parse_hint(text)


@pytest.mark.parametrize("hint", [(400, 5, "red"), (5, -1, "red"), (np.nan, 5, "red"), (5, "red")])
def test_misplaced_hints_are_refused(hint):
    with pytest.raises(RetintError):
        hint_map([hint], None, PHOTO, GREY, LUMA)


def test_a_hint_lands_at_x_then_y_and_takes_the_photos_lightness():
    colour = parse_color("#c08060")
    expected = to_chroma(colour * 0.4 / to_grey(colour))
    for shade in ("#c08060", "#604030"):
        wanted = hint_map([(300, 50, shade)], None, PHOTO, GREY, LUMA)
        np.testing.assert_allclose(wanted[5, 15], [*expected, 1], atol=1e-5)
        assert wanted[..., 2].sum() == 9


def test_a_thin_scribble_counts_in_full_and_hidden_colour_not_at_all():
    layer = np.full((*PHOTO, 4), (0, 255, 0, 0), np.uint8)
    layer[55, 100:300] = (192, 128, 96, 255)
    wanted = hint_map([], layer, PHOTO, GREY, LUMA)
    dot = hint_map([(200, 55, "#c08060")], None, PHOTO, GREY, LUMA)
    np.testing.assert_allclose(wanted[5, 10], dot[5, 10], atol=1e-3)
    assert not wanted[10:].any()


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        (np.zeros((20, 40, 4), np.uint8), "40×20 but the photo is 400×200"),
        (np.zeros((*PHOTO, 3), np.uint8), "nothing transparent"),
        (np.full((*PHOTO, 4), 255, np.uint8), "nothing transparent"),
        (np.zeros((*PHOTO, 4), np.uint8), "empty"),
    ],
)
def test_unusable_scribbles_are_refused(layer, reason):
    with pytest.raises(RetintError, match=reason):
        hint_map([], layer, PHOTO, GREY, LUMA)
