"""Saliency-guided detail boosting, the pre-processing of WACM's section IV-F."""

import numpy as np
import pyvips
from jaxtyping import Float, Shaped

from retint.arrays import to_unit

_BINOMIAL = [1, 4, 6, 4, 1]
_NO_CONTRAST = 1e-3  # in L*: a flat picture has nothing salient


def saliency(grey: pyvips.Image) -> pyvips.Image:
    """Achanta et al. 2009, scaled to 0..1. For a grey picture, Lab is its lightness alone."""
    encoded = (grey * 65535 + 0.5).cast("ushort").copy(interpretation="grey16")
    lightness = encoded.colourspace("lab")[0]
    mask = pyvips.Image.new_from_list([_BINOMIAL], scale=sum(_BINOMIAL))
    distance = (lightness.convsep(mask, precision="float") - lightness.avg()).abs()
    return distance / max(distance.max(), _NO_CONTRAST)


def boost(grey: pyvips.Image) -> pyvips.Image:
    """Add Kim et al.'s (2015) three scales of detail to a grey in 0..1, where it is salient."""
    blurs = [grey.gaussblur(sigma, min_ampl=1e-3, precision="float") for sigma in (1, 2, 4)]
    fine, middle, coarse = grey - blurs[0], blurs[0] - blurs[1], blurs[1] - blurs[2]
    # Light detail counts less than dark, so that highlights do not burn out.
    detail = fine - 0.5 * fine.abs() + 0.5 * middle + 0.25 * coarse
    return (grey + saliency(grey) * detail).clamp()


def boost_array(grey: Shaped[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
    return boost(pyvips.Image.new_from_array(to_unit(grey))).numpy().reshape(grey.shape)
