"""`retint serve` in a process of its own, driven by Chromium."""

import http.client
import io
import re
import signal
import socket
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
import tifffile
from PIL import Image
from playwright.sync_api import expect

from launch.serve import command
from retint import Colorizer
from retint.color import to_chroma
from retint.record import read_record
from tests.scans import colour_scene, files_under, save, scene, start, tint_colorizer

PATIENCE = 60


def serving(folder):
    """Under Gradio settings that would open it to the world, if they were heeded."""
    (folder / "temp").mkdir()
    process = start(
        "serve",
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)",
        "--port=0",
        TMPDIR=str(folder / "temp"),
        GRADIO_SERVER_NAME="0.0.0.0",
        GRADIO_ALLOWED_PATHS=str(folder),
    )
    greeting = process.stdout.readline()
    assert greeting.startswith("Open http://127.0.0.1:"), process.communicate()[1]
    return SimpleNamespace(process=process, address=greeting.split()[1], folder=folder)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = serving(tmp_path_factory.mktemp("server"))
    yield running
    running.process.kill()
    running.process.communicate()


@pytest.fixture
def page(browser, server):
    expect.set_options(timeout=1000 * PATIENCE)
    tab = browser.new_page(viewport={"width": 1280, "height": 1200})
    tab.set_default_timeout(1000 * PATIENCE)
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(server.address)
    yield tab
    tab.close()
    assert [url for url in asked if not url.startswith((server.address, "data:", "blob:"))] == []


def drop(page, path):
    page.locator("#photo input[type=file]").set_input_files(path)


def after_change(page, action):
    """The picture that the page shows once an action has changed it."""
    image = page.locator("#canvas img")
    old = image.get_attribute("src") if image.count() else ""
    action()
    expect(image).not_to_have_attribute("src", old)
    page.wait_for_function("document.querySelector('#canvas img').complete")
    return np.asarray(Image.open(io.BytesIO(page.request.get(image.get_attribute("src")).body())))


def click_photo(page, across, down):
    """At a share of the picture's width and height, wherever the layout has put it."""
    image = page.locator("#canvas img")
    box, ratio = image.bounding_box(), image.evaluate("i => i.naturalWidth / i.naturalHeight")
    width = min(box["width"], box["height"] * ratio)
    x, y = (across - 0.5) * width, (down - 0.5) * width / ratio
    image.click(position={"x": box["width"] / 2 + x, "y": box["height"] / 2 + y})


