import jax
import numpy as np
import pytest

from retint.compute.tracing import stored_jit

TRACED = []


def scale(x, *, factor):
    TRACED.append(factor)
    return x["a"] * factor


scale.__module__ = "retint"


@pytest.fixture
def cache(tmp_path):
    before = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    TRACED.clear()
    yield tmp_path
    jax.config.update("jax_compilation_cache_dir", before)


def afresh(size, factor):
    return stored_jit(scale)({"a": np.ones(size, np.float32)}, factor=factor).tolist()


def test_a_program_is_traced_once_for_each_shape_and_setting(cache):
    results = [afresh(1, 2), afresh(1, 2), afresh(1, 3), afresh(2, 3), afresh(1, 3)]
    assert results == [[2], [2], [3], [3, 3], [3]]
    assert TRACED == [2, 3, 3]
    with jax.default_matmul_precision("highest"):
        afresh(1, 2)
    assert len(TRACED) == 4


def test_a_cache_that_cannot_be_written_stops_nothing(cache):
    (cache / "traced").write_text("in the way")
    assert afresh(1, 2) == [2]
