"""The shipped configs' steps, traced for hardware that the tests do not have."""

import math

import jax
import pytest
from jax.sharding import AbstractMesh, AxisType

from retint.compute import products
from retint.methods import make_trainer
from retint.training.config import load_config
from retint.training.dry_run import dry_run
from retint.training.step import AXIS, make_step, state_shapes

PLATFORMS = ("tpu", "cuda")
DEVICES = 32
POD = AbstractMesh((DEVICES,), (AXIS,), axis_types=(AxisType.Auto,))
PAPER_SCALE = [
    *(f"wacm_{name}" for name in ("church", "bedroom", "coco", "coco256", "celeba")),
    *(f"ucapsnet_{name}" for name in ("q", "q_gan", "ab_gan")),
]


@pytest.fixture(autouse=True)
def as_on_an_accelerators_host(monkeypatch):
    monkeypatch.setattr(products, "rounds", lambda: False)


def export_step(config):
    trainer = make_trainer(config)
    constants = trainer.constants()
    step, shapes = make_step(trainer, config, state_shapes(trainer), constants, POD)
    return jax.export.export(step, platforms=PLATFORMS)(*shapes)


@pytest.mark.parametrize("name", PAPER_SCALE)
def test_a_paper_scale_step_lowers_for_a_pod(name):
    config = load_config(name)
    assert config["data"]["name"]
    config["train"]["batch_size"] = math.lcm(config["train"]["batch_size"], DEVICES)
    exported = export_step(config)
    assert (exported.platforms, exported.nr_devices) == (PLATFORMS, DEVICES)
    *others, pictures = exported.in_shardings_jax(POD)
    shape = exported.in_avals[-1].shape
    assert pictures.shard_shape(shape) == (shape[0] // DEVICES, *shape[1:])
    assert all(sharding.is_fully_replicated for sharding in others)


@pytest.mark.parametrize("name", ["wacm_coco256", "ucapsnet_q_gan"])
def test_the_memory_savers_lower_and_keep_float32_weights(name):
    savers = {"train.dtype": "bfloat16", "train.remat": "True", "train.accumulate": "2"}
    exported = export_step(load_config(name, savers | {"train.batch_size": str(2 * DEVICES)}))
    assert {aval.dtype.name for aval in exported.out_avals} == {"float32", "int32"}
    lines = exported.mlir_module().splitlines()
    assert any("stablehlo.convolution" in line and "bf16" in line for line in lines)
    assert any("optimization_barrier" in line for line in lines)


def test_the_dry_run_counts_a_devices_share(toy):
    config = toy({"data.path": "", "data.size": 64, "train.batch_size": 64})
    whole, quarter = dry_run(config, 1), dry_run(config, 4)
    assert (whole.parameters, whole.constants, quarter.pictures) == (3, 1, 16)
    # Weights, their average, Adam's two moments, and three step counters.
    assert whole.state_bytes == 4 * (4 * 3 + 3)
    assert whole.flops >= 64**3 * 3 - 64 * 3
    assert quarter.flops == pytest.approx(whole.flops / 4, rel=0.02)
    assert 64**3 * 3 / 4 < quarter.memory_bytes < whole.memory_bytes
    config["train"]["accumulate"] = 4
    assert dry_run(config, 1).flops == whole.flops
