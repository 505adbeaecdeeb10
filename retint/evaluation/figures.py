"""Figures that any model can be drawn in, and what all figures share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Shaped, UInt8
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from retint.arrays import from_unit, resize, rounded_grey
from retint.atomic import refuse_existing, replacing
from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.evaluation.pages import fitted_size
from retint.files.names import identity

_PANEL_INCHES = 2.4
_SHEET_COLUMNS = 4
_SHEET_SIDE = 480


def check_target(path: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise RetintError(f"{path} is no name for a figure: end it in .png, .svg or .pdf")
    if path.exists() and identity(path) in map(identity, inputs):
        raise RetintError(f"{path} is an input, so it is kept: give another -o")
    refuse_existing([path], overwrite)


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=120)


def panels(
    rows: int, columns: int, aspect: float = 1.0
) -> tuple[Figure, Shaped[np.ndarray, "rows columns"]]:
    figure = Figure((_PANEL_INCHES * columns, _PANEL_INCHES * rows * aspect), layout="constrained")
    return figure, np.asarray(figure.subplots(rows, columns, squeeze=False))


def show_pictures(
    row: Sequence[Axes], pictures: Sequence[Shaped[np.ndarray, "h w *c"]], titles: Sequence[str]
) -> None:
    for axes in row:
        axes.set_axis_off()
    for axes, picture, title in zip(row, pictures, titles, strict=False):
        axes.imshow(picture, "gray")
        axes.set_title(title, fontsize=9)


def alternatives_sheet(
    colorizer: Colorizer, photo: UInt8[np.ndarray, "h w 3"], count: int, options: Options
) -> Figure:
    """WACM's Fig. 16."""
    width, height = fitted_size(photo, _SHEET_SIDE)
    grey = rounded_grey(from_unit(resize(photo, (height, width)), np.uint8), options.mix)
    results = list(colorizer.results(grey, count, options))
    aspect = float(np.clip(height / width + 0.1, 0.4, 2))
    figure, grid = panels(-(-count // _SHEET_COLUMNS), _SHEET_COLUMNS, aspect)
    show_pictures(list(grid.flat), results, [str(index + 1) for index in range(count)])
    return figure
