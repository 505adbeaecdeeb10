import os
from pathlib import Path

import jax
import numpy as np
import pytest

from retint.model_folder import save_model
from wacm_jax.convert import convert

GOLDEN = Path(__file__).parent / "golden"


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Shared with the commands that tests start, which then leave the user's cache alone."""
    folder = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("xla")))
    jax.config.update("jax_compilation_cache_dir", folder)


@pytest.fixture(scope="session")
def golden():
    return GOLDEN


@pytest.fixture(scope="session")
def tiny_wacm(tmp_path_factory):
    """A model folder with random weights that works at 16²."""
    folder = tmp_path_factory.mktemp("tiny_wacm")
    save_model(folder, convert(GOLDEN / "width4.pth", size=16))
    return folder


@pytest.fixture
def random():
    return np.random.default_rng(0)
