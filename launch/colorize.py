"""Colourise photos, or whole folders of them."""

import argparse
import dataclasses
import os
import sys
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from launch.command import Command, model_options
from retint import Colorizer, RetintError
from retint.atomic import discard_drafts
from retint.batch.plan import Plan, make_plan
from retint.batch.run import Batch, Status
from retint.colorizer import check_count
from retint.files.images import read_pixels, read_rgb8
from retint.files.names import identity, shown
from retint.model_folder import DEFAULT_MODEL
from retint.steering import parse_hint


def _closing_count(counts: Counter[Status], plan: Plan, out: str) -> str:
    notes = {Status.IN_COLOUR: " (--recolor takes these too)"}
    parts = [
        f"{counts[status]} {status.value}{notes.get(status, '')}"
        for status in Status
        if counts[status] or status is Status.WRITTEN
    ]
    if plan.other_files:
        parts.append(f"{plan.other_files} not images")
    place = plan.targets[0] if len(plan.targets) == 1 else out
    any_result = counts[Status.WRITTEN] or counts[Status.DONE_BEFORE]
    if len(plan.targets) > 1 and not Path(out).is_dir():
        place = Path(out).parent
    return ", ".join(parts) + (f". See {shown(place)}" if any_result else "")


def _follow(batch: Batch) -> Counter[Status]:
    counts: Counter[Status] = Counter()
    total = len(batch.plan.jobs) + len(batch.plan.problems)
    with tqdm(total=total, unit="photo", leave=False, disable=None) as bar:
        for outcome in batch.outcomes():
            counts[outcome.status] += 1
            if outcome.problem:
                bar.write(f"{command.prog}: {outcome.problem}", file=sys.stderr)
            bar.update()
    return counts


def main(flags: argparse.Namespace) -> int:
    check_count(flags.samples)
    count = None if flags.samples == 1 else flags.samples
    options = dataclasses.replace(
        model_options(flags),
        hints=[parse_hint(hint) for hint in flags.hint],
        scribbles=read_pixels(flags.scribbles) if flags.scribbles else None,
        reference=read_rgb8(flags.reference) if flags.reference else None,
    )
    plan = make_plan(flags.inputs, flags.out, flags.format, count)
    plan.protected |= {identity(path) for path in (flags.scribbles, flags.reference) if path}
    if not plan.jobs:
        raise RetintError(f"\n{command.prog}: ".join(plan.problems))
    batch = Batch(
        plan, lambda: Colorizer.load(flags.model), count, options, flags.overwrite, flags.recolor
    )
    try:
        counts = _follow(batch)
    except KeyboardInterrupt:
        discard_drafts(plan.targets)
        print(f"{command.prog}: stopped; run it again to continue", file=sys.stderr, flush=True)
        os._exit(130)  # an ordinary exit would wait for the photos under way, for minutes perhaps
    if counts != Counter([Status.FAILED]):
        print(_closing_count(counts, plan, flags.out))
    return 1 if counts[Status.FAILED] else 0


command = Command("colorize", __doc__, main)
command.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="files or folders")
command.add_argument(
    "-o", "--out", default="colorized", help="a folder (colorized), or a file name for one input"
)
command.add_argument("--model", default=DEFAULT_MODEL, help="a shipped model or a folder")
command.add_option_flags()
command.add_argument(
    "--hint",
    action="append",
    default=[],
    metavar="X,Y,COLOR",
    help="give the thing at this pixel a hex colour or CSS name; may be repeated",
)
command.add_argument(
    "--scribbles", type=Path, metavar="FILE", help="a transparent layer painted over the photo"
)
command.add_argument(
    "--reference", type=Path, metavar="FILE", help="a colour photo of a similar subject"
)
command.add_argument("--format", metavar="EXT", help="jpg, png, tif, webp or avif (as the input)")
command.add_argument("--overwrite", action="store_true", help="replace existing results")
command.add_argument("--recolor", action="store_true", help="take a folder's colour photos too")

if __name__ == "__main__":
    command.run()
