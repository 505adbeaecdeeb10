"""Draw one of the WACM paper's figures. A sweep also prints its figures as JSON."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from launch.command import Command, Parser, model_options
from retint import Colorizer
from retint.evaluation import figures
from retint.evaluation.report import as_json
from retint.evaluation.scoring import PAPER_GREY, PAPER_SAMPLES, read_truths
from retint.files.images import find_images, read_rgb8
from retint.model_folder import DEFAULT_MODEL
from wacm_jax.figures import histogram_figure, trajectory_figure
from wacm_jax.score import SHIPPED_MODEL, load_wacm
from wacm_jax.sweep import parse_ranges, sweep, sweep_figure

Draw = Callable[[argparse.Namespace], Figure]


def alternatives(flags: argparse.Namespace) -> Figure:
    """Fig. 16: samples for one photo."""
    photo, colorizer = read_rgb8(flags.input), Colorizer.load(flags.model)
    return figures.alternatives_sheet(colorizer, photo, flags.samples, model_options(flags))


def trajectory(flags: argparse.Namespace) -> Figure:
    """Fig. 4: the sub-bands as a sample forms, from noise alone or for one photo."""
    photo = read_rgb8(flags.input) if flags.input else None
    return trajectory_figure(load_wacm(flags.model), photo, model_options(flags))


def histograms(flags: argparse.Namespace) -> Figure:
    """Fig. 5: the sub-bands of a photo or a folder, and of their colourisations."""
    photos = read_truths(flags.paths, paper=False)
    return histogram_figure(load_wacm(flags.model), photos, model_options(flags))


def settings_sweep(flags: argparse.Namespace) -> Figure:
    """Fig. 12 and 18: Algorithm 1's settings, on a photo or a folder."""
    model, ranges, points = load_wacm(flags.model), parse_ranges(flags.vary), []
    photos = list(read_truths(flags.paths, paper=True))
    for key, value, report in sweep(model, photos, ranges, flags.samples, model_options(flags)):
        name = f"{key}={value:g}"
        line = as_json(name, report) if report else {"name": name, "diverged": True}
        print(json.dumps(line), flush=True)
        points.append((key, value, report))
    return sweep_figure(points)


def main(flags: argparse.Namespace) -> None:
    given = flags.input
    flags.paths = [] if given is None else find_images(given) if given.is_dir() else [given]
    figures.check_target(flags.out, flags.paths, flags.overwrite)
    figures.save(flags.draw(flags), flags.out)


command = Command("figure", __doc__, main)
_kinds = command.add_subparsers(required=True, parser_class=Parser)


def _kind(name: str, draw: Draw, options: str, **defaults: object) -> Parser:
    """Each kind takes only the options that change it."""
    kind = _kinds.add_parser(name, help=draw.__doc__, description=draw.__doc__, allow_abbrev=False)
    kind.add_argument(
        "input", type=Path, metavar="INPUT", nargs="?" if draw is trajectory else None
    )
    kind.add_argument("-o", "--out", type=Path, required=True, metavar="FILE")
    kind.add_argument("--overwrite", action="store_true")
    kind.add_argument("--model", default=SHIPPED_MODEL, help="%(default)s, or a folder")
    kind.add_option_flags(*options.split())
    kind.set_defaults(draw=draw, **defaults)
    return kind


_kind("alternatives", alternatives, "", model=DEFAULT_MODEL, samples=PAPER_SAMPLES)
_kind("trajectory", trajectory, "seed sampler grey")
_kind("histograms", histograms, "seed sampler grey")
_kind("sweep", settings_sweep, "samples seed grey boost smooth raw", grey=PAPER_GREY).add_argument(
    "--vary", action="append", default=[], metavar="KEY=V,V", help="what to try; repeatable"
)

if __name__ == "__main__":
    command.run()
