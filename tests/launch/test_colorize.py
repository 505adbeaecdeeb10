"""`retint colorize` as a user runs it, with a stand-in model."""

import os
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import Base as Tag

from launch.colorize import command
from retint import Colorizer
from retint.batch import run
from tests.scans import (
    TintPredictor,
    colour_scene,
    files_under,
    gap,
    grey_of,
    load,
    save,
    scene,
    start,
    tint_colorizer,
)

OUT = Path("colorized")


@pytest.fixture
def colorize(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Colorizer, "load", tint_colorizer)

    def execute(*arguments):
        status = command.execute(command.parse([str(argument) for argument in arguments]))
        printed = capsys.readouterr()
        return status, printed.err + printed.out

    return execute


def test_a_photo_gets_the_pixels_of_the_python_interface(colorize):
    assert colorize(save(Path("a.png")), "--saturation", 0.5) == (
        0,
        f"1 colourised. See {OUT / 'a.png'}\n",
    )
    expected = tint_colorizer().colorize(scene(), saturation=0.5)
    assert np.array_equal(load(OUT / "a.png"), expected)


def test_a_folder_is_mirrored_and_counted(colorize):
    photos = ["A.JPG", "1930 летом/祖母.Tiff", "b/c/$(x) <b>[Q=1].png", "d.webp", "e.avif"]
    for name in [*photos, "f.gif"]:
        save(Path("box", name))
    save(Path("box/sepia.png"), (scene()[..., None] * [1, 0.8, 0.6]).astype(np.uint8))
    save(Path("box/modern.png"), colour_scene())
    for name in ("Thumbs.db", "._A.JPG", "notes.txt"):
        Path("box", name).write_text("not a photo")
    out = Path("box/results")
    status, said = colorize("box", "-o", out)
    assert status == 0
    assert said.startswith("7 colourised, 1 already in colour (--recolor takes these too), 2 not")
    assert files_under(out) == {*photos, "f.png", "sepia.png"}
    assert colorize("box", "-o", out, "--recolor")[1].startswith("1 colourised, 7 already done, 2")
    assert gap(grey_of(load(out / "modern.png")), grey_of(colour_scene())) <= 1


def test_pale_results_of_an_earlier_run_are_not_coloured_again(colorize):
    colorize(save(Path("box/a.png")), "-o", "box/old", "--saturation", 0)
    assert colorize("box")[1].startswith("1 colourised, 1 already in colour")


def test_a_colour_photo_named_outright_is_recoloured(colorize):
    assert colorize(save(Path("a.png"), colour_scene()))[1].startswith("1 colourised")


