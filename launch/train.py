"""Train a model. Any key of the config can be set as --config.KEY=VALUE."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from launch.command import Command
from retint.errors import RetintError
from retint.training import hosts
from retint.training.config import load_config
from retint.training.dry_run import dry_run
from retint.training.loop import train

_OVERRIDE = "--config."


class TrainCommand(Command):
    def parse(self, arguments: Sequence[str]) -> argparse.Namespace:
        """Which keys there are depends on the config, so any is taken here and checked later."""
        keys = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        for flag in {word.partition("=")[0] for word in arguments if word.startswith(_OVERRIDE)}:
            keys.add_argument(flag, dest=flag.removeprefix(_OVERRIDE))
        try:
            overrides, others = keys.parse_known_args(arguments)
        except argparse.ArgumentError as error:
            self.error(str(error))
        flags = super().parse(others)
        flags.overrides = vars(overrides)
        return flags


def main(flags: argparse.Namespace) -> int:
    config = load_config(flags.config, flags.overrides)
    if flags.dry_run:
        print(dry_run(config, flags.devices).as_table())
        return 0
    if flags.devices is not None:
        raise RetintError("--devices goes with --dry-run; training uses every device it can see")
    hosts.join(flags.coordinator, flags.processes, flags.process_id)
    workdir = (flags.workdir or Path("runs") / Path(flags.config).stem).expanduser()
    step, signal = train(config, workdir)
    if hosts.is_first():
        more = "The same command continues" if signal else "A higher train.steps continues"
        print(f"The model of step {step} is in {workdir / 'model'}. {more} the run.")
    # As a shell reports it, so that no script takes a stopped run for a finished one.
    return 128 + signal if signal else 0


command = TrainCommand("train", __doc__, main)
command.add_argument("--config", required=True, help="a config file, or a shipped config's name")
command.add_argument("--workdir", type=Path, help="default: runs/CONFIG_NAME")
command.add_argument("--dry-run", action="store_true", help="print a step's cost; needs no data")
command.add_argument("--devices", type=int, metavar="N", help="plan the dry run for N devices")
cluster = command.add_argument_group("several hosts, outside Cloud TPU and Slurm")
cluster.add_argument("--coordinator", metavar="HOST:PORT", help="where process 0 listens")
cluster.add_argument("--processes", type=int, metavar="N")
cluster.add_argument("--process-id", type=int, metavar="I", help="from 0 to N - 1")

if __name__ == "__main__":
    command.run()
