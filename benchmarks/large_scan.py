"""Peak memory and time of `retint colorize` on 16-bit scans of 10 and 100 megapixels.

python -m benchmarks.large_scan [--model NAME] [--megapixels 10 100] [--kinds grey rgb-turned]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.timing import RSS_UNIT

KINDS = ("grey", "rgb", "rgb-turned", "rgb-png")


def make_scan(folder: Path, kind: str, megapixels: float) -> Path:
    """An enlarged photo with grain, which compresses as badly as a real scan."""
    import pyvips
    from skimage import data

    height = round((megapixels * 1e6 * 2 / 3) ** 0.5)
    width = round(megapixels * 1e6 / height)
    photo = pyvips.Image.new_from_array(data.camera()).resize(width / 512, vscale=height / 512)
    scan = photo * 257 + pyvips.Image.gaussnoise(photo.width, photo.height, mean=0, sigma=500)
    if kind != "grey":
        scan = scan * [1, 0.95, 0.85]
    scan = scan.cast("ushort").copy(interpretation="grey16" if kind == "grey" else "rgb16")
    path = folder / ("scan.png" if kind == "rgb-png" else "scan.tif")
    if kind == "rgb-turned":
        scan.set_type(pyvips.GValue.gint_type, "orientation", 6)
        scan.tiffsave(path, profile="p3", bigtiff=True)
    else:
        scan.write_to_file(path, **({"compression": 1} if kind == "rgb-png" else {}))
    return path


def measure(scan: Path, model_flags: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU and peak bytes, from start-up to exit."""
    out = scan.with_stem("result")
    arguments = ["-m", "launch.colorize", str(scan), "-o", str(out), "--overwrite", *model_flags]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("retint colorize failed")
    seconds = time.perf_counter() - start
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * RSS_UNIT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--megapixels", type=float, nargs="+", default=[0.1, 10, 100])
    parser.add_argument("--kinds", choices=KINDS, nargs="+", default=KINDS)
    flags = parser.parse_args()
    model_flags = ["--model", flags.model] if flags.model else []
    print("| Scan | Megapixels | Peak memory, GB | Seconds | CPU seconds |\n|---|---|---|---|---|")
    # A child starts with its parent's peak memory, so the scans are made in another process.
    with ProcessPoolExecutor(1, get_context("spawn")) as maker:
        for kind in flags.kinds:
            for megapixels in flags.megapixels:
                with tempfile.TemporaryDirectory() as folder:
                    scan = maker.submit(make_scan, Path(folder), kind, megapixels).result()
                    if megapixels == flags.megapixels[0]:
                        measure(scan, model_flags)  # fills the compilation cache
                    seconds, cpu, peak = measure(scan, model_flags)
                row = [kind, f"{megapixels:g}", f"{peak / 1e9:.2f}", f"{seconds:.1f}", f"{cpu:.1f}"]
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