def test_several_folders_keep_their_names_and_the_output_is_no_input(colorize):
    save(Path("1930/a.png")), save(Path("1940/a.png"))
    colorize("1930", "1940")
    assert colorize("1930", "1940", OUT, "1930/a.png", "--recolor")[1].startswith(
        "0 colourised, 2 already done"
    )
    assert files_under(OUT) == {"1930/a.png", "1940/a.png"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_an_old_encoding_and_the_longest_name(colorize):
    names = {os.fsdecode(b"caf\xe9.png"), "x" * 251 + ".png"}
    for name in names:
        assert colorize(save(Path(name)))[0] == 0
    assert files_under(OUT) == names


def test_every_page_of_a_tiff(colorize):
    shapes = [(48, 64), (30, 20), (1, 1)]
    with tifffile.TiffWriter("album.tif") as tiff:
        for shape in shapes:
            tiff.write(scene(*shape, np.uint16))
    assert colorize("album.tif")[0] == 0
    for number, shape in enumerate(shapes, 1):
        page = tifffile.imread(OUT / f"album-p{number}.tif")
        assert gap(grey_of(page), scene(*shape, np.uint16)) <= 1


def test_samples(colorize):
    save(Path("a.png"))
    colorize("a.png", "--samples", 2)
    colorize("a.png", "--samples", 3)
    colorize("a.png", "--samples", 1)
    assert files_under(OUT) == {"a.png", "a-1.png", "a-2.png", "a-3.png"}
    written = [load(OUT / f"a-{number}.png") for number in (1, 2, 3)]
    assert np.array_equal(written, tint_colorizer().sample(scene(), 3))


def test_raw_is_the_working_size(colorize):
    colorize(save(Path("a.png")), "--raw", "-o", "raw.png")
    assert np.array_equal(load("raw.png"), tint_colorizer().colorize(scene(), raw=True))


@pytest.mark.parametrize(
    ("arguments", "name", "kind"),
    [
        (["-o", "x/b.JPG"], "x/b.JPG", "JPEG"),
        (["-o", "b.gif"], "b.png", "PNG"),
        (["-o", "b.png/"], "b.png/a.png", "PNG"),
        (["-o", "v1.2", "--format", ".tiff"], "v1.2/a.tiff", "TIFF"),
        (["--format", "heic"], "colorized/a.png", "PNG"),
    ],
)
def test_output_names_and_formats(colorize, arguments, name, kind):
    assert colorize(save(Path("a.png")), *arguments) == (0, f"1 colourised. See {name}\n")
    with Image.open(name) as result:
        assert result.format == kind


def test_hints_are_in_upright_coordinates(colorize, monkeypatch):
    colorizer = tint_colorizer()
    monkeypatch.setattr(Colorizer, "load", lambda _: colorizer)
    exif = Image.Exif()
    exif[Tag.Orientation] = 6
    save(Path("a.png"), np.rot90(scene()), exif=exif)
    assert colorize("a.png", "--hint", "60,6,red")[0] == 0
    assert np.argwhere(colorizer.predictor.requests[0].hints[..., 2]).mean(0).tolist() == [4, 30]
    assert np.array_equal(load(OUT / "a.png"), colorizer.colorize(scene(), hints=[(60, 6, "red")]))


def test_scribbles_and_reference_reach_the_model(colorize):
    layer = np.zeros((48, 64, 4), np.uint8)
    layer[10:20, 10:20] = 0, 200, 0, 255
    save(Path("a.png"))
    for option, pixels in (("scribbles", layer), ("reference", colour_scene())):
        colorize("a.png", f"--{option}", save(Path("guide.png"), pixels), "-o", f"{option}.png")
        expected = tint_colorizer().colorize(scene(), **{option: pixels})
        assert np.array_equal(load(f"{option}.png"), expected)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_a_finished_result_is_skipped_even_after_a_move(colorize, suffix):
    arguments = ["--hint", "3,4,navy", "--seed", 5]
    colorize(save(Path(f"private/a.{suffix}")), *arguments)
    result = OUT / f"a.{suffix}"
    before = result.stat().st_ino
    Path("private").rename("moved")
    status, said = colorize(f"moved/a.{suffix}", *arguments)
    assert status == 0 and "1 already done" in said and result.stat().st_ino == before
    assert b"private" not in result.read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        ["--hint", "3,4,red"],
        ["--seed", 1],
        ["--saturation", 2],
        ["--grey", "mean"],
        ["--raw"],
        ["--model", "other"],
        "input",
        "reference",
        "foreign",
    ],
    ids=str,
)
def test_any_other_existing_file_is_kept_until_overwrite(colorize, change):
    arguments = [save(Path("a.png")), "--reference", save(Path("r.png"), colour_scene())]
    colorize(*arguments)
    if isinstance(change, list):
        arguments += change
    else:
        path = {"input": "a.png", "reference": "r.png", "foreign": OUT / "a.png"}[change]
        save(Path(path), colour_scene()[::-1])
    before = (OUT / "a.png").read_bytes()
    status, said = colorize(*arguments)
    assert status == 1 and "--overwrite" in said and said.count("\n") == 1
    assert (OUT / "a.png").read_bytes() == before
    assert colorize(*arguments, "--overwrite")[0] == 0
    assert (OUT / "a.png").read_bytes() != before


@pytest.mark.parametrize(
    "arguments",
    [
        ["box/a.png", "-o", "box/a.png"],
        ["box/a.png", "-o", "box"],
        ["box/a.png", "-o", "link"],
        ["box/a.png", "-o", "hard.png"],
        ["box", "-o", "link/../box"],
        ["b.png", "--reference", "box/a.png", "-o", "box/a.png"],
        ["b.png", "other/a.png", "box/a.png", "-o", "box"],
    ],
)
def test_an_input_is_never_overwritten(colorize, arguments):
    original = save(Path("box/a.png"), colour_scene()).read_bytes()
    save(Path("b.png")), save(Path("other/a.png"))
    Path("link").symlink_to("box")
    Path("hard.png").hardlink_to("box/a.png")
    status, said = colorize(*arguments, "--overwrite")
    assert status == 1 and "another -o" in said
    assert Path("box/a.png").read_bytes() == original


def test_two_inputs_never_share_an_output(colorize):
    names = ["a.gif", "a.png", "x/a.png", "y/x/a.png", "b-p1.tif", "C.png", "c.png"]
    for width, name in enumerate(names, 10):
        save(Path(name), scene(8, width))
    page = Image.fromarray(scene(8, 30))
    page.save("b.tif", save_all=True, append_images=[page])
    assert colorize("b.tif", *names)[0] == 0
    widths = {name: load(OUT / name).shape[1] for name in files_under(OUT)}
    here = Path.cwd().name
    assert widths == {
        **{"a-gif.png": 10, "a.png": 11, "a-x.png": 12, "a (2).png": 13, "b-p1.tif": 14},
        **{"C.png": 15, f"c-{here}.png": 16, f"b-{here}-p1.tif": 30, f"b-{here}-p2.tif": 30},
    }
    assert colorize("b.tif", *names)[1].startswith("0 colourised, 9 already done")


