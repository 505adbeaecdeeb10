"""The loop's own behaviour, with a toy method."""

import json
import shutil
import signal
import struct
from pathlib import Path

import jax
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

from retint.errors import RetintError
from retint.model_folder import Model, load_model, save_model
from retint.training import keeper
from retint.training.checkpoints import Checkpoints
from retint.training.logs import Logs
from retint.training.loop import train
from retint.training.pace import Pace

STORED_RUN = Path(__file__).with_name("format1")


def colour(workdir):
    return load_model(workdir).weights["colour"].tolist()


def column(rows, key):
    return [row[key] for row in rows]


def checkpoints(workdir):
    return sorted(path.name for path in (workdir / "checkpoints").glob("*"))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def events(workdir):
    for path in sorted((workdir / "tensorboard").iterdir()):
        stream = path.read_bytes()
        while stream:
            (length,) = struct.unpack_from("<Q", stream)
            yield Event.FromString(stream[12 : 12 + length])
            stream = stream[16 + length :]


def signal_after(monkeypatch, owner, name, number, call):
    """Raise a signal in this process once a function has returned for the call-th time."""
    original, calls = getattr(owner, name), []

    def wrapped(*arguments):
        calls.append(original(*arguments))
        if len(calls) == call:
            signal.raise_signal(number)
        return calls[-1]

    monkeypatch.setattr(owner, name, wrapped)


@pytest.fixture
def finished(toy, tmp_path):
    train(toy(), tmp_path / "finished")
    return tmp_path / "finished"


def test_a_run_leaves_logs_checkpoints_and_a_model(toy, rows, tmp_path, capsys):
    changes = {"train.steps": 39, "train.log_every": 10, "train.checkpoint_every": 15}
    assert train(toy(changes | {"optimiser.learning_rate": 0.05}), tmp_path) == (39, None)
    logged, validated = rows(tmp_path), rows(tmp_path, validation=True)
    assert column(logged, "step") == [10, 15, 20, 30, 39]
    assert logged[-1]["loss"] < logged[0]["loss"]
    assert min(column(logged, "pictures_per_second")) > 0 == logged[-1]["seconds_left"]
    # 39 steps of 4 are four passes over the 39 training photos.
    assert (logged[-1]["replaced_broken"], logged[-1]["replaced_monochrome"]) == (4, 8)
    assert column(validated, "step") == [15, 30, 39]
    assert {"validation/psnr", "validation/gain", "validation/palette"} < validated[0].keys()
    assert checkpoints(tmp_path) == ["30", "39"]
    training = dict(load_model(tmp_path).training)
    assert training.pop("seconds") == pytest.approx(logged[-1]["seconds"], abs=0.06)
    assert training == {"steps": 39, "photos": 39, "device": f"1 × {jax.devices()[0].device_kind}"}

    shown = [(event.step, value) for event in events(tmp_path) for value in event.summary.value]
    losses = [value.simple_value for _, value in shown if value.tag == "loss"]
    assert losses == column(logged, "loss")
    sheets = [(step, v.image.height) for step, v in shown if v.tag == "colourised_above_truth"]
    assert sheets == [(15, 16), (30, 16), (39, 16)]
    assert "pictures/s, 00:00 left" in capsys.readouterr().err


def test_raising_the_steps_continues_exactly(toy, rows, finished, photos, tmp_path):
    workdir = tmp_path / "run"
    train(toy({"train.steps": 3}), workdir)
    moved = shutil.copytree(photos, tmp_path / "moved")
    train(toy({"data.path": moved, "data.workers": 1, "train.checkpoint_every": 5}), workdir)
    assert colour(workdir) == colour(finished)
    for key in ("step", "loss", "replaced_monochrome"):
        assert column(rows(workdir), key) == column(rows(finished), key)


def test_a_finished_run_is_left_as_it_is(toy, finished):
    before = files(finished)
    assert train(toy(), finished) == (6, None)
    assert files(finished).items() >= before.items()


