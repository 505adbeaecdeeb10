"""Turn a user's hints and scribbles into one map of wanted chroma."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from jaxtyping import Float, Shaped
from PIL import ImageColor

from retint.arrays import Shape, checked, resize, to_unit
from retint.color import Mix, to_chroma, to_grey
from retint.errors import RetintError

Hint = tuple[float, float, str]
"""Pixels from the left, pixels from the top, and a hex colour or CSS name."""

_SCRIBBLE_COVERAGE = 0.02  # a stroke that covers this much of a cell counts in full


def parse_color(color: str) -> Float[np.ndarray, "3"]:
    """RGB in 0..1. The # of a hex colour is optional, since shells take it for a comment."""
    for spelling in (str(color).strip(), f"#{str(color).strip()}"):
        try:
            return np.array(ImageColor.getrgb(spelling)[:3], np.float32).clip(0, 255) / 255
        except ValueError:
            continue
    raise RetintError(f"unknown colour {color!r}: give hex such as #aa3322, or a CSS name")


def parse_hint(text: str) -> Hint:
    """Read X,Y,COLOR."""
    try:
        x, y, color = text.split(",", 2)
        hint = float(x), float(y), color
    except ValueError:
        raise RetintError(f"a hint is X,Y,COLOR, such as 120,80,navy, not {text!r}") from None
    parse_color(color)
    return hint


def _chroma_at(
    rgb: Float[np.ndarray, "*size 3"], grey: Float[np.ndarray, "*size"], mix: Mix
) -> Float[np.ndarray, "*size 2"]:
    """The chroma of this paint when it is lit to be as bright as `grey`, within sRGB."""
    own_grey = np.asarray(to_grey(rgb, mix))
    relit = grey / np.maximum(own_grey, 1e-3)
    fits = (1 - grey) / np.maximum(rgb.max(-1) - own_grey, 1e-3)
    return np.asarray(to_chroma(rgb)) * np.minimum(relit, fits)[..., None]


def _scribble_map(
    scribbles: object, photo: Shape, grey: Float[np.ndarray, "y x"], mix: Mix
) -> Float[np.ndarray, "y x 3"]:
    layer = checked(scribbles, "the scribble layer")
    if layer.shape[:2] != photo:
        raise RetintError(
            f"the scribble layer is {layer.shape[1]}×{layer.shape[0]} "
            f"but the photo is {photo[1]}×{photo[0]}"
        )
    if layer.shape[2] not in (2, 4) or layer[..., -1].min() > 0:
        raise RetintError("the scribble layer has nothing transparent: save the strokes alone")
    if not layer[..., -1].any():
        raise RetintError("the scribble layer is empty: all of it is transparent")
    alpha = to_unit(layer[..., -1])
    coverage = resize(alpha, grey.shape)[..., None]
    channels = range(3) if layer.shape[2] == 4 else (0, 0, 0)
    paint = np.dstack([resize(alpha * to_unit(layer[..., c]), grey.shape) for c in channels])
    rgb = (paint / np.maximum(coverage, 1e-6)).clip(0, 1)
    weight = np.minimum(coverage / _SCRIBBLE_COVERAGE, 1)
    return np.dstack([weight * _chroma_at(rgb, grey, mix), weight])


def hint_map(
    hints: Sequence[Hint],
    scribbles: Shaped[np.ndarray, "h w c"] | None,
    photo: Shape,
    grey: Float[np.ndarray, "y x"],
    mix: Mix,
) -> Float[np.ndarray, "y x 3"]:
    """Chroma times coverage, then coverage, at the size of the small `grey`. Later hints win."""
    wanted = np.zeros((*grey.shape, 3), np.float32)
    if scribbles is not None:
        wanted[:] = _scribble_map(scribbles, photo, grey, mix)
    for hint in hints:
        match hint:
            case (Real() as x, Real() as y, color):
                left, top = float(x), float(y)
            case _:
                raise RetintError(f"a hint is (x, y, colour), not {hint!r}")
        if not (0 <= left < photo[1] and 0 <= top < photo[0]):
            raise RetintError(
                f"the hint at {left:g},{top:g} is outside the {photo[1]}×{photo[0]} photo"
            )
        row = int((int(top) + 0.5) * grey.shape[0] / photo[0])
        column = int((int(left) + 0.5) * grey.shape[1] / photo[1])
        spot = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        chroma = _chroma_at(parse_color(color), np.asarray(grey[spot].mean()), mix)
        wanted[spot] = (*chroma, 1)
    return wanted
