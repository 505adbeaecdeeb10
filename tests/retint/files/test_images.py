"""Every kind of file gives the picture that it shows."""

import os
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from PIL import Image, ImageCms
from PIL.ExifTags import Base as Tag

from retint import RetintError
from retint.files.decoding import pages
from retint.files.images import find_images, read_pixels, read_rgb8, write_pixels
from tests.scans import colour_scene, files_under, gap, load, save, scene

GREY, GREY16, RGB = scene(), scene(dtype=np.uint16), colour_scene()
RGB16 = np.dstack([GREY16, GREY16[::-1], GREY16[:, ::-1]])
ALPHA = np.linspace(0, 255, GREY.size).reshape(GREY.shape).astype(np.uint8)

# What must be done to an upright picture so that each EXIF orientation puts it right.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize(
    ("name", "options", "slack"),
    [
        ("a.jpg", {"quality": 98}, 2),
        ("a.jpg", {"quality": 98, "progressive": True}, 2),
        ("a.png", {}, 0),
        ("a.tif", {"compression": "tiff_lzw"}, 0),
        ("a.tif", {"big_tiff": True}, 0),
        ("a.webp", {"lossless": True}, 0),
        ("a.avif", {"quality": 100}, 2),
        ("a.gif", {}, 0),
        ("png called.jpg", {"format": "PNG"}, 0),
        ("scan.jpg[shrink=2]", {"format": "PNG"}, 0),
        ("бабушка 祖母.png", {}, 0),
    ],
)
def test_each_format_is_read_from_a_file_and_from_bytes(tmp_path, name, options, slack):
    path = save(tmp_path / name, **options)
    assert gap(read_rgb8(path), np.dstack([GREY] * 3)) <= slack
    assert np.array_equal(read_rgb8(path.read_bytes()), read_rgb8(path))


@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"tile": (16, 16)}, {"bigtiff": True}],
)
@pytest.mark.parametrize("pixels", [GREY16, RGB16], ids=["grey", "rgb"])
def test_16_bit_tiff_keeps_every_bit(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert np.array_equal(read_pixels(tmp_path / "a.tif"), np.atleast_3d(pixels))
    assert gap(read_rgb8(tmp_path / "a.tif")[..., 0], GREY16 / 257) <= 0.501


@pytest.mark.parametrize("rows", [8, 48])
def test_a_tiff_stored_channel_by_channel(tmp_path, rows):
    layout = {"photometric": "rgb", "planarconfig": "separate", "rowsperstrip": rows}
    stored = RGB16[::-1].transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(274, 3, 1, 4, True)], **layout)
    assert np.array_equal(read_pixels(tmp_path / "a.tif"), RGB16)
    with pytest.raises(RetintError, match="damaged"):
        read_pixels((tmp_path / "a.tif").read_bytes()[:-1000])


def test_16_bit_png_keeps_every_bit():
    assert np.array_equal(read_pixels(bytes(imagecodecs.png_encode(RGB16))), RGB16)


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
@pytest.mark.parametrize("bits", [1, 2, 4, 6, 8, 10, 12, 14, 16])
def test_any_bit_depth_spans_black_to_white(tmp_path, bits, photometric):
    full = 2**bits - 1
    levels = np.linspace(0, full, 64).round().astype(np.uint8 if bits <= 8 else np.uint16)
    stored = np.tile(full - levels if photometric == "miniswhite" else levels, (4, 1))
    tifffile.imwrite(tmp_path / "a.tif", stored, bitspersample=bits, photometric=photometric)
    pixels = read_pixels(tmp_path / "a.tif")
    assert pixels.dtype == levels.dtype
    assert gap(pixels[0, :, 0], levels / full * np.iinfo(levels.dtype).max) <= 0.51


def test_palette_and_its_transparency(tmp_path):
    palette = Image.fromarray(RGB).quantize(16)
    palette.save(tmp_path / "a.png", transparency=3)
    with Image.open(tmp_path / "a.png") as image:
        assert np.array_equal(read_pixels(tmp_path / "a.png"), image.convert("RGBA"))
    palette.save(tmp_path / "a.tif")
    assert gap(read_rgb8(tmp_path / "a.tif"), palette.convert("RGB")) <= 1


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_is_not_a_negative(tmp_path, name):
    inks = np.zeros((16, 48, 4), np.uint8)
    inks[:, 16:32, 1:3] = 255
    inks[:, 32:, 3] = 255
    Image.frombytes("CMYK", (48, 16), inks.tobytes()).save(tmp_path / name)
    paper, red, black = read_rgb8(tmp_path / name)[8, 8::16].astype(int)
    assert paper.min() > 250 and black.max() < 50
    assert red[0] > 200 and red[1:].max() < 70


