import jax
import jax.numpy as jnp
import numpy as np

from retint.arrays import resize
from retint.color import to_grey
from retint.training.config import load_config
from wacm_jax import haar
from wacm_jax.photo import rehearsal
from wacm_jax.photo.ageing import age
from wacm_jax.photo.blocks import fold
from wacm_jax.photo.model import PhotoModel
from wacm_jax.photo.trainer import PhotoTrainer

KEYS = jax.random.split(jax.random.key(0), 16)


def test_ageing_changes_its_share_of_the_greys_and_no_colour(example):
    rgb = resize(example("astronaut"), (32, 32))
    greys, targets = jax.jit(jax.vmap(age, (None, 0, None)))(rgb, KEYS, 0.5)
    untouched = np.abs(greys - to_grey(rgb)).max((1, 2)) < 1e-5
    assert 3 < untouched.sum() < 13
    assert ((targets == rgb) | (targets == 0)).all()


def test_rehearsed_hints_have_the_true_colour():
    chroma = jnp.full((16, 16, 2), jnp.array([2.0, -1]))
    hints = jax.jit(jax.vmap(lambda key: haar.inverse(rehearsal.hints(chroma, key))))(KEYS)
    mask = np.asarray(hints[..., 2]) > 0.5
    assert mask.any((1, 2)).all() and mask.mean() < 0.5
    np.testing.assert_allclose(np.asarray(hints)[mask][:, :2].mean(0), [2, -1], atol=0.05)


def test_the_model_learns_two_photos(example, random, monkeypatch):
    def encode(model, projection, grey):
        """A stand-in that compiles faster than twelve transformer blocks."""
        tokens = fold(grey[..., None], 14).reshape(4, -1) @ projection
        return jnp.concatenate([tokens[:, :1], tokens], 1)

    monkeypatch.setattr(PhotoModel, "encode", encode)
    monkeypatch.setattr("wacm_jax.photo.trainer.adapted", lambda encoder, adapters: encoder)
    small = {"model.width": "16", "lesson.grid": "2", "lesson.aged_share": "0"}
    quick = {"optimiser.learning_rate": "5e-3", "optimiser.warmup_steps": "0"}
    trainer = PhotoTrainer(load_config("wacm_photo", small | quick))
    pictures = np.stack([example(name)[:256:8, :256:8] for name in ("astronaut", "coffee")])
    state, encoder = jax.jit(trainer.init)(KEYS[0], None), random.normal(size=(4, 196, 384))
    step, history = jax.jit(trainer.step), []
    for _ in range(120):
        state, metrics = step(state, encoder, pictures, KEYS[:2])
        history.append(metrics)
    for term in ("median_error", "plain_error", "steered_error"):
        assert history[-1][term] < 0.6 * history[0][term]
