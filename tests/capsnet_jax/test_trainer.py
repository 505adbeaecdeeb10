import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from capsnet_jax.bins import soft_encode
from capsnet_jax.examples import make_examples
from capsnet_jax.generator import UCapsNet
from capsnet_jax.lab import lightness, rgb_to_lab
from capsnet_jax.trainer import CapsuleTrainer
from retint import Colorizer
from retint.color import to_grey
from retint.errors import RetintError
from retint.evaluation.metrics import psnr
from retint.training.checkpoints import Checkpoints
from retint.training.config import load_config
from retint.training.loop import train
from retint.training.step import state_shapes

VARIANTS = ["ucapsnet_q", "ucapsnet_q_gan", "ucapsnet_ab_gan"]
KEYS = jax.random.split(jax.random.key(0), 4)


def last_state(config, workdir):
    checkpoints = Checkpoints(workdir / "checkpoints")
    state, _ = checkpoints.restore(checkpoints.steps()[-1], state_shapes(CapsuleTrainer(config)))
    return jax.device_put(state)


@pytest.fixture(scope="module")
def config(tiny_config):
    return tiny_config("ucapsnet_q_gan")


@pytest.fixture(scope="module")
def state(config, trained):
    return last_state(config, trained("ucapsnet_q_gan"))


@pytest.fixture(scope="module")
def examples(config, pictures):
    return make_examples(jnp.array(pictures), KEYS, 32, config["augment"])


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_overfits_a_few_pictures(name, trained, pictures):
    colorizer = Colorizer.load(trained(name))
    for picture in pictures.astype(float):
        grey = to_grey(picture)
        result = 255 * colorizer.colorize(grey / 255, raw=True)
        assert psnr(result, picture) > psnr(np.dstack([grey] * 3), picture) + 6


def test_couplings_move_away_from_uniform(config, state, examples):
    trainer = CapsuleTrainer(config)

    @jax.jit
    def distance_from_uniform(params):
        _, found = trainer.generator.apply({"params": params}, examples.lightness, mutable=True)
        return jnp.abs(found["intermediates"]["capsules"]["couplings"][0] - 0.1).sum(-1).mean() / 2

    fresh = jax.jit(trainer.init)(jax.random.key(config["seed"]), None)
    before, after = (distance_from_uniform(s.generator.params) for s in (fresh, state))
    assert after > before + 0.08


def test_each_player_learns_from_its_own_loss_alone(tiny_config, state, pictures):
    """With no other term, the generator's gradient has crossed the discriminator and decoding."""
    changes = {"loss.colour": 0, "loss.l1": 0, "loss.adversarial": 1}
    trainer = CapsuleTrainer(tiny_config("ucapsnet_q_gan", changes))

    @jax.jit
    def norms(state, selection):
        def selected(params):
            total, (terms, _) = trainer.loss(params, state.prior, jnp.array(pictures), KEYS)
            return selection @ jnp.array([total, terms["adversarial"], terms["discriminator"]])

        generator, discriminator = jax.grad(selected)(state.params)
        parts = generator["preprocess"], generator["capsules"]["votes"], discriminator
        return jnp.array([optax.tree.norm(part) for part in parts])

    total, adversarial, judging = (np.array(norms(state, row)) for row in np.eye(3))
    assert (adversarial > 0).tolist() == [True, True, False]
    assert (judging > 0).tolist() == [False, False, True]
    np.testing.assert_allclose(total, adversarial + judging, rtol=1e-5)


def test_resume_restores_both_optimisers_and_the_statistics(tiny_config, config, state, tmp_path):
    halfway = tiny_config("ucapsnet_q_gan", {"train.steps": 235})
    train(halfway, tmp_path)
    before = last_state(halfway, tmp_path)
    train(config, tmp_path)
    jax.tree.map(np.testing.assert_array_equal, last_state(config, tmp_path), state)
    for part in (
        lambda s: s.generator.moments,
        lambda s: s.discriminator.moments,
        lambda s: s.batch_stats,
    ):
        assert not any(jax.tree.leaves(jax.tree.map(np.array_equal, part(before), part(state))))


def test_the_prior_is_the_training_pixels(state, examples):
    np.testing.assert_allclose(state.prior, soft_encode(examples.ab).mean((0, 1, 2)), atol=2e-3)


