import os
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest
import torch
from transformers import Dinov2Config, Dinov2Model

from retint import RetintError
from wacm_jax.photo.encoder import TAPS, Encoder, adapted
from wacm_jax.photo.pretrained import load_encoder


def test_features_are_those_of_transformers(published, example):
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    theirs = Dinov2Model.from_pretrained(published.parent, config=config, local_files_only=True)
    rgb = example("astronaut")[:280:4, :392:4].astype(np.float32) / 255
    normalised = (rgb - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        pixels = torch.tensor(normalised).float().permute(2, 0, 1)[None]
        states = theirs.eval()(pixels, output_hidden_states=True).hidden_states
    with jax.default_matmul_precision("highest"):
        ours = jax.jit(Encoder().apply)({"params": load_encoder()}, rgb)
    for tap, features in zip(TAPS, ours, strict=True):
        expected = states[tap][0].numpy()
        assert np.linalg.norm(features - expected) < 1e-4 * np.linalg.norm(expected)


def test_an_adapter_changes_its_own_kernel_by_its_rank(random):
    layer = {"kernel": random.normal(size=(9, 7)), "bias": np.zeros(7)}
    factors = {"a": random.normal(size=(9, 2)), "b": random.normal(size=(2, 7))}
    changed = adapted({"block": {"up": layer, "down": layer}}, {"block": {"up": factors}})["block"]
    assert np.linalg.matrix_rank(changed["up"]["kernel"] - layer["kernel"]) == 2
    assert changed["down"] is layer


def test_a_folder_without_the_weights_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("RETINT_ENCODER", str(tmp_path))
    with pytest.raises(RetintError, match=f"cannot read {tmp_path}"):
        load_encoder()


def test_a_silent_hub_gets_one_line_that_names_the_other_models(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = f"http://127.0.0.1:{silent.getsockname()[1]}"
        variables = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "RETINT_"))}
        variables |= {"HF_ENDPOINT": hub, "HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-m", "launch.colorize", "examples/grey", "-o", tmp_path / "out"]
        result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "--model ucapsnet-small or --model wacm-small" in result.stderr
    assert not (tmp_path / "out").exists()
