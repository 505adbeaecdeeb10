"""Turn a checkpoint of the WACM authors into a model folder, without running code from it."""

import argparse
from pathlib import Path

from launch.command import Command
from retint.atomic import refuse_existing
from retint.model_folder import DESCRIPTION, WEIGHTS, save_model
from wacm_jax.convert import convert
from wacm_jax.score import SCALINGS


def main(flags: argparse.Namespace) -> None:
    refuse_existing([flags.out / DESCRIPTION, flags.out / WEIGHTS], flags.overwrite)
    save_model(flags.out, convert(flags.checkpoint, flags.size, flags.scaling))
    print(f"The model is in {flags.out}")


command = Command("convert", __doc__, main)
command.add_argument("checkpoint", type=Path, metavar="CHECKPOINT.pth")
command.add_argument("-o", "--out", type=Path, required=True, metavar="DIR")
command.add_argument("--size", type=int, default=128, help="the side of its training images (128)")
command.add_argument("--scaling", choices=SCALINGS, default="none", help="unit for CelebA models")
command.add_argument("--overwrite", action="store_true")

if __name__ == "__main__":
    command.run()