def test_broken_files_are_named_and_the_rest_go_on(colorize):
    for name in "abd":
        save(Path(f"box/{name}.jpg"))
    os.truncate("box/b.jpg", Path("box/b.jpg").stat().st_size - 60)
    Path("box/c.png").touch()
    os.mkfifo("box/pipe.png")
    status, said = colorize("box", "gone.jpg")
    assert status == 1 and "2 colourised, 4 failed" in said and said.count("\n") == 5
    assert all(name in said for name in ("b.jpg", "c.png", "pipe.png", "gone.jpg"))
    assert files_under(OUT) == {"box/a.jpg", "box/d.jpg"}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["gone.png"], "gone.png: No such file"),
        (["empty"], "no images in empty"),
        (["box", "--hint", "1,1,red"], "single photo"),
        (["box", "--scribbles", "a.png"], "single photo"),
        (["box", "-o", "b.png"], "give a folder"),
        (["a.png", "--hint", "64,1,red"], "outside the 64×48 photo"),
        (["a.png", "--hint", "1,1,reddish"], "unknown colour"),
        (["a.png", "--reference", "gone.png"], "gone.png"),
        (["box", "--reference", "a.png"], "reference has no colour"),
        (["box", "--seed", -1], "seed"),
        (["a.png", "--format", "xyz"], "unknown format"),
        (["a.png", "-o", "b.bmp"], "end it in"),
        (["a.png", "-o", "b.png", "--format", "jpg"], "disagree"),
        (["box", "-o", "notes"], "not a folder"),
        (["box", "-o", "notes/inner"], "not a folder"),
        (["a.png", "--samples", 0], "from 1 to"),
        (["box", "--sampler", "langevin"], "cannot use the Langevin"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(colorize, arguments, reason):
    save(Path("a.png")), save(Path("box/a.png")), save(Path("box/b.png"))
    Path("empty").mkdir(), Path("notes").touch()
    before = files_under(Path())
    status, said = colorize(*arguments)
    assert status == 1 and reason in said and said.count("\n") == 1
    assert files_under(Path()) == before


def test_decoding_and_writing_overlap_the_network(colorize, monkeypatch):
    calls, read_all, written = [], threading.Semaphore(0), threading.Event()

    def after(function, signal_done):
        return lambda *args, **kwargs: (function(*args, **kwargs), signal_done())[0]

    def predict(*args, real=TintPredictor.predict):
        # The first photo's turn lasts until the second is read; the second's, until one is written.
        waits = [written.wait] if calls else [read_all.acquire] * 2
        calls.append(all(wait(timeout=60) for wait in waits))
        return real(*args)

    monkeypatch.setattr(run, "read_photo", after(run.read_photo, read_all.release))
    monkeypatch.setattr(run, "write_image", after(run.write_image, written.set))
    monkeypatch.setattr(TintPredictor, "predict", predict)
    monkeypatch.setattr(run.jax, "local_devices", lambda: run.jax.devices()[:1])
    assert colorize(save(Path("a.png")), save(Path("b.png")))[0] == 0
    assert calls == [True, True]


STALL_WHILE_WRITING_A_TIFF = """
import signal, time
from retint.files import tiff
signal.signal(signal.SIGINT, signal.default_int_handler)
tiff.add_tags = lambda *_: (print("writing", flush=True), time.sleep(600))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_half_file_and_continues(colorize, stop):
    colorize(save(Path("box/a.png")))
    save(Path("box/b.tif"))
    with start("colorize", STALL_WHILE_WRITING_A_TIFF, "box") as process:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(stop)
        complaint = process.communicate(timeout=60)[1]
    assert not (OUT / "b.tif").exists()
    if stop == signal.SIGINT:
        assert process.returncode == 130 and complaint.count("\n") == 1
        assert files_under(OUT) == {"a.png"}
    assert colorize("box")[1].startswith("1 colourised, 1 already done")
    assert files_under(OUT) == {"a.png", "b.tif"}


REPORT_AT_EXIT = """
import atexit, sys
made = []
Colorizer.load = lambda name: made.append(tint_colorizer(name)) or made[-1]
heavy = {"gradio", "grain", "orbax", "tensorflow_datasets", "torch"}
atexit.register(lambda: print([[device.id for device in one.predictor.devices] for one in made]))
atexit.register(lambda: print(heavy & set(sys.modules)))
"""


def test_photos_are_shared_between_devices_and_imports_stay_lean(colorize):
    for name in "abcd":
        save(Path(f"box/{name}.png"))
    devices = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2", "XLA_FLAGS": ""}
    said, complaint = start("colorize", REPORT_AT_EXIT, "box", **devices).communicate(timeout=120)
    assert said.splitlines()[1:] == ["set()", "[[0, 0], [1, 1]]"], complaint
    assert np.array_equal(load(OUT / "a.png"), load(OUT / "b.png"))
