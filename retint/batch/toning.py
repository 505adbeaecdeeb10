"""Tell a colour photo from a monochrome one, which may be sepia, blue, yellowed or stained."""

import numpy as np
from jaxtyping import Shaped

from retint.arrays import resize
from retint.color import to_chroma, to_grey

_CELLS = 48  # averaging into so few cells removes a scanner's colour noise
_MARGIN = 5  # in cells: mounts and album pages have colours of their own
_PERCENTILE = 98  # a stamp or a spot of ink does not make a colour photo

# In units of Cb and Cr. Each pair is a limit for a neutral print, and its growth with the tone.
_OTHER_HUES = (0.012, 0.12)
_UNEVEN_FADING = (0.024, 0.2)
_STRONGEST_TONE = 0.25
_WIDEST_HUE_DRIFT = 0.055


def is_in_colour(pixels: Shaped[np.ndarray, "h w c"]) -> bool:
    """In a toned print, colour follows lightness and keeps to about one hue."""
    if pixels.shape[2] < 3:
        return False
    inner = slice(_MARGIN, -_MARGIN)
    cells = resize(pixels, (_CELLS, _CELLS))[inner, inner].reshape(-1, pixels.shape[2])
    chroma = np.asarray(to_chroma(cells)) * (cells[:, 3:] if pixels.shape[2] == 4 else 1)
    # First across the main hue, then along it.
    chroma = chroma @ np.linalg.eigh(chroma.T @ chroma).eigenvectors
    curves = np.vander(np.asarray(to_grey(cells)) - 0.5, 5)
    unexplained = chroma - curves @ np.linalg.lstsq(curves, chroma)[0]
    drift, tone = np.percentile(np.abs(chroma), _PERCENTILE, axis=0)
    other_hues, fading = np.percentile(np.abs(unexplained), _PERCENTILE, axis=0)
    return bool(
        tone > _STRONGEST_TONE
        or drift > _WIDEST_HUE_DRIFT
        or other_hues > _OTHER_HUES[0] + _OTHER_HUES[1] * tone
        or fading > _UNEVEN_FADING[0] + _UNEVEN_FADING[1] * tone
    )
