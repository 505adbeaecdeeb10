"""Pieces of self-contained HTML pages."""

import base64
import io
from html import escape
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from retint.atomic import refuse_existing, replacing
from retint.errors import RetintError

_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em; color: #222; background: #fff }
table { border-collapse: collapse; margin-bottom: 2em }
th, td { padding: 4px 8px; text-align: right; overflow-wrap: anywhere }
th:first-child, td:first-child { text-align: left }
thead { border-bottom: 1px solid #999 }
"""


def picture_address(pixels: UInt8[np.ndarray, "h w *c"], width: int, height: int) -> str:
    """A data: address. Chroma is kept at full size, since colour is what is being judged."""
    encoded = io.BytesIO()
    Image.fromarray(pixels).resize((width, height)).save(encoded, "JPEG", quality=90, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def fitted_size(pixels: UInt8[np.ndarray, "h w *c"], longest: int) -> tuple[int, int]:
    """Width and height."""
    scale = longest / max(pixels.shape[:2])
    return max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))


def check_page(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise RetintError(f"{path} is no name for a page: end it in .html")
    refuse_existing([path], overwrite)


def write_page(path: Path, title: str, body: str) -> None:
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    with replacing(path) as draft:
        draft.write_text(f'<!doctype html>\n<html lang="en">{head}\n{body}</html>\n', "utf-8")
