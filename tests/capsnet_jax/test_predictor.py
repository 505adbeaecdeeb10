import dataclasses

import numpy as np
import pytest

from capsnet_jax.predictor import colourise
from retint import Colorizer
from retint.color import LUMA, to_grey
from retint.errors import RetintError
from retint.model_folder import load_model


@pytest.fixture(scope="module")
def model(trained):
    return load_model(trained("ucapsnet_q_gan"))


def test_a_picture_is_the_same_alone_and_in_a_batch(model, pictures):
    p = Colorizer(model).predictor
    greys = to_grey(pictures / 255).astype(np.float32)
    together, *alone = (
        colourise(p.weights, batch, p.architecture, p.decoder, p.rebalance, LUMA)
        for batch in (greys, *greys[:, None])
    )
    np.testing.assert_allclose(together, np.concatenate(alone), atol=1e-4)


def test_a_photo_of_any_shape_keeps_its_grey(model, random):
    grey = random.integers(0, 256, (37, 90), np.uint8)
    result = Colorizer(model).colorize(grey)
    assert result.shape == (37, 90, 3)
    assert np.abs(to_grey(result.astype(float)) - grey).max() <= 0.51
    assert np.ptp(result, axis=-1).mean() > 5


def test_there_is_one_result_for_a_photo(model):
    with pytest.raises(RetintError, match="several samples"):
        Colorizer(model).sample(np.zeros((16, 16), np.uint8), 2)


@pytest.mark.parametrize("change", [{"width": 4}, {"head": "ab"}, {"entities": 3}])
def test_weights_of_another_network_are_refused(model, change):
    config = model.config | {"model": model.config["model"] | change}
    with pytest.raises(RetintError, match="do not fit"):
        Colorizer(dataclasses.replace(model, config=config)).colorize(np.zeros((16, 16), np.uint8))