def test_a_stored_run_of_format_1_continues(toy, finished, tmp_path):
    """The folder was written by the first release, at step 3. It must never be written anew."""
    workdir = shutil.copytree(STORED_RUN, tmp_path / "run")
    train(toy(), workdir)
    assert checkpoints(workdir) == ["4", "6"]
    assert colour(workdir) == pytest.approx(colour(finished), abs=1e-5)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_step_it_came_in(toy, finished, tmp_path, monkeypatch, number):
    workdir, handler = tmp_path / "run", signal.getsignal(number)
    signal_after(monkeypatch, Pace, "take", number, 3)
    assert train(toy(), workdir) == (3, number)
    assert checkpoints(workdir) == ["2", "3"]
    assert load_model(workdir).training["steps"] == 3
    assert signal.getsignal(number) == handler
    train(toy(), workdir)
    assert colour(workdir) == colour(finished)


def test_validation_gives_way_to_a_signal_and_is_made_up_for(toy, rows, tmp_path, monkeypatch):
    signal_after(monkeypatch, Checkpoints, "save", signal.SIGTERM, 1)
    assert train(toy(), tmp_path) == (2, signal.SIGTERM)
    assert not rows(tmp_path, validation=True)
    train(toy(), tmp_path)
    assert column(rows(tmp_path, validation=True), "step") == [2, 4, 6]


def test_a_failed_validation_does_not_end_the_run(toy, tmp_path, monkeypatch, capsys):
    def overflow(*_):
        raise RetintError("not finite")

    monkeypatch.setattr(keeper, "evaluate", overflow)
    assert train(toy(), tmp_path) == (6, None)
    assert "no validation at step 2: not finite" in capsys.readouterr().err


def test_rows_after_the_checkpoint_and_torn_ones_are_dropped(toy, rows, finished):
    with (finished / "metrics.jsonl").open("a") as file:
        file.write('{"step": 7, "loss": -1}\n{"step": 8, "lo')
    train(toy({"train.steps": 8}), finished)
    assert column(rows(finished), "step") == list(range(1, 9))
    assert min(column(rows(finished), "loss")) > 0
    assert max(e.step for e in events(finished) if e.HasField("session_log")) == 7


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"faults.loss": 5}, "the loss is not finite at step 5"),
        ({"faults.gradient": 5}, "the loss is not finite at step 6"),
        ({"faults.gradient": 8}, "the weights are not finite after step 8"),
    ],
)
def test_divergence_leaves_the_last_good_model(toy, tmp_path, fault, complaint):
    seldom = {"train.steps": 12, "train.log_every": 4, "train.checkpoint_every": 4}
    with pytest.raises(RetintError, match=f"{complaint}.*model of step 4 are kept"):
        train(toy(seldom | fault), tmp_path)
    assert checkpoints(tmp_path) == ["4"]
    assert load_model(tmp_path).training["steps"] == 4
    assert np.isfinite(colour(tmp_path)).all()


