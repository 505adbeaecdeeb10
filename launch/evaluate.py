"""Score a model on a folder of colour photos. Prints a table to stderr and JSON to stdout."""

import argparse
import json
import sys
from pathlib import Path

from launch.command import Command, model_options
from retint import Colorizer
from retint.evaluation import evaluate_folder


def main(flags: argparse.Namespace) -> None:
    flags.grey = flags.grey or ("mean" if flags.paper else None)
    colorizer = Colorizer.load(flags.model)
    report = evaluate_folder(
        colorizer, flags.folder, flags.samples, model_options(flags), flags.paper
    )
    print(report.as_table(flags.model), file=sys.stderr)
    print(json.dumps(report.as_json()))


command = Command("evaluate", __doc__, main)
command.add_argument("folder", type=Path, metavar="FOLDER")
command.add_argument(
    "--paper", action="store_true", help="WACM's setting: 128², mean grey, 12 samples"
)
command.add_model_flags()

if __name__ == "__main__":
    command.run()
