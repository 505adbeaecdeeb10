import json

import numpy as np
import pytest
from PIL import Image

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def truths(tmp_path):
    (folder := tmp_path / "truths").mkdir()
    Image.new("RGB", (40, 30), (130, 100, 70)).save(folder / f"{HOSTILE}.png")
    Image.new("RGB", (40, 30), (90, 90, 90)).save(folder / "grey.png")
    return folder


def test_the_baseline_is_shown_and_the_oracle_labelled(retint, tiny_wacm, truths):
    status, text, table = retint("evaluate", truths, "--model", tiny_wacm, "--paper")
    figures = json.loads(text)
    assert (status, figures["photos"], figures["left_out"], figures["samples"]) == (0, 1, 1, 12)
    assert figures["psnr_grey"] == pytest.approx(10 * np.log10(255**2 / 600), abs=1e-3)
    assert figures["psnr_best_oracle"] > figures["psnr"]
    assert "uncoloured" in table
    assert "best of 12 (oracle)" in table


def test_outputs_stand_beside_models_in_a_page_of_plain_text(retint, tiny_wacm, truths, browser):
    (outputs := truths.parent / f"{HOSTILE} tool").mkdir()
    for index, error in ((1, 10), (2, 20)):
        colour = (130 + error, 100 + error, 70 + error)
        Image.new("RGB", (80, 60), colour).save(outputs / f"{HOSTILE}-{index}.tif")
    report = truths.parent / "report.html"
    arguments = ("evaluate", truths, "--outputs", outputs, "--model", tiny_wacm, "--report", report)
    theirs, ours = map(json.loads, retint(*arguments)[1].splitlines())
    assert (theirs["samples"], theirs["diversity"], ours["name"]) == (2, 10, str(tiny_wacm))
    assert theirs["psnr_best_oracle"] == pytest.approx(20 * np.log10(25.5), abs=1e-3)

    tab = browser.new_page()
    tab.goto(report.as_uri())
    assert tab.inner_text("body").count(HOSTILE) == 3
    widths = tab.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert widths == [224] * 4
    assert "--overwrite" in retint(*arguments)[2]


def paint(folder, size=(9, 9), **colours):
    folder.mkdir(exist_ok=True)
    for name, colour in colours.items():
        Image.new("RGB", size, colour).save(folder / f"{name.replace('_', '-')}.png")
    return folder


@pytest.mark.parametrize(
    ("results", "samples"),
    [
        ({"a": "brown", "a_1": "teal"}, 1),
        ({"a_1": "brown", "a_2": "brown", "a_1_1": "teal", "a_1_2": "teal"}, 2),
    ],
)
def test_results_find_their_own_photo_even_from_inside_its_folder(
    retint, tmp_path, results, samples
):
    outputs = paint(paint(tmp_path, a="brown", a_1="teal") / "out", **results)
    figures = json.loads(retint("evaluate", tmp_path, "--outputs", outputs)[1])
    assert (figures["photos"], figures["samples"], figures["psnr"]) == (2, samples, 100)


@pytest.mark.parametrize(
    ("names", "size", "complaint"),
    [
        ("a b a_1 b_1", (12, 9), "both single results and numbered"),
        ("a_1 a_2 b_1", (12, 9), "not 2 of a and 1 of b"),
        ("a b", (9, 12), "a.png is turned"),
    ],
)
def test_doubtful_results_are_refused(retint, tmp_path, names, size, complaint):
    truths = paint(tmp_path / "truths", (12, 9), a="brown", b="teal")
    outputs = paint(tmp_path / "out", size, **dict.fromkeys(names.split(), "brown"))
    assert complaint in retint("evaluate", truths, "--outputs", outputs, "--paper")[2]


def test_every_model_is_checked_before_any_is_scored(retint, tiny_wacm, truths):
    models = ("--model", tiny_wacm, "--model", "ucapsnet-small")
    status, figures, message = retint("evaluate", truths, *models, "--samples", 2)
    assert (status, figures, "cannot give several samples" in message) == (1, "", True)


def test_a_report_cannot_replace_a_photo(retint, truths):
    flags = ("--report", truths / "grey.png", "--overwrite")
    assert "end it in .html" in retint("evaluate", truths, *flags)[2]


def test_a_missing_result_is_named(retint, truths, tmp_path):
    (outputs := tmp_path / "outputs").mkdir()
    Image.new("RGB", (9, 9)).save(outputs / "other.png")
    status, _, message = retint("evaluate", truths, "--outputs", outputs)
    assert (status, f"no result for {HOSTILE}" in message) == (1, True)
