"""Colourise photos, or whole folders of them."""

import argparse
import dataclasses
from pathlib import Path

from launch.command import Command, model_options
from retint import Colorizer, RetintError
from retint.images import SUFFIXES, find_images, read_rgb8, write_pixels
from retint.steering import parse_hint


def main(flags: argparse.Namespace) -> None:
    options = dataclasses.replace(
        model_options(flags),
        hints=[parse_hint(hint) for hint in flags.hint],
        reference=read_rgb8(flags.reference) if flags.reference else None,
    )
    count = None if flags.samples == 1 else flags.samples
    colorizer = Colorizer.load(flags.model)
    for given in flags.inputs:
        for source in find_images(given) if given.is_dir() else [given]:
            name = source.relative_to(given) if given.is_dir() else source.name
            target = flags.out if flags.out.suffix in SUFFIXES else flags.out / name
            for number, pixels in enumerate(colorizer.results(read_rgb8(source), count, options)):
                path = target.with_stem(f"{target.stem}-{number + 1}") if count else target
                path = path.with_suffix(f".{flags.format}") if flags.format else path
                if path.exists() and (path.samefile(source) or not flags.overwrite):
                    raise RetintError(f"{path} exists: give --overwrite or another -o")
                write_pixels(path, pixels)


command = Command("colorize", __doc__, main)
command.add_argument("inputs", type=Path, nargs="+", metavar="INPUT")
command.add_argument("-o", "--out", type=Path, default=Path("colorized"))
command.add_model_flags()
command.add_argument("--hint", action="append", default=[], metavar="X,Y,COLOR")
command.add_argument("--reference", type=Path, metavar="FILE")
command.add_argument("--format", metavar="EXT")
command.add_argument("--overwrite", action="store_true")

if __name__ == "__main__":
    command.run()
