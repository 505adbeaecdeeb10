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


def test_a_numbered_name_belongs_to_its_own_photo(retint, tmp_path):
    Image.new("RGB", (9, 9), "brown").save(tmp_path / "a.png")
    Image.new("RGB", (9, 9), "teal").save(tmp_path / "a-1.png")
    figures = json.loads(retint("evaluate", tmp_path, "--outputs", tmp_path)[1])
    assert (figures["samples"], figures["psnr"]) == (1, 100)


def test_a_missing_result_is_named(retint, truths, tmp_path):
    (outputs := tmp_path / "outputs").mkdir()
    Image.new("RGB", (9, 9)).save(outputs / "other.png")
    status, _, message = retint("evaluate", truths, "--outputs", outputs)
    assert (status, f"no result for {HOSTILE}" in message) == (1, True)