def download(page, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download at full size").click()
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


def test_upload_hint_undo_and_download(page, tmp_path):
    grey = scene(1000, 1500, np.uint16)
    tifffile.imwrite(tmp_path / "祖母 1931.tif", grey, resolution=(600, 600))
    plain = after_change(page, lambda: drop(page, tmp_path / "祖母 1931.tif"))
    expect(page.locator("#compare img")).to_have_count(2)
    red = after_change(page, lambda: click_photo(page, 0.25, 0.75))
    assert to_chroma(red / 255)[..., 1].mean() > 0.1
    after_change(page, lambda: click_photo(page, 0.9, 0.1))
    undo = page.get_by_role("button", name="Undo the last click")
    assert np.array_equal(after_change(page, undo.click), red)

    result = download(page, tmp_path)
    assert result.name == "祖母 1931-colorized.tif"
    hints = read_record(result)["hints"]
    assert np.allclose([hint[:2] for hint in hints], [(375, 750)], atol=6)
    assert np.array_equal(tifffile.imread(result), tint_colorizer().colorize(grey, hints=hints))
    with tifffile.TiffFile(result) as tiff:
        assert np.allclose(tiff.pages.first.resolution, 600)
    assert np.array_equal(after_change(page, undo.click), plain)


def test_colour_picker_alternatives_reference_and_saturation(page, tmp_path):
    grey, reference = scene(200, 300), colour_scene()
    plain = after_change(page, lambda: drop(page, save(tmp_path / "a.png", grey)))

    def refer():
        with page.expect_file_chooser() as chooser:
            page.locator("#reference").click()
        chooser.value.set_files(save(tmp_path / "modern.png", reference))

    assert not np.array_equal(after_change(page, refer), plain)
    after_change(page, page.locator("#alternatives img").nth(2).click)
    after_change(page, lambda: page.locator("#saturation input[type=number]").fill("0.5"))
    expected = tint_colorizer().sample(grey, 2, reference=reference, saturation=0.5)[1]
    assert np.array_equal(Image.open(download(page, tmp_path)), expected)

    after_change(page, page.get_by_role("button", name="Remove modern.png").click)
    page.locator("#color button").first.click()
    page.locator("#color .color-gradient").click(position={"x": 150, "y": 40})
    page.get_by_role("heading").click()
    after_change(page, lambda: click_photo(page, 0.5, 0.5))
    record = read_record(download(page, tmp_path))
    assert record["reference"] is None
    assert re.fullmatch("#[0-9a-f]{6}", record["hints"][0][2])
    assert record["hints"][0][2] != "#b03030"


def test_a_broken_file_is_named_as_text_and_the_page_goes_on(page, tmp_path, server):
    (tmp_path / "<b>bad&amp;.jpg").write_bytes(b"notes")
    drop(page, tmp_path / "<b>bad&amp;.jpg")
    toast = page.locator(".toast-body")
    expect(toast).to_contain_text(re.compile(r"cannot read \S*bad\S*\.jpg: it is not a JPEG"))
    assert toast.locator("b").count() == 0 and str(server.folder) not in toast.inner_text()
    shown = after_change(page, lambda: drop(page, save(tmp_path / "50% #1?.gif")))
    assert shown.shape == (48, 64, 3)
    with Image.open(download(page, tmp_path)) as result:
        assert (result.format, result.size) == ("PNG", (64, 48))


def ask(server, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.address).netloc, timeout=PATIENCE)
    connection.request("GET", path, headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_only_results_are_served_and_only_to_the_page(server):
    (private,) = (server.folder / "temp").glob("retint-*")
    outside, upload = save(server.folder / "secret.png"), save(private / "upload.png")
    result = f"/gradio_api/file={quote(str(save(private / 'results' / 'a.png')))}"
    assert ask(server, result) == 200
    for path in (outside, upload, private / "results" / ".." / "upload.png", "setup.cfg"):
        assert ask(server, f"/gradio_api/file={quote(str(path))}") == 403
        assert ask(server, f"/gradio_api/file/{quote(str(path))}") == 403
    assert ask(server, result, Host="other.invalid") == 403
    assert ask(server, result, Origin="http://other.invalid") == 403


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_listens_on_loopback_alone(server):
    port = f":{urlsplit(server.address).port:04X}"
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    assert [one[1] for one in sockets if one[1].endswith(port) and one[3] == "0A"] == [
        f"0100007F{port}"
    ]


def test_closing_the_tab_removes_its_pictures(page, server, tmp_path):
    after_change(page, lambda: drop(page, save(tmp_path / "a.png")))
    shown = Path(page.locator("#canvas img").get_attribute("src").partition("file=")[2])
    assert shown.exists()
    page.goto("about:blank")
    deadline = time.monotonic() + PATIENCE
    while shown.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not shown.exists()


def test_stopping_leaves_no_photos(tmp_path):
    running = serving(tmp_path)
    assert ask(running, "/") == 200
    save(next((tmp_path / "temp").glob("retint-*")) / "results" / "a.png")
    running.process.send_signal(signal.SIGTERM)
    assert running.process.communicate(timeout=PATIENCE)[1] == "retint serve: stopped\n"
    assert files_under(tmp_path / "temp") == set()


def test_a_busy_port_and_a_missing_extra_get_one_line(monkeypatch, capsys):
    monkeypatch.setattr(Colorizer, "load", tint_colorizer)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert command.execute(command.parse([f"--port={taken.getsockname()[1]}"])) == 1
    assert capsys.readouterr().err.endswith("give another --port\n")
    monkeypatch.setitem(sys.modules, "gradio", None)
    assert command.execute(command.parse([])) == 1
    assert '".[web]"' in capsys.readouterr().err