def test_frozen_statistics_fit_the_exported_weights(config, state, examples):
    trainer = CapsuleTrainer(config)
    weights = {name: trainer.weights(state)[name] for name in ("params", "batch_stats")}
    live, frozen = (
        jax.jit(lambda x, net=net: net.apply(weights, x, mutable=True)[0])(examples.lightness)
        for net in (trainer.generator, UCapsNet(trainer.architecture))
    )
    assert np.abs(jax.nn.softmax(live) - jax.nn.softmax(frozen)).sum(-1).mean() < 0.05


def test_examples_pair_the_lightness_of_luma_with_the_true_ab(config):
    red = jnp.full((4, 32, 32, 3), jnp.array([255, 0, 0]), jnp.uint8)
    made = make_examples(red, KEYS, 32, config["augment"])
    np.testing.assert_allclose(made.lightness, lightness(jnp.array(0.299)), atol=0.01)
    np.testing.assert_allclose(made.ab[0, 0, 0], rgb_to_lab(jnp.array([1.0, 0, 0]))[1:], atol=0.01)


def test_grey_pictures_teach_nothing(config, state, pictures):
    grey = jnp.array(pictures[..., :1].repeat(3, axis=-1))
    total, (_, shares) = jax.jit(CapsuleTrainer(config).loss)(state.params, state.prior, grey, KEYS)
    assert total == 0
    assert not shares.any()


def test_statistics_span_all_devices():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    script = Path(__file__).with_name("two_devices.py")
    environment["PYTHONPATH"] = str(script.parents[2])
    result = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_init_from_takes_a_matching_model_only(tiny_config, config, state):
    weights = CapsuleTrainer(config).weights(state)
    plain, other = (CapsuleTrainer(tiny_config(n)) for n in ("ucapsnet_q", "ucapsnet_ab_gan"))
    started = jax.jit(plain.init)(KEYS[0], weights)
    jax.tree.map(np.testing.assert_array_equal, plain.weights(started), weights)
    with pytest.raises(RetintError, match="init_from"):
        jax.eval_shape(other.init, KEYS[0], weights)


def test_bfloat16_remat_and_accumulation_keep_the_loss(tiny_config, config, state, pictures):
    changes = {"train.dtype": "bfloat16", "train.remat": True, "train.accumulate": 2}
    step = jax.jit(CapsuleTrainer(tiny_config("ucapsnet_q_gan", changes)).step)
    # Both strided parts are the whole set, and so have the whole set's statistics.
    after, metrics = step(state, None, jnp.repeat(pictures, 2, axis=0), jnp.repeat(KEYS, 2))
    loss = jax.jit(CapsuleTrainer(config).loss)
    _, (expected, _) = loss(state.params, state.prior, jnp.array(pictures), KEYS)
    np.testing.assert_allclose(metrics["loss"], expected["loss"], rtol=0.02)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(after)} == {"float32", "int32"}


@pytest.mark.parametrize(
    ("name", "size"), [*zip(VARIANTS, (256, 50, 1), strict=True), ("ucapsnet_small", 40)]
)
def test_every_config_traces_at_width_8_and_any_size(name, size):
    trainer = CapsuleTrainer(load_config(name, {"model.width": "8", "data.size": str(size)}))
    shapes, batch = state_shapes(trainer), jnp.zeros((2, size, size, 3), jnp.uint8)
    after, metrics = jax.eval_shape(trainer.step, shapes, None, batch, KEYS[:2])
    assert jax.tree.map(jnp.shape, after) == jax.tree.map(jnp.shape, shapes)
    assert ("discriminator" in metrics) == name.endswith("gan")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model.width", "7"),
        ("model.head", "rgb"),
        ("model.crop", "0"),
        ("model.entities", "-1"),
        ("model.routing_iterations", "0"),
        ("decode.mode", "median"),
        ("decode.temperature", "0"),
        ("loss.colour", "0"),
        ("loss.rebalance", "1"),
        ("loss.temperature", "0"),
        ("augment.smallest_crop", "0.9"),
        ("augment.gamma", "0"),
        ("discriminator.halvings", "-1"),
    ],
)
def test_bad_settings_are_refused_by_name(key, value):
    with pytest.raises(RetintError, match=key.split(".")[1]):
        CapsuleTrainer(load_config("ucapsnet_q", {key: value}))
