"""The page's controls, and what each does to the session of its browser tab."""

import dataclasses
import html
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr
from PIL import Image

from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.steering import parse_color
from retint.web.session import ALTERNATIVES, Session

FILE_ROUTE = "/gradio_api/file="

STYLE = """
#canvas img { cursor: crosshair }
#alternatives .grid-wrap { min-height: 0; max-height: none }
"""
_PICTURE_HEIGHT = 540

# The box beside the slider reports each half-typed number.
_IN_RANGE = "value => Math.min(Math.max(value ?? 1, 0), 2)"
_START_DOWNLOAD = """address => {
    const link = document.createElement("a");
    link.href = address;
    link.download = decodeURIComponent(address.split("/").pop());
    link.click();
}"""


@dataclass
class _Tab:
    session: Session
    folder: Path
    before: str = ""

    def show(self, picture: Image.Image) -> str:
        """Each picture gets a new name, so the browser never shows a cached one."""
        with tempfile.NamedTemporaryFile(suffix=".jpg", dir=self.folder, delete=False) as file:
            picture.save(file, "JPEG", quality=92, subsampling=0)
        return file.name

    def pictures(self) -> tuple[tuple[str, str], str]:
        """For the slider, and for clicking on."""
        after = self.session.after()
        return (self.before, self.show(after)), self.show(self.session.marked(after))


@contextmanager
def _explained(upload: str | None = None) -> Iterator[None]:
    """Show a refusal as plain text, and remove the upload once it has been read."""
    try:
        yield
    except (RetintError, OSError) as error:
        message = str(error).replace(upload, Path(upload).name) if upload else str(error)
        raise gr.Error(html.escape(message), print_exception=False) from error
    finally:
        if upload:
            Path(upload).unlink(missing_ok=True)


class _Actions:
    def __init__(self, colorizer: Colorizer, options: Options, results: Path) -> None:
        self.colorizer, self.options, self.results = colorizer, options, results
        self.tabs: dict[str | None, _Tab] = {}

    def _tab(self, request: gr.Request) -> _Tab:
        if request.session_hash not in self.tabs:
            raise gr.Error("Drop a photo first.", print_exception=False)
        return self.tabs[request.session_hash]

    def close(self, request: gr.Request) -> None:
        if tab := self.tabs.pop(request.session_hash, None):
            shutil.rmtree(tab.folder, ignore_errors=True)

    def open(self, upload: str, saturation: float, request: gr.Request) -> tuple[Any, ...]:
        with _explained(upload):
            options = dataclasses.replace(self.options, saturation=float(saturation))
            tab = _Tab(
                Session(self.colorizer, Path(upload), options),
                Path(tempfile.mkdtemp(dir=self.results)),
            )
            tab.before = tab.show(tab.session.before())
            pictures = tab.pictures()
        self.close(request)
        self.tabs[request.session_hash] = tab
        if len(tab.session.pages) > 1:
            gr.Warning("This is the file's first page. The command retint colorize does them all.")
        return (
            *pictures,
            gr.Column(visible=True),
            gr.Column(visible=True),
            gr.Button(visible=False),
        )

    def hint(self, color: str | None, click: gr.SelectData, request: gr.Request) -> tuple[Any, ...]:
        tab = self._tab(request)
        with _explained():
            tab.session.add_hint(click.index[0], click.index[1], _as_hex(color or ""))
            return tab.pictures()

    def undo(self, request: gr.Request) -> tuple[Any, ...]:
        tab = self._tab(request)
        tab.session.undo_hint()
        return tab.pictures()

    def refer(self, upload: str | None, request: gr.Request) -> tuple[Any, ...]:
        with _explained(upload):
            tab = self._tab(request)
            tab.session.set_reference(Path(upload) if upload else None)
            name = Path(upload or "").name
            return (*tab.pictures(), gr.Button(f"Remove {name}", visible=bool(upload)))

    def forget_reference(self, request: gr.Request) -> tuple[Any, ...]:
        return self.refer(None, request)

    def saturate(self, saturation: float, request: gr.Request) -> tuple[Any, ...]:
        tab = self._tab(request)
        with _explained():
            tab.session.set_saturation(saturation)
            return tab.pictures()

    def choose(self, click: gr.SelectData, request: gr.Request) -> tuple[Any, ...]:
        tab = self._tab(request)
        tab.session.sample = click.index or None
        return tab.pictures()

    def choices(self, request: gr.Request) -> list[tuple[str, str]]:
        tab = self._tab(request)
        labels = ["Best", *(str(number + 1) for number in range(ALTERNATIVES))]
        labels[tab.session.sample or 0] += " ✓"
        return list(zip(map(tab.show, tab.session.choices()), labels, strict=True))

    def download(self, request: gr.Request) -> str:
        tab = self._tab(request)
        for earlier in tab.folder.glob("download-*"):
            shutil.rmtree(earlier, ignore_errors=True)
        with _explained():
            saved = tab.session.save(Path(tempfile.mkdtemp(prefix="download-", dir=tab.folder)))
        return FILE_ROUTE + quote(saved.as_posix())


