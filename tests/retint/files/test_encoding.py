"""What is written: pixels at their depth, metadata in every format, and never half a file."""

import io
import resource
import struct

import imagecodecs
import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from retint import RetintError
from retint.atomic import discard_drafts, replacing
from retint.color import LUMA
from retint.files import encoding
from retint.files.encoding import write_image
from retint.files.images import read_pixels, write_pixels
from retint.files.metadata import Metadata
from retint.photo import read_photo
from tests.scans import colour_scene, files_under, gap, load, save, scene

SUFFIXES = ["jpg", "png", "tif", "webp", "avif"]
CAPTION, DATE = "Großmutter 祖母 (1931)", "1931:06:02 10:30:00"
XMP = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"
 xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:ConvertToGrayscale="True">
<dc:title>{CAPTION}</dc:title></rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def copied(source, suffix):
    """The file after a trip through the reader and the writer, opened by Pillow."""
    photo = read_photo(source, 0, LUMA)
    target = source.with_name(f"copy.{suffix}")
    write_image(target, photo.uncoloured(), photo.metadata)
    return Image.open(io.BytesIO(target.read_bytes()))


def caption_and_date(image):
    exif = image.getexif()
    caption = exif.get(Tag.ImageDescription, "").encode("latin-1").decode()
    return caption, exif.get_ifd(IFD.Exif).get(Tag.DateTimeOriginal)


def dpi(image):
    return [round(float(image.getexif()[tag])) for tag in (Tag.XResolution, Tag.YResolution)]


def labelled_scan(path):
    exif = Image.Exif()
    exif[Tag.ImageDescription], exif[Tag.Artist] = CAPTION.encode(), "Studio"
    exif[Tag.DateTime], exif[IFD.Exif] = DATE, {Tag.DateTimeOriginal: DATE}
    exif[Tag.Orientation], exif[Tag.ResolutionUnit] = 6, 2
    exif[Tag.XResolution], exif[Tag.YResolution] = 600, 300
    texts = PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", XMP.decode())
    if path.suffix == ".tif":
        exif[Tag.XMLPacket] = XMP
        return save(path, tiffinfo=dict(exif))
    return save(path, exif=exif, xmp=XMP, pnginfo=texts)


@pytest.mark.parametrize("written", SUFFIXES)
@pytest.mark.parametrize("read", SUFFIXES)
def test_metadata_survives_between_any_two_formats(tmp_path, read, written):
    result = copied(labelled_scan(tmp_path / f"a.{read}"), written)
    assert result.size == (48, 64)
    assert caption_and_date(result) == (CAPTION, DATE)
    # AVIF's decoder turns the picture itself, and does not say that it has.
    assert dpi(result) == ([600, 300] if read == "avif" else [300, 600])
    exif = result.getexif()
    assert (exif[Tag.Artist], exif[Tag.DateTime]) == ("Studio", DATE)
    assert exif.get(Tag.Orientation, 1) == 1
    xmp = result.info["xmp"]
    assert CAPTION.encode() in xmp and b"Orientation" not in xmp and b"Grayscale" not in xmp
    profile = ImageCms.ImageCmsProfile(io.BytesIO(result.info["icc_profile"]))
    assert ImageCms.getProfileDescription(profile).strip() == "sRGB"


