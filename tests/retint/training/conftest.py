import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from retint import methods
from retint.training.config import load_config

ROOT = Path(__file__).parents[3]
PATIENCE = 900

TINY = {
    "wacm": ("wacm_small", {"data.size": 8, "train.export_dtype": "float32"}),
    "ucapsnet": (
        "ucapsnet_q_gan",
        {"data.size": 16, "model.pad_deepest": True, "optimiser.learning_rate": 1e-3},
    ),
}


@pytest.fixture
def toy(photos, monkeypatch):
    """Makes configs of the toy method, from dotted keys."""
    module = "tests.retint.training.toy"
    monkeypatch.setitem(methods._METHODS, "toy", (f"{module}:Predictor", f"{module}:Trainer"))

    def make(changes=()):
        keys = {"method": "toy", "data.path": photos, "data.size": 8, "train.batch_size": 4}
        keys |= {"train.steps": 6, "train.log_every": 1, "train.checkpoint_every": 2}
        keys |= {"train.export_dtype": "float32", **dict(changes)}
        faults = {name: keys.pop(f"faults.{name}", 0) for name in ("loss", "gradient")}
        config = load_config("wacm_small", {key: str(value) for key, value in keys.items()})
        return {**config, "faults": faults}

    return make


@pytest.fixture(scope="session")
def rows():
    """Reads a work folder's training rows, or its validation rows."""

    def read(workdir, validation=False):
        lines = (workdir / "metrics.jsonl").read_text().splitlines()
        return [row for row in map(json.loads, lines) if ("loss" in row) != validation]

    return read


class Launcher:
    """Starts real training processes of tiny networks."""

    def __init__(self, photos):
        self.photos, self.started = photos, []

    def start(self, method, workdir, changes=(), flags=(), **variables):
        name, keys = TINY[method]
        keys = keys | {"data.path": self.photos, "model.width": 2, "train.batch_size": 8}
        keys |= {"train.log_every": 1, "train.validate": False, **dict(changes)}
        command = [sys.executable, str(Path(__file__).with_name("launcher.py")), *flags]
        command += [f"--config={name}", f"--workdir={workdir}"]
        command += [f"--config.{key}={value}" for key, value in keys.items()]
        environment = os.environ | {
            "PYTHONPATH": str(ROOT),
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": "1",
            "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "no_proxy": "127.0.0.1",
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.started.append(subprocess.Popen(command, env=environment | variables, **pipes))
        return self.started[-1]

    def start_pair(self, method, workdirs, changes=(), slurm=False):
        """Two processes on loopback, which meet through flags or through Slurm's variables."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        pair = []
        for index, workdir in enumerate(workdirs):
            variables = {"JAX_COORDINATOR_BIND_ADDRESS": f"127.0.0.1:{port}"}
            flags = [f"--coordinator=127.0.0.1:{port}", "--processes=2", f"--process-id={index}"]
            if slurm:
                flags = []
                variables |= {"SLURM_JOB_ID": "1", "SLURM_NTASKS": "2", "SLURM_LOCALID": "0"}
                variables |= {"SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_PROCID": str(index)}
                variables |= {"JAX_COORDINATOR_PORT": str(port)}
            pair.append(self.start(method, workdir, changes, flags, **variables))
        return pair

    def finish(self, process, status=0):
        output = process.communicate(timeout=PATIENCE)[0]
        assert process.returncode == status, output
        assert "Traceback" not in output
        return output

    def await_step(self, process):
        """Returns once the process has logged its next training row."""
        seen = []
        for line in process.stdout:
            if line.startswith("step "):
                return
            seen.append(line)
        pytest.fail("".join(seen))


@pytest.fixture(scope="module")
def launcher(photos):
    launcher = Launcher(photos)
    yield launcher
    for process in launcher.started:
        process.kill()
        process.wait()
        process.stdout.close()
