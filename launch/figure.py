"""Draw one of the WACM paper's figures. A sweep also prints its figures as JSON."""

import argparse
import json
from pathlib import Path

from launch.command import Command, model_options
from retint import Colorizer
from retint.evaluation import figures
from retint.evaluation.report import as_json
from retint.evaluation.scoring import PAPER_SAMPLES, read_truths
from retint.files.images import find_images, read_rgb8
from retint.model_folder import DEFAULT_MODEL
from wacm_jax.figures import histogram_figure, trajectory_figure
from wacm_jax.score import SHIPPED_MODEL, load_wacm
from wacm_jax.sweep import DEFAULT_RANGES, parse_range, sweep, sweep_figure


def main(flags: argparse.Namespace) -> None:
    figures.check_target(flags.out, flags.overwrite)
    options = model_options(flags)
    paths = find_images(flags.input) if flags.input.is_dir() else [flags.input]
    if flags.kind == "alternatives":
        colorizer = Colorizer.load(flags.model or DEFAULT_MODEL)
        count = PAPER_SAMPLES if flags.samples is None else flags.samples
        figure = figures.alternatives_sheet(colorizer, read_rgb8(paths[0]), count, options)
    else:
        model = load_wacm(flags.model or SHIPPED_MODEL)
        if flags.kind == "trajectory":
            figure = trajectory_figure(model, read_rgb8(paths[0]), options)
        elif flags.kind == "histograms":
            figure = histogram_figure(model, read_truths(paths, paper=False), options)
        else:
            ranges, points = dict(map(parse_range, flags.vary)) or DEFAULT_RANGES, []
            photos = list(read_truths(paths, paper=True))
            for key, value, report in sweep(model, photos, ranges, flags.samples, options):
                print(json.dumps(as_json(f"{key}={value:g}", report)), flush=True)
                points.append((key, value, report))
            figure = sweep_figure(points)
    figures.save(figure, flags.out)


command = Command("figure", __doc__, main)
command.add_argument("kind", choices=("alternatives", "trajectory", "histograms", "sweep"))
command.add_argument("input", type=Path, metavar="INPUT", help="a photo, or a folder of them")
command.add_argument("-o", "--out", type=Path, required=True, metavar="FILE")
command.add_argument(
    "--model", help=f"default: {SHIPPED_MODEL}, and {DEFAULT_MODEL} for alternatives"
)
command.add_option_flags()
command.add_argument(
    "--vary", action="append", default=[], metavar="KEY=V,V", help="what a sweep tries; repeatable"
)
command.add_argument("--overwrite", action="store_true")

if __name__ == "__main__":
    command.run()
