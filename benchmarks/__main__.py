"""Run retint and its peers in turn, on whatever device JAX finds, and print a table."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from benchmarks.ceiling import matmul_gflops
from benchmarks.timing import Race, in_turn

GROUPS = ("photos", "wacm", "ucapsnet")
HEADINGS = ("Work", "Ours, s", "Peer, s", "Times faster", "Peak GB", "GFLOP/s", "Of matmul")


def row(race: Race, ceiling: float) -> list[str]:
    ours, *peers = in_turn([side for side in (race.ours, race.peer) if side], race.repeats)
    cells = [race.name, f"{ours.seconds:.3g}", "", "", f"{ours.peak_gb:.1f}", "", ""]
    for peer in peers:
        seconds = race.peer_runs * peer.seconds
        cells[2:4] = f"{seconds:.3g}", f"{seconds / ours.seconds:.3g}"
        cells[4] += f" / {peer.peak_gb:.1f}"
    if rate := race.gflop / ours.seconds:
        cells[5:] = f"{rate:.0f}", f"{rate / ceiling:.0%}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)} (all)")
    parser.add_argument("--only", default="", help="just the rows with this in their name")
    flags = parser.parse_args()
    # Several processes share one accelerator.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    device, ceiling = matmul_gflops()
    print(f"{device}: float32 matmul at {ceiling:.0f} GFLOP/s\n")
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for group in flags.groups or GROUPS:
            for race in importlib.import_module(f"benchmarks.{group}").races(Path(scratch)):
                if flags.only in race.name:
                    print("|", " | ".join(row(race, ceiling)), "|", flush=True)


if __name__ == "__main__":
    main()
