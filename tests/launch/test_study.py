"""`retint study` and `retint tally`. The votes here are a script's."""

import json

import pytest
from PIL import Image

COLOURS = {"reds": (200, 40, 40), "greens": (40, 200, 40), "<b>blues": (40, 40, 200)}
RED_THEN_GREEN = """async () => {
    const pictures = [...document.querySelectorAll("#pair img")];
    const pen = document.createElement("canvas").getContext("2d");
    const worth = [];
    for (const picture of pictures) {
        await picture.decode();
        pen.drawImage(picture, 0, 0);
        const [red, green] = pen.getImageData(0, 0, 1, 1).data;
        worth.push(2 * red + green);
    }
    return worth[0] > worth[1] ? 0 : 1;
}"""


@pytest.fixture
def study(retint, tmp_path):
    for index, (name, colour) in enumerate(COLOURS.items()):
        (tmp_path / name).mkdir()
        for stem in ("barn", "mill", f"only-{index}"):
            Image.new("RGB", (20 + index, 20), colour).save(tmp_path / name / f"{stem}.png")
    page = tmp_path / "study.html"
    assert retint("study", *(tmp_path / name for name in COLOURS), "-o", page)[0] == 0
    return page


def test_votes_cast_in_the_page_reach_the_right_methods(retint, study, browser, tmp_path):
    assert not any(word in study.read_text("utf-8") for word in ("greens", "blues", "barn.png"))
    tab = browser.new_page()
    tab.goto(study.as_uri())
    for _ in range(6):
        tab.locator("#pair button").nth(tab.evaluate(RED_THEN_GREEN)).click()
    with tab.expect_download() as download:
        tab.get_by_text("Save my votes").click()
    download.value.save_as(votes := tmp_path / "votes.json")

    status, table, _ = retint("tally", study.with_suffix(".key.json"), votes, votes)
    head, *rows = (line.split() for line in table.splitlines())
    assert (status, head[:2]) == (0, ["voters:", "1"])
    assert [row[1:3] for row in rows] == [["4", "100%"], ["2", "50%"], ["0", "0%"]]
    assert [row[0] for row in rows] == [str(tmp_path / name) for name in COLOURS]


def test_what_cannot_be_counted_is_named(retint, study, tmp_path):
    key, votes = study.with_suffix(".key.json"), tmp_path / "votes.json"
    this = {"study": json.loads(key.read_text())["id"], "voter": "v"}
    for content, reason in [
        (this | {"study": "other", "choices": []}, "another study"),
        (this | {"choices": [0]}, "not a file of votes"),
        (this | {"choices": [7] * 6}, "not a file of votes"),
        ([], "not a file of votes"),
    ]:
        votes.write_text(json.dumps(content))
        status, _, message = retint("tally", key, votes)
        assert (status, reason in message) == (1, True)
    assert "not a study's key" in retint("tally", study, votes)[2]
    assert "--overwrite" in retint("study", tmp_path / "reds", tmp_path / "greens", "-o", study)[2]
    assert "two or more" in retint("study", tmp_path / "reds", "-o", tmp_path / "b.html")[2]
