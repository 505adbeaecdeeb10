import os
import subprocess
import sys
from pathlib import Path

import pytest

from launch.train import command


def test_the_papers_command_without_its_data_says_how_to_get_it(tmp_path):
    variables = {"TFDS_DATA_DIR": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[2])}
    result = subprocess.run(
        [sys.executable, "-m", "launch.train", "--config=configs/wacm_church.py"],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "church_outdoor_train_lmdb.zip" in line and "--config.data.path=FOLDER" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--config=nothing"], "unknown config 'nothing'"),
        (["--config.train.stepz=1"], "the nearest is train.steps"),
        (["--config.train.steps", "soon"], "takes a value like"),
        (["--config.data.path=missing"], "missing is not a folder"),
        (["--config.data.path=."], "holds no images"),
        (["--devices=8"], "goes with --dry-run"),
        (["--dry-run", "--devices=0"], "1 or more"),
        (["--dry-run", "--devices=5"], "--config.train.batch_size=20"),
        (["--dry-run", "--config.method=paint"], "unknown method 'paint'"),
        (["--processes=2"], "go together"),
        (["--dry-run", "--config.langevin.steps_per_level=0"], "steps_per_level must be whole"),
        (["--dry-run", "--config.langevin.data_gain=-1"], "gains must be 0 or more"),
        (["--dry-run", "--config=wacm_photo", "--config.draw.best.steps=1"], "draw needs steps"),
    ],
)
def test_bad_input_gets_one_line(arguments, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert command.execute(command.parse(["--config=wacm_small", *arguments])) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
    assert not list(tmp_path.iterdir())


def test_a_key_without_a_value_gets_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        command.parse(["--config=wacm_small", "--config.train.steps"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "--config.train.steps: expected one argument" in line


def test_the_dry_run_needs_no_data_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tiny = ["--config.data.size=16", "--config.model.width=2", "--config.model.entities=0"]
    flags = command.parse(["--config=ucapsnet_q", "--dry-run", "--devices=16", *tiny])
    assert command.execute(flags) == 0
    table = capsys.readouterr().out
    assert "16, with 2 pictures each" in table
    assert all(name in table for name in ("parameters", "FLOPs per device", "memory per device"))
    assert not list(tmp_path.iterdir())
