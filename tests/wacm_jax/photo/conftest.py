import os
from pathlib import Path

import pytest

from retint import Colorizer, RetintError
from retint.files.images import read_rgb8
from wacm_jax.photo.pretrained import encoder_file

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(scope="session")
def published():
    """The encoder's weights, fetched from the hub the first time."""
    try:
        return encoder_file()
    except RetintError as error:
        assert not os.environ.get("CI"), error
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def colorizer(published):
    return Colorizer.load()


@pytest.fixture(scope="session")
def example():
    return lambda name: read_rgb8(next((EXAMPLES / "colour").glob(f"{name}.*")))
