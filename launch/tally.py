"""Count the votes that people saved from the page of `retint study`."""

import argparse
from pathlib import Path

from launch.command import Command
from retint.evaluation.report import as_table
from retint.evaluation.study import tally


def main(flags: argparse.Namespace) -> None:
    print(as_table(tally(flags.key, flags.votes).rows()))


command = Command("tally", __doc__, main)
command.add_argument("key", type=Path, metavar="STUDY.key.json")
command.add_argument("votes", type=Path, nargs="+", metavar="VOTES.json")

if __name__ == "__main__":
    command.run()
