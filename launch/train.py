"""Train a model. Any key of the config can be set as --config.KEY=VALUE."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from launch.command import Command
from retint.training.config import load_config
from retint.training.loop import train

_OVERRIDE = "--config."


class TrainCommand(Command):
    def parse(self, arguments: Sequence[str]) -> argparse.Namespace:
        for argument in {a.partition("=")[0] for a in arguments if a.startswith(_OVERRIDE)}:
            self.add_argument(argument, dest=argument, help=argparse.SUPPRESS)
        return super().parse(arguments)


def main(flags: argparse.Namespace) -> None:
    overrides = {
        name.removeprefix(_OVERRIDE): text
        for name, text in vars(flags).items()
        if name.startswith(_OVERRIDE) and text is not None
    }
    workdir = flags.workdir or Path("runs") / Path(flags.config).stem
    train(load_config(flags.config, overrides), workdir)
    print(f"The model is in {workdir / 'model'}")


command = TrainCommand("train", __doc__, main)
command.add_argument("--config", required=True, help="a config file, or a shipped config's name")
command.add_argument("--workdir", type=Path, help="default: runs/CONFIG_NAME")

if __name__ == "__main__":
    command.run()