def _as_hex(color: str) -> str:
    """The colour picker answers in hex, or as rgba() with fractions."""
    if color.startswith("rgba("):
        channels = (round(float(part)) for part in color[5:].split(",")[:3])
        color = "rgb({},{},{})".format(*channels)
    return "#" + bytes(round(255 * channel) for channel in parse_color(color)).hex()


def build_page(colorizer: Colorizer, options: Options, results: Path) -> gr.Blocks:
    """Pictures are written under `results`. Controls that the model cannot use are left out."""
    actions, can = _Actions(colorizer, options, results), colorizer.predictor.features
    with gr.Blocks(title="retint", analytics_enabled=False, fill_width=True) as page:
        with gr.Row():
            with gr.Column(scale=1, min_width=240):
                gr.Markdown("## retint\nYour photo never leaves this computer.")
                # A File, since an Image would cut 16 bits to 8 and drop the metadata.
                drop = gr.File(label="Black-and-white photo", height=180, elem_id="photo")
                with gr.Column(visible=False) as controls:
                    with gr.Column(visible="hints" in can):
                        color = gr.ColorPicker(
                            "#b03030", label="Colour for the next click", elem_id="color"
                        )
                        undo = gr.Button("Undo the last click", size="md")
                    with gr.Column(visible="reference" in can):
                        reference = gr.UploadButton(
                            "Add a reference photo", size="md", elem_id="reference"
                        )
                        forget = gr.Button(visible=False, size="sm")
                    saturation = gr.Slider(
                        0, 2, 1, step=0.05, label="Saturation", elem_id="saturation"
                    )
                    download = gr.Button("Download at full size", variant="primary")
            with gr.Column(scale=5, visible=False) as work:
                with gr.Row():
                    slider = gr.ImageSlider(
                        label="Before and after",
                        interactive=False,
                        buttons=["fullscreen"],
                        height=_PICTURE_HEIGHT,
                        max_height=_PICTURE_HEIGHT,
                        elem_id="compare",
                    )
                    canvas = gr.Image(
                        label="Click a thing to give it your colour",
                        interactive=False,
                        buttons=[],
                        height=_PICTURE_HEIGHT,
                        visible="hints" in can,
                        elem_id="canvas",
                    )
                gallery = gr.Gallery(
                    label="Alternatives",
                    columns=ALTERNATIVES + 1,
                    object_fit="contain",
                    allow_preview=False,
                    interactive=False,
                    buttons=[],
                    visible="samples" in can,
                    elem_id="alternatives",
                )
        address = gr.Textbox(visible=False)

        # One queue for all events: the model does one thing at a time, and clicks stay in order.
        in_turn: dict[str, Any] = {"concurrency_id": "model", "api_visibility": "private"}
        quietly = {**in_turn, "show_progress": "hidden", "trigger_mode": "multiple"}
        latest: dict[str, Any] = {**quietly, "trigger_mode": "always_last"}
        shown = [slider, canvas]
        opened = drop.upload(
            actions.open,
            [drop, saturation],
            [*shown, controls, work, forget],
            show_progress_on=[drop],
            **in_turn,
        )
        for ending in (opened.success, opened.failure):
            ending(lambda: None, None, drop, **quietly)  # ready for the next photo
        changes = [
            opened,
            canvas.select(actions.hint, color, shown, **quietly),
            undo.click(actions.undo, None, shown, **quietly),
            reference.upload(actions.refer, reference, [*shown, forget], **in_turn),
            forget.click(actions.forget_reference, None, [*shown, forget], **quietly),
            gallery.select(actions.choose, None, shown, **quietly),
            saturation.change(actions.saturate, saturation, shown, js=_IN_RANGE, **latest),
        ]
        if "samples" in can:
            for change in changes:
                change.success(actions.choices, None, gallery, **latest)
        download.click(
            actions.download, None, address, show_progress_on=[slider], **in_turn
        ).success(None, address, js=_START_DOWNLOAD)
        page.unload(actions.close)
    return page
