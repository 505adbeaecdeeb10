"""Make a page on which people choose the more natural of two results."""

import argparse
from pathlib import Path

from launch.command import Command
from retint.evaluation.study import key_path, make_study


def main(flags: argparse.Namespace) -> None:
    pairs = make_study(flags.folders, flags.out, flags.photos, flags.overwrite)
    print(f"Send {flags.out} ({pairs} pairs). Keep {key_path(flags.out)} for `retint tally`.")


command = Command("study", __doc__, main)
command.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="one for each method")
command.add_argument("-o", "--out", type=Path, default=Path("study.html"), metavar="FILE")
command.add_argument("--photos", type=int, default=5, metavar="N", help="drawn at random (5)")
command.add_argument("--overwrite", action="store_true")

if __name__ == "__main__":
    command.run()
