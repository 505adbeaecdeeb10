"""convert and sample, bad input, and the `retint` command that leads to them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from launch.main import COMMANDS

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_converted_checkpoint_draws_samples(retint, golden, tmp_path):
    model, out = tmp_path / "model", tmp_path / "out"
    assert retint("convert", golden / "width4.pth", "-o", model, "--size=8")[0] == 0
    assert retint("sample", "--model", model, "--count=2", "-o", out)[0] == 0
    first, second = (np.array(Image.open(out / f"sample-{i}.png")) for i in (1, 2))
    assert first.shape == (8, 8, 3)
    assert not np.array_equal(first, second)
    for again in (("convert", golden / "width4.pth", "-o", model), ("sample", "-o", out)):
        status, _, message = retint(*again)
        assert status == 1
        assert "--overwrite" in message


def test_bad_input_gets_one_line_and_leaves_nothing(retint, golden, tiny_wacm, tmp_path):
    out = tmp_path / "out"
    for arguments, reason in [
        (("convert", tmp_path / "missing.pth", "-o", out), "not a file"),
        (("convert", golden / "width4.npz", "-o", out), "width4.npz"),
        (("convert", golden / "width4.pth", "-o", out, "--size=30"), "divide by 4"),
        (("sample", "--model=nonesuch", "-o", out), "unknown model"),
        (("sample", "--model=wacm-photo", "-o", out), "not an unconditional"),
        (("sample", "--count=0", "-o", out), "count"),
        (("evaluate", tmp_path, "--model", tiny_wacm), "no images"),
        (("evaluate", EXAMPLES / "grey", "--model", tiny_wacm), "no colour photo"),
    ]:
        status, _, message = retint(*arguments)
        assert (status, message.count("\n")) == (1, 1)
        assert reason in message
        assert not out.exists()


def test_the_one_command_lists_and_checks_its_subcommands():
    def run(argument):
        program = [sys.executable, "-c", "from launch.main import main; main()", argument]
        return subprocess.run(program, capture_output=True, text=True)

    assert all(name in run("--help").stdout for name in COMMANDS)
    for argument, reason in (("paint", "unknown command"), ("convert", "required")):
        result = run(argument)
        assert result.returncode != 0
        assert result.stderr.count("\n") == 1
        assert reason in result.stderr