def test_a_full_disk_leaves_the_last_checkpoint(toy, finished, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("retint.training.checkpoints._flush", full)
    with pytest.raises(RetintError, match=r"cannot save a checkpoint.*No space left"):
        train(toy({"train.steps": 8}), finished)
    assert checkpoints(finished) == ["4", "6"]


def test_a_damaged_checkpoint_is_named_and_the_one_before_serves(toy, finished):
    expected = colour(finished)
    for path in files(finished / "checkpoints/6/state"):
        path.write_bytes(b"?")
    with pytest.raises(RetintError, match="checkpoints/6 is damaged"):
        train(toy(), finished)
    shutil.rmtree(finished / "checkpoints/6")
    train(toy(), finished)
    assert colour(finished) == expected


def test_another_experiment_is_refused_and_nothing_changes(toy, finished, photos, tmp_path):
    fewer = shutil.copytree(photos, tmp_path / "fewer", ignore=shutil.ignore_patterns("00.jpg"))
    before = files(finished)
    for changes, reason in [
        ({"optimiser.learning_rate": 0.5}, "optimiser.learning_rate is 0.002 there and 0.5 here"),
        ({"train.batch_size": 2}, "train.batch_size is 4 there and 2 here"),
        ({"train.steps": 5}, "is at step 6: raise train.steps"),
        ({"data.path": fewer}, r"other photos \(43 there, 42 in"),
    ]:
        with pytest.raises(RetintError, match=reason):
            train(toy(changes), finished)
    assert files(finished) == before


@pytest.mark.parametrize("section", ["langevin", "draw", "decode"])
def test_sampling_settings_may_change_and_reach_the_model(toy, tmp_path, section):
    train(toy({"train.steps": 2}) | {section: {"best": {"gain": 1}}}, tmp_path)
    train(toy() | {section: {"best": {"gain": 2}}}, tmp_path)
    model = load_model(tmp_path)
    assert (model.training["steps"], model.config[section]) == (6, {"best": {"gain": 2}})


def test_a_start_that_saved_nothing_may_change_its_settings(toy, rows, tmp_path):
    with pytest.raises(RetintError, match="nothing was saved"):
        train(toy({"faults.loss": 2}), tmp_path)
    train(toy({"seed": 1}), tmp_path)
    assert column(rows(tmp_path), "step") == [1, 2, 3, 4, 5, 6]


def test_a_model_is_never_trained_over(toy, finished):
    expected = colour(finished)
    shutil.rmtree(finished / "checkpoints")
    with pytest.raises(RetintError, match="a model but no checkpoint"):
        train(toy(), finished)
    (finished / "run.json").unlink()
    for folder in (finished, finished / "model"):
        with pytest.raises(RetintError, match="is no work folder"):
            train(toy(), folder)
    assert colour(finished) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [(json.dumps({"format_version": 2}), "upgrade retint"), ("{", "run.json is damaged")],
)
def test_an_unreadable_record_is_refused(toy, tmp_path, text, complaint):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(RetintError, match=complaint):
        train(toy(), tmp_path)


def test_fine_tuning_starts_from_a_model_and_resumes_without_it(toy, tmp_path):
    start, workdir = tmp_path / "start", tmp_path / "run"
    # Beyond float16, which the export must then not use.
    save_model(start, Model(toy(), {"colour": np.array([0.25, 0.5, 1e5])}, {}))
    changes = {"train.init_from": start, "optimiser.learning_rate": 0}
    changes |= {"train.export_dtype": "float16"}
    train(toy(changes | {"train.steps": 2}), workdir)
    shutil.rmtree(start)
    train(toy(changes), workdir)
    assert colour(workdir) == pytest.approx([0.25, 0.5, 1e5])


def test_fine_tuning_needs_the_same_method(toy, tmp_path):
    save_model(tmp_path / "start", Model(toy({"method": "wacm"}), {}, {}))
    with pytest.raises(RetintError, match="is a wacm model, not a toy one"):
        train(toy({"train.init_from": tmp_path / "start"}), tmp_path / "run")


def test_accumulation_gives_the_same_run(toy, rows, finished, tmp_path):
    train(toy({"train.accumulate": 2}), tmp_path / "run")
    losses = column(rows(tmp_path / "run"), "loss")
    assert losses == pytest.approx(column(rows(finished), "loss"), rel=1e-5)
    assert colour(tmp_path / "run") == pytest.approx(colour(finished), rel=1e-5)


def test_a_batch_that_does_not_divide_is_refused(toy, tmp_path):
    with pytest.raises(RetintError, match=r"try --config\.train\.batch_size=6"):
        train(toy({"train.accumulate": 3}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_terminal_gets_a_progress_bar(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    logs = Logs(tmp_path, 4, 10)
    logs.bar.update()
    logs.training(5, {"loss": 1.5, "pictures_per_second": 20.0})
    logs.close()
    shown = capsys.readouterr().err
    assert "5/10" in shown and "loss 1.5, 20.0 pictures/s" in shown
