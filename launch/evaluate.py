"""Score models and other tools' results on colour photos: a table to stderr, JSON to stdout."""

import argparse
import json
import sys
from pathlib import Path

from launch.command import Command, model_options
from retint import Colorizer
from retint.atomic import refuse_existing
from retint.evaluation import scoring
from retint.evaluation.report import as_json, figures_table, write_report
from retint.files.images import find_images
from retint.files.names import shown
from retint.model_folder import DEFAULT_MODEL


def main(flags: argparse.Namespace) -> None:
    flags.grey = flags.grey or ("mean" if flags.paper else None)
    options, paths = model_options(flags), find_images(flags.folder)
    refuse_existing([flags.report] if flags.report else [], flags.overwrite)
    names = flags.model or ([] if flags.outputs else [DEFAULT_MODEL])
    colorizers = [Colorizer.load(name) for name in names]
    reports = {}
    for folder in flags.outputs:
        report = scoring.evaluate_outputs(flags.folder, folder, options.mix, flags.paper)
        reports[f"{shown(folder)}/"] = report
    for colorizer in colorizers:
        count = scoring.sample_count(colorizer, flags.samples, flags.paper)
        photos = scoring.read_truths(paths, flags.paper)
        reports[shown(colorizer.name)] = scoring.evaluate(colorizer, photos, count, options)
    print(figures_table(reports), file=sys.stderr)
    for name, report in reports.items():
        print(json.dumps(as_json(name, report)))
    if flags.report:
        write_report(flags.report, reports, flags.folder, options.mix)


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