def test_transparent_parts_are_white_without_alpha(tmp_path):
    rgba = np.dstack([RGB, ALPHA])
    assert np.array_equal(read_pixels(save(tmp_path / "a.png", rgba)), rgba)
    share = ALPHA[..., None] / 255
    assert gap(read_rgb8(tmp_path / "a.png"), RGB * share + 255 * (1 - share)) <= 1


def test_premultiplied_alpha_is_undone(tmp_path):
    rgba = np.dstack([RGB16 // 2, np.full_like(GREY16, 32768)])
    tifffile.imwrite(tmp_path / "a.tif", rgba, photometric="rgb", extrasamples=["assocalpha"])
    assert gap(read_pixels(tmp_path / "a.tif")[..., :3], RGB16) <= 3


def test_an_infrared_channel_is_not_alpha(tmp_path):
    rgbi = np.dstack([RGB16, GREY16])
    tifffile.imwrite(tmp_path / "a.tif", rgbi, photometric="rgb", extrasamples=["unspecified"])
    assert np.array_equal(read_pixels(tmp_path / "a.tif"), RGB16)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_every_orientation_comes_upright(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation
    options = {} if suffix == "tif" else {"quality": 100}
    path = save(tmp_path / f"a.{suffix}", STORED[orientation](GREY), exif=exif, **options)
    assert gap(read_rgb8(path)[..., 1], GREY) <= 3


def gamma_profile(gamma):
    """A grey ICC profile with one power-law curve."""
    white = b"XYZ \0\0\0\0" + struct.pack(">3i", 63190, 65536, 54061)
    curve = b"curv\0\0\0\0" + struct.pack(">IHxx", 1, round(gamma * 256))
    table = struct.pack(">I4sII4sII", 2, b"wtpt", 156, 20, b"kTRC", 176, 16)
    header = struct.pack(">I4xI4s4s4s12x4s28x", 192, 0x02100000, b"mntr", b"GRAY", b"XYZ ", b"acsp")
    return (header + white[8:]).ljust(128, b"\0") + table + white + curve


@pytest.mark.parametrize("grey", [GREY, GREY16], ids=["8", "16"])
def test_a_grey_profile_is_applied(tmp_path, grey):
    tifffile.imwrite(tmp_path / "a.tif", grey, iccprofile=gamma_profile(1.75))
    full = np.iinfo(grey.dtype).max
    expected = 1.055 * (grey / full) ** (1.75 / 2.4) - 0.055
    pixels = read_pixels(tmp_path / "a.tif")
    assert gap(pixels[..., 0] / full, expected) < 1 / 255
    assert len(np.unique(pixels)) > 0.8 * len(np.unique(grey))


def test_a_wide_gamut_profile_is_applied(tmp_path):
    p3 = pyvips.Image.profile_load("p3")
    (tmp_path / "p3.icc").write_bytes(p3)
    srgb = ImageCms.createProfile("sRGB")
    stored = ImageCms.profileToProfile(Image.fromarray(RGB), srgb, str(tmp_path / "p3.icc"))
    assert gap(stored, RGB) > 10
    assert gap(read_rgb8(save(tmp_path / "a.png", np.asarray(stored), icc_profile=p3)), RGB) <= 3


@pytest.mark.parametrize(
    ("pixels", "profile"),
    [
        (RGB16, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()),
        (GREY16, pyvips.Image.profile_load("sgrey")),
        (GREY16, pyvips.Image.profile_load("p3")),
        (RGB16, gamma_profile(1)),
        (RGB16, pyvips.Image.profile_load("p3")[:140]),
    ],
    ids=["srgb", "srgb-grey", "rgb-on-grey", "grey-on-rgb", "damaged"],
)
def test_an_srgb_or_unusable_profile_changes_nothing(tmp_path, pixels, profile):
    tifffile.imwrite(tmp_path / "a.tif", pixels, iccprofile=profile)
    assert np.array_equal(read_pixels(tmp_path / "a.tif"), np.atleast_3d(pixels))


def heic(path, mode, pixels):
    pillow_heif.from_bytes(mode, pixels.shape[1::-1], pixels.tobytes()).save(path, quality=-1)
    return path


def test_heic(tmp_path):
    assert gap(read_rgb8(heic(tmp_path / "a.heic", "L", GREY))[..., 0], GREY) <= 1
    deep = GREY16.copy()
    deep[:8, :8] = 65535
    pixels = read_pixels(heic(tmp_path / "b.heic", "I;16", deep))
    assert gap(pixels[..., 0], deep) <= 64 and pixels.max() == 65535


def test_heic_without_the_extra_names_it(tmp_path, monkeypatch):
    path = heic(tmp_path / "a.heic", "L", GREY)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(RetintError, match=r"\[heic\]"):
        read_rgb8(path)


def test_a_scanners_preview_is_not_a_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::4, ::4], subfiletype=1)
        tiff.write(GREY)
    assert pages(tmp_path / "a.tif") == [1]
    assert np.array_equal(read_pixels(tmp_path / "a.tif")[..., 0], GREY)


@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "gif", "heic"])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    path = tmp_path / f"cut.{suffix}"
    whole = (heic(path, "L", noise) if suffix == "heic" else save(path, noise)).read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(RetintError, match=rf"^cannot read .*cut\.{suffix}: it is damaged or cut"):
        read_rgb8(path)


