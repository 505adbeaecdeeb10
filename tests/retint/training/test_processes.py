"""Both methods, in real processes: several devices, several hosts, signals and kills."""

import random
import shutil
import signal
import time

import numpy as np
import orbax.checkpoint as ocp
import pytest

from benchmarks.data import write_lmdb, write_tfds
from retint.model_folder import load_model

STEPS = 24
WHOLE_RUN = {"train.steps": STEPS, "train.checkpoint_every": 8}
FIRST_STEPS = {"train.steps": 3}
METHODS = ["wacm", "ucapsnet"]


@pytest.fixture(scope="module")
def runs(launcher, tmp_path_factory):
    """Finished work folders, by method and layout."""
    root = tmp_path_factory.mktemp("runs")
    folders = {
        (method, layout): root / f"{method}-{layout}"
        for method in METHODS
        for layout in ("one", "eight", "first host", "second host")
    }
    for method in METHODS:
        one = launcher.start(method, folders[method, "one"], WHOLE_RUN)
        eight = launcher.start(
            method, folders[method, "eight"], FIRST_STEPS, JAX_NUM_CPU_DEVICES="8"
        )
        launcher.finish(one), launcher.finish(eight)
        pair = [folders[method, "first host"], folders[method, "second host"]]
        for process in launcher.start_pair(method, pair, FIRST_STEPS):
            launcher.finish(process)
    return folders


def figures(rows):
    """What a training row says of the run, and not of the clock."""
    timings = ("seconds", "pictures_per_second", "seconds_left", "data_wait")
    return [{key: value for key, value in row.items() if key not in timings} for row in rows]


def assert_close(rows, expected):
    assert figures(rows) == [pytest.approx(row, abs=1e-3, rel=0) for row in figures(expected)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("layout", "devices"), [("eight", "8 × cpu"), ("first host", "2 × cpu")])
def test_every_layout_gives_the_same_losses(runs, rows, method, layout, devices):
    expected = rows(runs[method, "one"])[:3]
    assert_close(rows(runs[method, layout]), expected)
    assert load_model(runs[method, layout]).training["device"] == devices
    assert ("discriminator" in expected[0]) == (method == "ucapsnet")


def test_only_the_first_host_writes(runs):
    assert not any(runs[method, "second host"].exists() for method in METHODS)


def test_a_checkpoint_of_two_processes_resumes_in_one(runs, rows, launcher, tmp_path):
    workdir = shutil.copytree(runs["ucapsnet", "first host"], tmp_path / "run")
    launcher.finish(launcher.start("ucapsnet", workdir, {"train.steps": 5}))
    assert_close(rows(workdir), rows(runs["ucapsnet", "one"])[:5])
    assert load_model(workdir).training["device"] == "2 × cpu, 1 × cpu"


def test_two_hosts_under_slurm_resume_and_stop_together(runs, rows, launcher, tmp_path):
    workdir = shutil.copytree(runs["ucapsnet", "eight"], tmp_path / "run")
    endless = {"train.steps": 10**9, "train.checkpoint_every": 10**9}
    first, second = launcher.start_pair("ucapsnet", [workdir] * 2, endless, slurm=True)
    launcher.await_step(first)
    second.send_signal(signal.SIGINT)
    launcher.finish(first, 128 + signal.SIGTERM)
    launcher.finish(second, 128 + signal.SIGINT)
    steps = load_model(workdir).training["steps"]
    assert (workdir / "checkpoints" / str(steps)).is_dir()
    assert [row["step"] for row in rows(workdir)] == list(range(1, steps + 1))
    assert_close(rows(workdir)[:4], rows(runs["ucapsnet", "one"])[:4])


def test_a_refusal_on_one_host_ends_both(runs, launcher):
    pair = launcher.start_pair("wacm", [runs["wacm", "first host"]] * 2, {"seed": 1})
    for process in pair:
        assert "holds another experiment (seed is 0 there" in launcher.finish(process, 1)


