"""Score models and other tools' results on colour photos: a table to stderr, JSON to stdout."""

import argparse
import json
import sys
from pathlib import Path

from launch.command import Command, model_options
from retint import Colorizer
from retint.evaluation import scoring
from retint.evaluation.outputs import by_name, evaluate_outputs, find_truths
from retint.evaluation.pages import check_page
from retint.evaluation.report import as_json, figures_table, write_report
from retint.files.names import shown
from retint.model_folder import DEFAULT_MODEL


def main(flags: argparse.Namespace) -> None:
    flags.grey = flags.grey or (scoring.PAPER_GREY if flags.paper else None)
    options, paths = model_options(flags), find_truths(flags.folder, flags.outputs)
    if flags.report:
        check_page(flags.report, flags.overwrite)
    counts = {}
    for name in flags.model or ([] if flags.outputs else [DEFAULT_MODEL]):
        colorizer = Colorizer.load(name)
        counts[colorizer] = scoring.sample_count(colorizer, flags.samples, flags.paper)
        colorizer.check(counts[colorizer], options)
    reports: dict[str, scoring.Report] = {}

    def add(name: str, report: scoring.Report) -> None:
        reports[name] = report
        print(json.dumps(as_json(name, report)), flush=True)

    for folder in flags.outputs:
        truths = by_name(flags.folder, paths)
        add(f"{shown(folder)}/", evaluate_outputs(truths, folder, options.mix, flags.paper))
    for colorizer, count in counts.items():
        photos = scoring.read_truths(paths, flags.paper)
        add(shown(colorizer.name), scoring.evaluate(colorizer, photos, count, options))
    print(figures_table(reports), file=sys.stderr)
    if flags.report:
        write_report(flags.report, reports, flags.folder, paths, options.mix)


command = Command("evaluate", __doc__, main)
command.add_argument("folder", type=Path, metavar="FOLDER")
command.add_argument(
    "--paper", action="store_true", help="WACM's setting: 128², mean grey, 12 samples"
)
command.add_argument(
    "--model", action="append", default=[], help="a shipped model or a folder; repeatable"
)
command.add_option_flags()
command.add_argument(
    "--outputs",
    type=Path,
    action="append",
    default=[],
    metavar="FOLDER",
    help="another tool's results, named STEM.EXT or STEM-1.EXT and so on; repeatable",
)
command.add_argument("--report", type=Path, metavar="FILE", help="write a page with pictures")
command.add_argument("--overwrite", action="store_true", help="replace an existing report")

if __name__ == "__main__":
    command.run()