def test_a_file_that_lost_some_of_its_tiles_is_damaged(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", noise, tile=(64, 64), compression="zlib")
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 128)
    for path in (tmp_path / "a.tif", heic(tmp_path / "a.heic", "RGB", noise)):
        assert read_rgb8(path).shape == noise.shape
        with pytest.raises(RetintError, match="damaged"):
            read_rgb8(path.read_bytes()[:-5000])


def test_a_tiff_that_lost_its_last_pages_is_damaged(tmp_path):
    page = Image.fromarray(GREY)
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page], compression="tiff_lzw")
    os.truncate(tmp_path / "a.tif", (tmp_path / "a.tif").stat().st_size * 6 // 10)
    with pytest.raises(RetintError, match="damaged"):
        pages(tmp_path / "a.tif")


def test_a_jpeg_is_refused_for_lost_data_but_not_for_stray_bytes(tmp_path):
    whole = save(tmp_path / "a.jpg", RGB).read_bytes()
    with pytest.raises(RetintError, match="damaged"):
        read_rgb8(whole[:-100] + b"\xff\xd9")
    stray = whole.replace(b"\xff\xda", b"\0\0\0\xff\xda")
    assert np.array_equal(read_rgb8(stray), read_rgb8(whole))


@pytest.mark.parametrize(
    ("contents", "reason"),
    [(b"", "empty"), (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not a JPEG, PNG")],
)
def test_what_is_no_photo_is_named(tmp_path, contents, reason):
    (tmp_path / "a\nb.jpg").write_bytes(contents)
    with pytest.raises(RetintError, match=rf"a\\nb\.jpg: .*{reason}"):
        read_rgb8(tmp_path / "a\nb.jpg")


@pytest.mark.parametrize(
    ("pixels", "photometric"), [(GREY.astype(np.float32), "minisblack"), (RGB, "cielab")]
)
def test_float_and_lab_tiff_are_refused_and_not_misread(tmp_path, pixels, photometric):
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric=photometric)
    with pytest.raises(RetintError, match="save it as"):
        read_rgb8(tmp_path / "a.tif")


def test_over_a_gigapixel_is_refused_from_the_header(tmp_path):
    png = save(tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 40000, 25001) + png[24:29]
    jpeg = save(tmp_path / "a.jpg").read_bytes()
    with tifffile.TiffFile(save(tmp_path / "a.tif"), mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(40000)
        tiff.pages.first.tags["ImageLength"].overwrite(25001)
    for contents in (
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:],
        jpeg.replace(struct.pack(">BHH", 8, 48, 64), struct.pack(">BHH", 8, 25001, 40000)),
        (tmp_path / "a.tif").read_bytes(),
    ):
        with pytest.raises(RetintError, match="40000×25001 pixels is over the limit of 1 gigapix"):
            read_rgb8(contents)


def test_find_images_passes_over_everything_else(tmp_path):
    wanted = ["A.JPG", "b c/d/e.heic", "b c/祖母.Tiff"]
    others = ["Thumbs.db", "._A.JPG", "notes.txt", ".cache/f.png", "@eaDir/g.jpg", "h.jpg/i.txt"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b c" / "loop").symlink_to(tmp_path)
    (tmp_path / "a link").symlink_to(tmp_path / "b c")
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]
    with pytest.raises(RetintError, match="holds no images"):
        find_images(tmp_path / "h.jpg")


def test_write_pixels_takes_a_name_literally(tmp_path):
    write_pixels(tmp_path / "a[Q=1].png", RGB[:, ::-1])
    assert files_under(tmp_path) == {"a[Q=1].png"}
    assert np.array_equal(load(tmp_path / "a[Q=1].png"), RGB[:, ::-1])
