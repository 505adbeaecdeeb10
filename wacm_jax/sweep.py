"""Fig. 18: vary Algorithm 1's settings one at a time. Only a new number of steps compiles."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence

from matplotlib.figure import Figure

from retint.colorizer import Colorizer, Options
from retint.errors import NotFiniteError, RetintError
from retint.evaluation.figures import panels, show_pictures
from retint.evaluation.scoring import Report, Rgb8, evaluate
from retint.model_folder import Model
from wacm_jax.schedules import Langevin

Ranges = Mapping[str, Sequence[float]]
Point = tuple[str, float, Report | None]
"""A key, its value and the scores, unless the chains diverged."""

DEFAULT_RANGES: Ranges = {
    "step_size": (4e-6, 8e-6, 1.5574e-5, 3e-5, 6e-5),
    "data_gain": (0.02, 0.05, 0.15574, 0.5, 1.0),
    "structure_gain": (0.0, 0.25, 0.5, 1.0, 1.5),
    "steps_per_level": (10, 25, 50, 100, 150),
}


def _parse_range(text: str) -> tuple[str, list[float]]:
    """Read KEY=V,V,..."""
    key, _, listed = text.partition("=")
    if key not in DEFAULT_RANGES:
        raise RetintError(
            f"cannot vary {text!r}: give KEY=V,V,... with one of {', '.join(DEFAULT_RANGES)}"
        )
    try:
        values = [(int if key == "steps_per_level" else float)(v) for v in listed.split(",")]
        for value in values:
            Langevin.from_config({"langevin": {key: value}})
    except (ValueError, RetintError) as error:
        raise RetintError(f"cannot vary {text!r}: {error}") from None
    return key, values


def parse_ranges(texts: Sequence[str]) -> Ranges:
    ranges: dict[str, list[float]] = {}
    for key, values in map(_parse_range, texts):
        ranges[key] = sorted({*ranges.get(key, ()), *values})
    return ranges or DEFAULT_RANGES


def sweep(
    model: Model, photos: Sequence[Rgb8], ranges: Ranges, count: int | None, options: Options
) -> Iterator[Point]:
    options = dataclasses.replace(options, sampler="langevin")
    for key, values in ranges.items():
        for value in values:
            config = {**model.config, "langevin": {**model.config["langevin"], key: value}}
            varied = Colorizer(dataclasses.replace(model, config=config), f"{key}={value}")
            try:
                yield key, value, evaluate(varied, photos, count, options)
            except NotFiniteError:
                yield key, value, None


def sweep_figure(points: Sequence[Point]) -> Figure:
    """A row for each setting: its PSNR and SSIM, then the first photo at each value."""
    rows: dict[str, dict[float, Report | None]] = {}
    for key, value, report in points:
        rows.setdefault(key, {})[value] = report
    if not (finished := next(filter(None, (report for *_, report in points)), None)):
        raise RetintError("the chains diverged at every value: try smaller ones")
    figure, grid = panels(len(rows), 2 + max(map(len, rows.values())))
    for row, (key, reports) in zip(grid, rows.items(), strict=True):
        for axes, name in zip(row, ("psnr", "ssim"), strict=False):
            scores = [report.model[name] if report else math.nan for report in reports.values()]
            axes.plot(scores, "o-")
            axes.set_xticks(range(len(scores)), [f"{value:g}" for value in reports], rotation=45)
            axes.axhline(finished.uncoloured[name], color="grey", ls=":", label="uncoloured")
            axes.set(xlabel=key, ylabel=name.upper())
        shown = {f"{value:g}": next(iter(r.examples.values())) for value, r in reports.items() if r}
        show_pictures(row[2:], list(shown.values()), list(shown))
    grid[0, 0].legend(fontsize=8)
    return figure
