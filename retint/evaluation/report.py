"""Evaluations side by side: as JSON, as a table and as a page with pictures."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from retint.arrays import rounded_grey
from retint.color import Mix
from retint.evaluation.pages import fitted_size, picture_address, write_page
from retint.evaluation.scoring import Report
from retint.files.images import read_rgb8
from retint.files.names import shown

Reports = Mapping[str, Report]

# figure: (heading, format)
_COLUMNS = {
    "psnr": ("PSNR", ".2f"),
    "gain": ("gain", "+.2f"),
    "ssim": ("SSIM", ".4f"),
    "colourfulness": ("colourfulness", ".3f"),
    "palette": ("palette", ".3f"),
    "loe": ("LOE", ".0f"),
    "diversity": ("diversity", ".1f"),
}
_WITH_MARGIN = ("gain", "colourfulness", "palette")
_PICTURE_SIDE = 224


def as_json(name: str, report: Report) -> dict[str, object]:
    figures = {key: value for key, value in report.model.items() if not key.endswith("_best")}
    figures |= {f"{key}_margin": report.margins[key] for key in _COLUMNS}
    figures |= {f"{key}_grey": report.uncoloured[key] for key in ("psnr", "ssim", "palette")}
    if report.samples > 1:
        figures |= {f"{key}_best_oracle": report.model[f"{key}_best"] for key in ("psnr", "ssim")}
    counts = {"photos": report.photos, "left_out": report.left_out, "samples": report.samples}
    return {"name": name, **counts} | {key: round(value, 4) for key, value in figures.items()}


def _row(label: str, figures: Mapping[str, float], margins: Mapping[str, float]) -> list[str]:
    cells = [label]
    for key, (_, style) in _COLUMNS.items():
        cell = format(figures[key], style) if key in figures else ""
        if key in margins and key in _WITH_MARGIN:
            cell += f" ±{margins[key]:{style.lstrip('+')}}"
        cells.append(cell)
    return cells


def _rows(reports: Reports) -> list[list[str]]:
    photos = next(iter(reports.values())).photos
    rows = [[f"{photos} photos", *(heading for heading, _ in _COLUMNS.values())]]
    baseline = None
    for name, report in reports.items():
        # Raw results of another size have another baseline.
        if report.uncoloured != baseline:
            baseline = report.uncoloured
            rows.append(_row("uncoloured", baseline, {}))
        rows.append(_row(name, report.model, report.margins))
        if report.samples > 1:
            best = {key: report.model[f"{key}_best"] for key in ("psnr", "gain", "ssim")}
            rows.append(_row(f"  best of {report.samples} (oracle)", best, {}))
    return rows


def as_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def figures_table(reports: Reports) -> str:
    return as_table(_rows(reports))


def _html_table(headings: Sequence[str], rows_of_markup: Sequence[Sequence[str]]) -> str:
    head = "".join(f"<th>{escape(heading)}" for heading in headings)
    body = "\n".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows_of_markup)
    return f"<table><thead><tr>{head}<tbody>\n{body}</table>\n"


def write_report(
    path: Path, reports: Reports, folder: Path, truths: Sequence[Path], mix: Mix
) -> None:
    headings, *figures = _rows(reports)
    gallery = []
    for number in next(iter(reports.values())).examples:
        truth = read_rgb8(truths[number])
        results = [report.examples[number] for report in reports.values()]
        size = fitted_size(truth, _PICTURE_SIDE)
        addresses = [picture_address(p, *size) for p in (rounded_grey(truth, mix), *results, truth)]
        name = escape(shown(truths[number].relative_to(folder)))
        gallery.append([name, *(f'<img alt="" src="{address}">' for address in addresses)])
    body = (
        "<h1>Colourisation compared</h1>\n"
        + _html_table(headings, [list(map(escape, row)) for row in figures])
        + "<p>± is half a 95% interval. An oracle picks each photo's sample against the truth.\n"
        + _html_table(["The first photos", "input", *reports, "truth"], gallery)
    )
    write_page(path, "retint evaluate", body)
