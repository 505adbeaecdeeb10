"""Whatever the size, dtype and predicted colour, the photo's grey values come back."""

import imagecodecs
import numpy as np
import pytest
import tifffile

from retint.arrays import white
from retint.color import MIXES, to_grey
from retint.colorizer import Options
from retint.files import strips
from retint.files.encoding import write_image
from retint.photo import read_photo
from tests.retint.files.test_images import STORED
from tests.scans import colorizer_with, gap, scene, tint_colorizer

EDGE_SHAPES = [(1, 1), (1, 700), (5000, 20), (20, 5000), (256, 256), (257, 513)]


class WildPredictor:
    """Noise, pure primaries, or values far outside sRGB: nothing to do with the photo."""

    features = frozenset()

    def __init__(self, rng):
        noise = rng.random((1, 32, 32, 3), np.float32)
        kinds = [noise, noise.round(), 6 * noise - 3, np.broadcast_to(noise[0, 0, 0], noise.shape)]
        self.colours = kinds[rng.integers(len(kinds))]

    def input_shape(self, photo, fine):
        return 32, 32

    def predict(self, grey, keys, request):
        return self.colours


def random_case(seed, dtype):
    rng = np.random.default_rng(seed)
    shape = EDGE_SHAPES[seed] if seed < len(EDGE_SHAPES) else tuple(rng.integers(1, 400, 2))
    # Clipping makes some pixels pure black and pure white, where no colour fits.
    unit = rng.uniform(-0.1, 1.1, (*shape, rng.integers(1, 5))).clip(0, 1)
    photo = (unit * white(dtype)).astype(dtype)
    options = {"grey": rng.choice(list(MIXES)), "saturation": rng.choice([0, 1, 1, 5])}
    return colorizer_with(WildPredictor(rng)), photo, options


def grey_error(result, photo, grey):
    """In steps of the dtype."""
    before, mix = photo.astype(float), MIXES[grey]
    expected = to_grey(before, mix) if photo.shape[2] >= 3 else before[..., 0]
    return gap(to_grey(result.astype(float), mix), expected)


def through_files(colorizer, source, target, **settings):
    options = Options(**settings)
    photo = read_photo(source, 0, options.mix)
    colours = colorizer.choose_colours(photo.overview, photo.shape, None, options)
    write_image(target, *next(photo.results(colours, options)))
    if target.suffix == ".png":
        return imagecodecs.png_decode(target.read_bytes())
    return tifffile.imread(target)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize(
    ("dtype", "slack"),
    [(np.uint8, 0.51), (np.uint16, 0.55), (np.float16, 1e-3), (np.float32, 1e-6), (float, 1e-6)],
)
def test_grey_survives_in_arrays(seed, dtype, slack):
    colorizer, photo, options = random_case(seed, dtype)
    result = colorizer.colorize(photo, **options)
    assert result.dtype == dtype and result.shape == (*photo.shape[:2], 3)
    assert grey_error(result, photo, options["grey"]) <= slack


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("large", [False, True], ids=["in-memory", "on-disk"])
def test_grey_and_alpha_survive_in_files(tmp_path, monkeypatch, seed, dtype, large):
    if large:
        monkeypatch.setattr(strips, "IN_MEMORY_PIXELS", 0)
        monkeypatch.setattr(strips, "_STRIP_PIXELS", 1)
    colorizer, photo, options = random_case(seed, dtype)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(photo))
    target = tmp_path / ("b.png", "b.tiff")[seed % 2]
    result = through_files(colorizer, tmp_path / "a.png", target, **options)
    assert result.dtype == dtype
    assert grey_error(result, photo, options["grey"]) <= 0.55
    assert np.array_equal(result[..., 3:], photo[..., 3 if photo.shape[2] > 2 else 1 :])
    if not large:
        assert np.array_equal(result[..., :3], colorizer.colorize(photo, **options))


def test_all_65536_greys_stay_distinct(tmp_path):
    ramp = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    tifffile.imwrite(tmp_path / "a.tif", ramp)
    result = through_files(tint_colorizer(), tmp_path / "a.tif", tmp_path / "b.tiff")
    assert np.ptp(result.astype(int), axis=2).mean() > 3000
    assert gap(to_grey(result.astype(float)), ramp) <= 0.55


@pytest.mark.parametrize("orientation", STORED)
def test_a_large_turned_scan_gets_the_colours_of_an_ordinary_one(
    tmp_path, monkeypatch, orientation
):
    monkeypatch.setattr(strips, "IN_MEMORY_PIXELS", 0)
    monkeypatch.setattr(strips, "_STRIP_PIXELS", 1)
    monkeypatch.setattr("retint.photo._OVERVIEW_SIDE", 200)
    grey, colorizer = scene(600, 300, np.uint16), tint_colorizer()
    tag = (274, 3, 1, orientation, True)
    tifffile.imwrite(tmp_path / "a.tif", STORED[orientation](grey), extratags=[tag])
    result = through_files(colorizer, tmp_path / "a.tif", tmp_path / "b.tiff")
    assert gap(result, colorizer.colorize(grey)) < 257