def test_bigtiff_gets_its_tags_too(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "_CLASSIC_TIFF_BYTES", 0)
    assert caption_and_date(copied(labelled_scan(tmp_path / "a.jpg"), "tif")) == (CAPTION, DATE)
    with tifffile.TiffFile(tmp_path / "copy.tif") as tiff:
        assert tiff.is_bigtiff and tiff.asarray().shape == (64, 48, 3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_dpi_without_exif(tmp_path, suffix):
    stated = copied(save(tmp_path / f"a.{suffix}", dpi=(1200, 600)), suffix)
    assert np.allclose(np.array(stated.info["dpi"], float), (1200, 600), atol=0.1)
    assert dpi(copied(save(tmp_path / f"b.{suffix}"), suffix)) == [72, 72]


def test_png_texts_are_kept_even_after_the_pixels(tmp_path):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Description", CAPTION)
    texts.add_text("Author", "Müller")
    png = save(tmp_path / "a.png", pnginfo=texts).read_bytes()
    late = io.BytesIO()
    PngImagePlugin.putchunk(late, b"tEXt", b"Creation Time\0Tue, 02 Jun 1931 10:30:00 GMT")
    (tmp_path / "a.png").write_bytes(png[:-12] + late.getvalue() + png[-12:])
    text = copied(tmp_path / "a.png", "png").text
    assert (text["Description"], text["Author"]) == (CAPTION, "Müller")
    assert caption_and_date(copied(tmp_path / "a.png", "jpg")) == (CAPTION, DATE)


def test_a_jpeg_comment_is_kept(tmp_path):
    source = save(tmp_path / "a.jpg", comment=CAPTION.encode())
    assert copied(source, "jpg").info["comment"] == CAPTION.encode()
    assert caption_and_date(copied(source, "webp"))[0] == CAPTION


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_iptc_is_kept(tmp_path, suffix):
    records = {120: CAPTION.encode(), 55: b"19310602"}
    iptc = b"".join(struct.pack(">3BH", 28, 2, n, len(text)) + text for n, text in records.items())
    tifffile.imwrite(tmp_path / "a.tif", scene(), extratags=[(33723, 7, len(iptc), iptc, True)])
    copied(tmp_path / "a.tif", suffix)
    source = (tmp_path / f"copy.{suffix}").rename(tmp_path / f"b.{suffix}")
    result = copied(source, "jpg")
    assert IptcImagePlugin.getiptcinfo(result)[2, 120] == CAPTION.encode()
    assert caption_and_date(result) == (CAPTION, "1931:06:02 00:00:00")


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("seed", range(20))
def test_damaged_metadata_does_not_cost_the_photo(tmp_path, seed):
    rng = np.random.default_rng(seed)
    jpeg = bytearray(labelled_scan(tmp_path / "a.jpg").read_bytes())
    start = jpeg.index(b"Exif\0\0")
    for place in rng.integers(start + 6, start + 200, 12):
        jpeg[place] = rng.integers(256)
    (tmp_path / "a.jpg").write_bytes(jpeg.replace(b"</dc:title>", b"<<dc:title>"))
    assert sorted(copied(tmp_path / "a.jpg", SUFFIXES[seed % 5]).size) == [48, 64]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_quality_is_high(tmp_path, suffix):
    grain = np.random.default_rng(0).normal(0, 4, (48, 64, 1))
    rgb = (scene()[..., None] * [1, 0.8, 0.6] + grain).round().astype(np.uint8)
    write_pixels(tmp_path / f"a.{suffix}", rgb)
    assert np.sqrt(np.mean((load(tmp_path / f"a.{suffix}") - rgb.astype(float)) ** 2)) < 2.5


def test_16_bits_are_written_where_the_format_has_them(tmp_path):
    rgb = (scene(dtype=np.uint16)[..., None] * [1, 0.8, 0.6]).astype(np.uint16)
    for suffix in SUFFIXES:
        write_pixels(tmp_path / f"a.{suffix}", rgb)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), rgb)
    assert np.array_equal(imagecodecs.png_decode((tmp_path / "a.png").read_bytes()), rgb)
    assert gap(read_pixels(tmp_path / "a.avif"), rgb) < 3 * 257
    assert abs(np.mean(load(tmp_path / "a.jpg") - rgb / 257)) < 0.2


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_alpha_is_kept_or_else_white(tmp_path, suffix):
    alpha = np.full((48, 64), 255, np.uint8)
    alpha[:16] = 0
    result = np.asarray(copied(save(tmp_path / "a.png", np.dstack([scene(), alpha])), suffix))
    if suffix == "jpg":
        assert result[:16].min() == 255
    else:
        assert gap(result[..., 3], alpha) <= (suffix == "avif")


def test_a_size_that_the_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(RetintError, match=r"16,383 pixels a side.*--format tif"):
        write_pixels(tmp_path / "a.webp", np.zeros((1, 16384, 3), np.uint8))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    write_pixels(path, noise)
    size = path.stat().st_size
    path.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, size // 2, size - 700, size - 300, size - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(RetintError, match="cannot write"):
                write_pixels(path, noise)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert path.read_bytes() == b"old" and files_under(tmp_path) == {path.name}


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    (tmp_path / "a.png").write_bytes(b"theirs")
    image = pyvips.Image.new_from_array(colour_scene())
    with pytest.raises(RetintError, match="another program"):
        write_image(tmp_path / "a.png", image, Metadata(), replace=False)
    assert (tmp_path / "a.png").read_bytes() == b"theirs"


def test_only_the_drafts_of_the_named_files_are_discarded(tmp_path):
    with replacing(tmp_path / "theirs.png") as theirs:
        theirs.write_bytes(b"under way")
        with pytest.raises(FileNotFoundError), replacing(tmp_path / "ours.png") as ours:
            ours.write_bytes(b"left by a killed run")
            discard_drafts([tmp_path / "ours.png"])
    assert files_under(tmp_path) == {"theirs.png"}
