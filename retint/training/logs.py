"""A run's figures, in metrics.jsonl, in TensorBoard and on the terminal."""

import json
import math
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8
from tensorboardX import SummaryWriter
from tqdm import tqdm

from retint.atomic import replacing
from retint.training.workdir import METRICS, TENSORBOARD


def say(message: str) -> None:
    """A line that does not tear the progress bar."""
    tqdm.write(message, sys.stderr)


def _rows_until(path: Path, step: int) -> list[dict[str, Any]]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            rows.append(json.loads(line))
        except ValueError:
            continue  # The run was killed while writing it.
    return [row for row in rows if row["step"] <= step]


class Logs:
    """Opening them drops what was logged after step `done`, since those steps are run again."""

    def __init__(self, folder: Path, done: int, steps: int) -> None:
        rows = _rows_until(folder / METRICS, done)
        with replacing(folder / METRICS) as draft:
            draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.validated = {row["step"] for row in rows if "loss" not in row}
        self._steps = steps
        self._file = (folder / METRICS).open("a", buffering=1)
        # Files are named by the second, and without the suffix a quick restart would reuse one.
        self._board = SummaryWriter(
            str(folder / TENSORBOARD), purge_step=done + 1, filename_suffix=f".{time.time_ns()}"
        )
        self.bar = tqdm(total=steps, initial=done, unit="step", disable=done >= steps or None)

    def _write(self, step: int, values: Mapping[str, float]) -> None:
        # JSON has no NaN.
        row = {name: value if math.isfinite(value) else None for name, value in values.items()}
        self._file.write(json.dumps({"step": step, **row}) + "\n")
        for name, value in values.items():
            self._board.add_scalar(name, value, step)

    def training(self, step: int, values: Mapping[str, float]) -> None:
        self._write(step, values)
        summary = f"loss {values['loss']:.5g}, {values['pictures_per_second']:.1f} pictures/s"
        if self.bar.disable:
            left = tqdm.format_interval(values["seconds_left"])
            say(f"step {step}/{self._steps}: {summary}, {left} left")
        else:
            self.bar.set_postfix_str(summary, refresh=False)

    def validation(
        self, step: int, values: Mapping[str, float], sheet: UInt8[np.ndarray, "h w 3"]
    ) -> None:
        self._board.add_image("colourised_above_truth", sheet, step, dataformats="HWC")
        self._write(step, {f"validation/{name}": value for name, value in values.items()})
        say(
            f"validation at step {step}: PSNR {values['psnr']:.2f} dB "
            f"({values['gain']:+.2f} over uncoloured), "
            f"colourfulness {values['colourfulness']:.2f}, palette {values['palette']:.3f}"
        )

    def flush(self) -> None:
        """Before a checkpoint, after which these steps will not be logged again."""
        os.fsync(self._file.fileno())
        self._board.flush()

    def close(self) -> None:
        self.bar.close()
        self._board.close()
        self._file.close()
