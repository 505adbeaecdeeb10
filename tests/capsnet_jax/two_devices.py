"""Run by test_trainer.py, since a process's devices are fixed when it starts."""

import jax
import numpy as np

from capsnet_jax.trainer import CapsuleTrainer
from retint.training.config import load_config
from retint.training.step import divided, make_mesh, state_shapes

random = np.random.default_rng(0)
trainer = CapsuleTrainer(load_config("ucapsnet_q", {"model.width": "2", "data.size": "16"}))
params = jax.tree.map(lambda leaf: random.normal(size=leaf.shape), state_shapes(trainer).params[0])
# One device gets dark pictures and the other light ones.
lightness = random.uniform(0, 50, (4, 16, 16)) + np.array([0, 0, 50, 50])[:, None, None]
run = jax.jit(lambda x: trainer.generator.apply({"params": params}, x, mutable="batch_stats"))

spread = jax.device_put(lightness, divided(make_mesh(jax.devices())))
assert len(spread.devices()) == 2
jax.tree.map(
    lambda one, two: np.testing.assert_allclose(one, two, rtol=1e-2, atol=1e-3),
    run(lightness),
    run(spread),
)
