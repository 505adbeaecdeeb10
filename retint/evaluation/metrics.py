"""Quality figures. Pictures are RGB floats in 0..255."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Float, Shaped, UInt8
from scipy.ndimage import uniform_filter
from scipy.spatial.distance import jensenshannon

from retint.arrays import from_unit, resize, rounded_grey
from retint.color import Mix, to_chroma, to_grey

Picture = Float[np.ndarray, "h w 3"]
Plane = Float[np.ndarray, "h w"]
Samples = Sequence[Shaped[np.ndarray, "h w 3"]]

_CHROMA_EDGES = np.arange(-132, 133, 8)
_LOE_SIDE = 50
_RESAMPLES = 1000
SSIM_WINDOW = 7


def psnr(result: Picture, truth: Picture) -> float:
    """In dB, and at most 100, so that one exact result leaves a mean finite."""
    return float(-10 * np.log10(max(np.mean((result - truth) ** 2) / 255**2, 1e-10)))


def ssim(result: Picture, truth: Picture) -> float:
    """Wang et al. 2004, with a uniform window, averaged over the channels."""
    return float(np.mean([_plane_ssim(result[..., c], truth[..., c]) for c in range(3)]))


def _plane_ssim(result: Plane, truth: Plane) -> float:
    edge, count = SSIM_WINDOW // 2, SSIM_WINDOW**2

    def local(values: Plane) -> Float[np.ndarray, "y x"]:
        return uniform_filter(values, SSIM_WINDOW)[edge:-edge, edge:-edge]

    a, b = local(result), local(truth)
    unbias = count / (count - 1)
    variances = unbias * (local(result**2 + truth**2) - a**2 - b**2)
    covariance = unbias * (local(result * truth) - a * b)
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    luminance = (2 * a * b + c1) / (a**2 + b**2 + c1)
    return float(np.mean(luminance * (2 * covariance + c2) / (variances + c2)))


def colourfulness(picture: Picture) -> float:
    """Hasler and Süsstrunk 2003."""
    red, green, blue = picture.reshape(-1, 3).T
    opponents = np.stack([red - green, (red + green) / 2 - blue])
    return float(np.linalg.norm(opponents.std(1)) + 0.3 * np.linalg.norm(opponents.mean(1)))


def palette(picture: Picture) -> Float[np.ndarray, " bins"]:
    """The share of every second row and column in each 8×8 bin of Cb and Cr."""
    chroma = np.asarray(to_chroma(picture[::2, ::2])).reshape(-1, 2)
    return np.histogramdd(chroma, [_CHROMA_EDGES] * 2)[0].ravel() / len(chroma)


def lightness_map(picture: Picture) -> UInt8[np.ndarray, "y x"]:
    """What LOE compares: each pixel's largest channel, at a short side of 50."""
    height, width = (round(side * _LOE_SIDE / min(picture.shape[:2])) for side in picture.shape[:2])
    return from_unit(resize(picture.max(-1) / 255, (height, width)), np.uint8)


def order_error(first: UInt8[np.ndarray, "y x"], second: UInt8[np.ndarray, "y x"]) -> float:
    """LOE (Wang et al. 2013): with how many others a pixel changes its order of lightness."""
    joint = np.bincount(256 * first.ravel().astype(int) + second.ravel(), minlength=256**2)
    joint = joint.reshape(256, 256)
    no_lighter_in_both = joint.cumsum(0).cumsum(1)
    in_just_one = no_lighter_in_both[:, -1:] + no_lighter_in_both[-1:] - 2 * no_lighter_in_both
    return float((joint * in_just_one).sum() / first.size)


def diversity(results: Samples) -> float:
    """The root mean square difference between two samples, in 8-bit levels."""
    if len(results) == 1:
        return 0.0
    mean = sum(result.astype(float) for result in results) / len(results)
    squares = sum(np.mean((result - mean) ** 2) for result in results)
    return float(np.sqrt(2 * squares / (len(results) - 1)))


@dataclass
class Scoreboard:
    """Collects photos' results and gives the figures of the whole set."""

    mix: Mix
    rows: list[dict[str, Any]] = field(default_factory=list)

    def add(self, results: Samples, photo: Shaped[np.ndarray, "h w 3"]) -> None:
        """Samples are made float one at a time, since a camera's photos are large."""
        truth = photo.astype(float)
        grey = rounded_grey(truth, self.mix)[..., None]
        lightness, uncoloured = lightness_map(grey), psnr(grey, truth)

        def measure(result: Picture) -> dict[str, Any]:
            return {
                "psnr": psnr(result, truth),
                "ssim": ssim(result, truth),
                "grey_error": np.abs(to_grey(result, self.mix) - grey[..., 0]).mean(),
                "loe": order_error(lightness, lightness_map(result)),
                "colour": colourfulness(result),
                "palette": palette(result),
            }

        samples = [measure(result.astype(float)) for result in results]
        row = {key: np.mean([sample[key] for sample in samples], axis=0) for key in samples[0]}
        best = max(samples, key=lambda sample: sample["psnr"])
        row |= {
            "gain": row["psnr"] - uncoloured,
            "psnr_best": best["psnr"],
            "gain_best": best["psnr"] - uncoloured,
            "ssim_best": best["ssim"],
            "diversity": diversity(results),
            "true_colour": colourfulness(truth),
            "true_palette": palette(truth),
        }
        self.rows.append(row)

    def _weighted(self, shares: Float[np.ndarray, "sets photos"]) -> dict[str, np.ndarray]:
        mean = {key: shares @ np.array([row[key] for row in self.rows]) for key in self.rows[0]}
        mean["colourfulness"] = mean.pop("colour") / mean.pop("true_colour")
        mean["palette"] = jensenshannon(mean["palette"], mean.pop("true_palette"), 2, axis=1) ** 2
        return mean

    def figures(self) -> dict[str, float]:
        """The `_best` figures pick each photo's sample against the truth: they are an oracle's."""
        shares = np.full((1, len(self.rows)), 1 / len(self.rows))
        return {key: float(value[0]) for key, value in self._weighted(shares).items()}

    def margins(self) -> dict[str, float]:
        """Half the width of each figure's 95% interval, from a bootstrap over the photos."""
        count = len(self.rows)
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
        return {key: 1.96 * float(v.std()) for key, v in self._weighted(draws / count).items()}
