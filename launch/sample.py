"""Draw unconditional samples from a WACM model."""

import argparse
from pathlib import Path

from launch.command import Command
from retint.colorizer import SAMPLERS
from wacm_jax.generate import generate
from wacm_jax.score import SHIPPED_MODEL


def main(flags: argparse.Namespace) -> None:
    generate(flags.model, flags.count, flags.out, flags.seed, flags.sampler, flags.overwrite)
    print(f"Samples written to {flags.out}: {flags.count}")


command = Command("sample", __doc__, main)
command.add_argument("--model", default=SHIPPED_MODEL, help="a shipped model or a folder")
command.add_argument("--count", type=int, default=16, metavar="N")
command.add_argument("-o", "--out", type=Path, required=True, metavar="FOLDER")
command.add_argument("--seed", type=int, default=0)
command.add_argument("--sampler", choices=SAMPLERS, default="fast")
command.add_argument("--overwrite", action="store_true")

if __name__ == "__main__":
    command.run()
