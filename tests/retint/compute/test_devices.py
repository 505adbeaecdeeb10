"""`evaluate` and `sample` on several devices, which a process gets only as it starts."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from retint.files.images import read_rgb8

SCRIPT = """
import json, sys
from pathlib import Path
import jax
from retint import Colorizer
from retint.colorizer import Options
from retint.evaluation.scoring import evaluate, read_truths
from retint.files.images import find_images
from wacm_jax import predictor
from wacm_jax.generate import generate

model, photos, out = sys.argv[1:]
used = []

@jax.jit
def draw(keys):
    return jax.vmap(lambda key: jax.random.uniform(key, (16, 16, 3)))(keys)

def record(score, model, grey, keys, *_):
    pictures = draw(keys)
    assert pictures.devices() == jax.tree.leaves(score)[0].devices()
    used.append(pictures.devices().pop().id)
    return pictures

predictor.draw = record
truths = read_truths(find_images(Path(photos)), paper=False)
whole = evaluate(Colorizer.load(model), truths, None, Options())
report = whole.model | {"left_out": whole.left_out}
evaluated, used = sorted(used), []
generate(model, 5, Path(out), 0, "fast", False)
print(json.dumps({"report": report, "evaluated": evaluated, "sampled": sorted(used)}))
"""


def test_every_device_works_and_the_results_are_the_same(tiny_wacm, encoded, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for index in (0, 1, 2, 3, 4, 5, 40):
        (photos / f"{index:02}.jpg").write_bytes(encoded[index])

    def run(devices):
        command = [sys.executable, "-c", SCRIPT, tiny_wacm, photos, tmp_path / devices]
        variables = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": devices}
        output = subprocess.check_output(command, env=variables, cwd=Path(__file__).parents[3])
        return json.loads(output), [read_rgb8(p) for p in sorted((tmp_path / devices).iterdir())]

    (alone, expected), (shared, samples) = run("1"), run("3")
    assert (shared["evaluated"], shared["sampled"]) == ([0, 0, 1, 1, 2, 2], [0, 1, 2])
    assert shared["report"] == pytest.approx(alone["report"])
    assert shared["report"]["left_out"] == 1
    assert len(samples) == 5 and np.array_equal(samples, expected)