@pytest.mark.parametrize(
    ("method", "kills"),
    [
        ("wacm", ["open unfinished/.*_METADATA", None]),  # inside Orbax
        (
            "ucapsnet",
            [
                "os.rename model/model.json$",  # the model has weights and no description
                None,
                "os.rename checkpoints/16$",  # written, and not yet in place
                "shutil.rmtree checkpoints/8$",  # the last step is saved, and nothing tidied
            ],
        ),
    ],
)
def test_a_killed_run_ends_as_an_unbroken_one(runs, rows, launcher, tmp_path, method, kills):
    """A kill is at a file operation, or with None at a random moment."""
    unbroken = runs[method, "one"]
    for moment in kills:
        if moment:
            process = launcher.start(method, tmp_path, WHOLE_RUN, KILL_AT=moment)
        else:
            # Wherever this finds it, the run cannot get past its second checkpoint.
            limit = "os.rename checkpoints/16$"
            process = launcher.start(method, tmp_path, WHOLE_RUN, KILL_AT=limit)
            launcher.await_step(process)
            time.sleep(random.uniform(0, 0.5))
            process.kill()
        launcher.finish(process, -signal.SIGKILL)
    launcher.finish(launcher.start(method, tmp_path, WHOLE_RUN))

    assert figures(rows(tmp_path)) == figures(rows(unbroken))
    assert [row["step"] for row in rows(tmp_path)] == list(range(1, STEPS + 1))
    weights = "model/weights.safetensors"
    assert (tmp_path / weights).read_bytes() == (unbroken / weights).read_bytes()
    assert load_model(tmp_path).training["steps"] == STEPS
    state, expected = (
        ocp.PyTreeCheckpointer().restore(folder / f"checkpoints/{STEPS}/state")
        for folder in (tmp_path, unbroken)
    )
    assert state.keys() == expected.keys()
    assert all(state[name].tobytes() == expected[name].tobytes() for name in state)
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["16", "24"]
    assert not list(tmp_path.rglob(".retint-*"))


def test_a_folder_in_use_is_refused_and_sigterm_saves(runs, rows, launcher, tmp_path):
    endless = {"train.steps": 10**9, "train.checkpoint_every": 10**9, "train.log_every": 50}
    process = launcher.start("ucapsnet", tmp_path, endless)
    launcher.await_step(process)
    refusal = launcher.finish(launcher.start("ucapsnet", tmp_path, endless), 1)
    assert refusal.count("\n") == 1 and "another run is using" in refusal
    process.terminate()
    output = launcher.finish(process, 128 + signal.SIGTERM)
    steps = rows(tmp_path)[-1]["step"]
    assert load_model(tmp_path).training["steps"] == steps
    assert f"The model of step {steps} is in" in output


@pytest.mark.parametrize("kind", ["lmdb", "array_record"])
def test_training_reads_a_named_data_set(runs, rows, launcher, encoded, tmp_path, kind):
    """The launcher ends a process that imports TensorFlow or reaches for the network."""
    if kind == "lmdb":
        write_lmdb(tmp_path / "church_outdoor_train_lmdb", encoded)
    else:
        write_tfds(tmp_path, "lsun/church_outdoor", encoded, kind)
    named = FIRST_STEPS | {"data.path": "", "data.name": "lsun/church_outdoor"}
    workdir = tmp_path / "run"
    launcher.finish(launcher.start("ucapsnet", workdir, named, TFDS_DATA_DIR=str(tmp_path)))
    from_folder = runs["ucapsnet", "one"]
    assert load_model(workdir).training["photos"] == load_model(from_folder).training["photos"]
    assert np.isfinite([row["loss"] for row in rows(workdir)]).tolist() == [True] * 3
    if kind == "lmdb":  # TFDS shuffles as it prepares.
        assert figures(rows(workdir)) == figures(rows(from_folder)[:3])
