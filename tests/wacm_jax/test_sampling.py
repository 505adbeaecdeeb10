"""Samplers against Gaussians, whose scores and posteriors are known exactly."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from retint.color import LUMA, MEAN, to_grey
from retint.training.config import load_config
from retint.training.step import state_shapes
from wacm_jax import haar, schedules
from wacm_jax.predictor import draw
from wacm_jax.projections import data_consistency, hint_consistency, structure_consistency
from wacm_jax.schedules import Langevin, Step
from wacm_jax.score import ScoreModel
from wacm_jax.trainer import ScoreTrainer, score_matching_loss

MODEL = ScoreModel(16, 4, 10, 1.0, 0.01, "none")
CENTRE = np.array([0.55, 0.5, 0.4])
# As in photos, the channels mostly move together; here red moves most, so grey foretells chroma.
COVARIANCE = 0.3**2 * np.outer([1.15, 1, 0.85], [1.15, 1, 0.85]) + 0.08**2 * np.eye(3)
SAMPLERS = pytest.mark.parametrize("langevin", [None, Langevin()], ids=["fast", "langevin"])


def keys(count):
    return jax.random.split(jax.random.key(0), count)


def gaussian_score(tint=0.0):
    """Independent pixels, plus one colour of spread `tint` that the whole picture shares."""
    centre = haar.transform(np.full((16, 16, 3), CENTRE, np.float32))
    noise = MODEL.sigmas[:, None, None] ** 2 * np.eye(3)
    local = jnp.array(np.linalg.inv(COVARIANCE + noise))
    overall = jnp.array(np.linalg.inv(COVARIANCE + noise + (16 * tint) ** 2 * np.eye(3)))

    def score(x, level):
        offset = haar.by_colour(x - centre)
        shared = offset.mean((1, 2), keepdims=True) * ~haar.IS_DETAIL
        pull = jnp.einsum("ncd,nhwdb->nhwcb", local[level], offset - shared, precision="highest")
        pull += jnp.einsum("ncd,nhwdb->nhwcb", overall[level], shared, precision="highest")
        return -pull.reshape(x.shape)

    return jax.tree_util.Partial(score)


@SAMPLERS
@pytest.mark.parametrize("mix", [LUMA, MEAN])
def test_samplers_recover_the_posterior(langevin, mix):
    grey = np.full((32, 16, 16), 0.2, np.float32)
    grey[:, 8:] = 0.8
    samples = np.array(draw(gaussian_score(), MODEL, grey, keys(32), mix, langevin))
    m = np.array(mix)
    gain = COVARIANCE @ m / (m @ COVARIANCE @ m)
    covariance = COVARIANCE - np.outer(gain, m @ COVARIANCE)
    for half, value in ((samples[:, :8], 0.2), (samples[:, 8:], 0.8)):
        pixels = half.reshape(-1, 3)
        np.testing.assert_allclose(pixels.mean(0), CENTRE + gain * (value - m @ CENTRE), atol=0.015)
        assert np.linalg.norm(np.cov(pixels.T) - covariance) < 0.2 * np.linalg.norm(covariance)


@SAMPLERS
def test_samplers_reach_an_overall_colour_that_spreads_wider_than_the_noise(langevin):
    tint = 0.2  # 3.2 in the coefficients, against σ₁ = 1
    grey = np.full((128 if langevin else 1024, 16, 16), 0.5, np.float32)
    samples = np.array(draw(gaussian_score(tint), MODEL, grey, keys(len(grey)), MEAN, langevin))
    red_less_blue = (samples[..., 0] - samples[..., 2]).mean((1, 2))
    assert red_less_blue.std() == pytest.approx(np.sqrt(2) * tint, rel=0.2)


@SAMPLERS
def test_unconditional_samples_have_the_prior(langevin):
    pixels = np.array(draw(gaussian_score(), MODEL, None, keys(32), MEAN, langevin)).reshape(-1, 3)
    np.testing.assert_allclose(pixels.mean(0), CENTRE, atol=0.03)
    np.testing.assert_allclose(np.cov(pixels.T), COVARIANCE, rtol=0.15 if langevin else 0.05)


@SAMPLERS
def test_a_sample_does_not_depend_on_its_batch(random, langevin):
    grey = random.random((3, 16, 16), np.float32)
    together = draw(gaussian_score(), MODEL, grey, keys(3), LUMA, langevin)
    alone = draw(gaussian_score(), MODEL, grey[2:], keys(3)[2:], LUMA, langevin)
    np.testing.assert_allclose(together[2:], alone, atol=1e-4)


@SAMPLERS
def test_a_sampler_lowers_for_accelerators(langevin):
    config = load_config("wacm_church")
    trainer = ScoreTrainer(config)

    def sample(weights, grey, keys):
        return draw(trainer.model.bind(weights), trainer.model, grey, keys, LUMA, langevin)

    exported = jax.export.export(jax.jit(sample), platforms=("tpu", "cuda"))(
        trainer.weights(state_shapes(trainer)), np.zeros((12, 128, 128), np.float32), keys(12)
    )
    assert exported.platforms == ("tpu", "cuda")
    assert exported.out_avals[0].shape == (12, 128, 128, 3)


def test_schedules_have_the_stated_calls_and_step_sizes():
    assert len(schedules.fast(MODEL.sigmas).level) <= 25
    assert np.count_nonzero(schedules.fast(MODEL.sigmas).structure_gain) == 10
    slow = schedules.langevin(MODEL.sigmas, Langevin())
    assert np.bincount(slow.level).tolist() == [100] * 10
    np.testing.assert_allclose(slow.drift / MODEL.sigmas[slow.level] ** 2, 0.15574)
    np.testing.assert_allclose(slow.noise**2, 2 * slow.drift)
    assert np.flatnonzero(slow.structure_gain).tolist() == list(range(99, 1000, 100))


@pytest.mark.parametrize("mix", [LUMA, MEAN])
def test_data_consistency_is_an_orthogonal_projection(random, mix):
    x, grey = random.random((1, 8, 8, 3), np.float32), random.random((1, 8, 8, 1), np.float32)
    project = data_consistency(haar.transform(grey), mix, along=mix)
    moved = np.array(haar.inverse(project(haar.transform(x), Step(0, 0.0))))
    np.testing.assert_allclose(to_grey(moved, mix), grey[..., 0], atol=1e-5)
    np.testing.assert_allclose(np.cross(moved - x, mix), 0, atol=1e-5)


def test_structure_consistency_centres_the_details_alone(random):
    x, grey = random.random((2, 4, 4, 12), np.float32), random.random((2, 4, 4, 4), np.float32)
    moved = structure_consistency(grey)(x, Step(0, 0.0, structure_gain=1.0))
    np.testing.assert_array_equal(moved[..., ::4], x[..., ::4])
    for colour in range(3):
        details = moved[..., 4 * colour + 1 : 4 * colour + 4]
        np.testing.assert_allclose(details.mean((1, 2)), grey[..., 1:].mean((1, 2)), atol=1e-6)


def test_hint_consistency_sets_the_hinted_pixels_alone(random):
    chroma, hints = random.random((1, 4, 4, 2), np.float32), np.zeros((4, 4, 3), np.float32)
    hints[1, 2] = (3, -2, 1)
    moved = hint_consistency(haar.transform(hints))(haar.transform(chroma), Step(0, 0.0))
    chroma[0, 1, 2] = (3, -2)
    np.testing.assert_allclose(haar.inverse(moved), chroma, atol=1e-5)


def test_the_true_score_minimises_the_loss(random):
    pictures = random.multivariate_normal(CENTRE, COVARIANCE, (256, 16, 16)).astype(np.float32)
    exact = gaussian_score()

    def loss(scale):
        def score(x, level):
            return scale * exact(x, level)

        return score_matching_loss(score, haar.transform(pictures), MODEL.sigmas, keys(256))

    assert loss(1) < min(loss(0.8), loss(1.2))
    assert loss(0) == pytest.approx(16 * 16 * 3 / 2, rel=0.02)
