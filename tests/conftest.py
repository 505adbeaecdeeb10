import os
import tempfile
from pathlib import Path

import jax
import numpy as np
import pytest

from retint.model_folder import save_model
from wacm_jax.convert import convert

GOLDEN = Path(__file__).parent / "golden"


def pytest_configure(config):
    """Compiling is most of the suite's time. Workers and commands inherit these settings."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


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
