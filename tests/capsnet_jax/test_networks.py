import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from capsnet_jax.discriminator import PatchGAN
from capsnet_jax.generator import Architecture, UCapsNet
from capsnet_jax.layers import max_pool
from retint.training.config import load_config

KEY = jax.random.key(0, impl="rbg")


def traced(name, **overrides):
    """The shapes of a config's output, stages and parameters, without computing anything."""
    architecture = Architecture.from_config(load_config(name, overrides))
    lightness = jnp.zeros((1, architecture.size, architecture.size))
    network = UCapsNet(architecture)
    return jax.eval_shape(
        lambda: network.init_with_output(KEY, lightness, mutable=True, capture_intermediates=True)
    )


def test_the_generator_has_the_papers_shapes():
    output, variables = traced("ucapsnet_q")
    stages = variables["intermediates"]
    assert output.shape == (1, 56, 56, 313)
    expected = {
        "preprocess": (112, 112, 32),
        "down1": (112, 112, 64),
        "down2": (56, 56, 128),
        "down3": (28, 28, 256),
        "down4": (24, 24, 512),
        "capsules": (24, 24, 512),
        "up1": (24, 24, 512),
        "up2": (28, 28, 256),
        "up3": (56, 56, 128),
        "up4": (56, 56, 64),
    }
    assert {name: stages[name]["__call__"][0].shape[1:] for name in expected} == expected
    assert stages["capsules"]["couplings"][0].shape == (1, 15 * 15, 32, 10)
    assert variables["params"]["capsules"]["up"].shape == (5, 5, 16, 32, 32)


def test_max_pool_is_flaxs_and_a_tie_gets_one_gradient(random):
    x = jnp.array(random.normal(size=(2, 4, 6, 3)))
    np.testing.assert_array_equal(max_pool(x), nn.max_pool(x, (2, 2), (2, 2)))
    assert jax.grad(lambda tied: max_pool(tied).sum())(jnp.ones((1, 2, 2, 1))).sum() == 1


def test_the_ab_variant_has_two_outputs():
    assert traced("ucapsnet_ab_gan")[0].shape == (1, 56, 56, 2)


def test_no_entities_leave_out_the_capsule_path_alone():
    whole = traced("ucapsnet_small")[1]["params"]
    plain = traced("ucapsnet_small", **{"model.entities": "0"})[1]["params"]
    assert whole.keys() - plain.keys() == {"capsules"}
    assert [name for name in plain if plain[name] != whole[name]] == ["up1"]


def test_the_capsule_path_carries_signal_from_the_start(random):
    network = UCapsNet(Architecture(32, 8, "q", 10, 3, True), training=True)
    lightness = jnp.array(random.uniform(0, 100, (4, 32, 32)))
    params = jax.jit(network.init)(KEY, lightness)["params"]
    run = jax.jit(lambda p: network.apply({"params": p}, lightness, mutable="batch_stats")[0])
    silent = params | {"capsules": jax.tree.map(jnp.zeros_like, params["capsules"])}
    assert np.linalg.norm(run(params) - run(silent)) > 0.1 * np.linalg.norm(run(params))


@pytest.mark.parametrize(("side", "patches"), [(224, 26), (56, 5), (8, 2), (4, 2)])
def test_the_discriminator_judges_patches(side, patches):
    ab = jnp.zeros((3, side, side, 2))
    verdicts, variables = jax.eval_shape(PatchGAN(64).init_with_output, KEY, ab[..., 0], ab, ab)
    assert [verdict.shape for verdict in verdicts] == [(3, patches, patches)] * 2
    if side >= 56:
        assert sum(leaf.size for leaf in jax.tree.leaves(variables["params"])) == 2_765_633
