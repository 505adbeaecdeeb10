import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from benchmarks.torch_wacm import TorchScore
from retint import Colorizer, RetintError
from wacm_jax import load_score
from wacm_jax.convert import convert, read_checkpoint
from wacm_jax.refinenet import RefineNet


def to_ours(bgr):
    n, _, height, width = bgr.shape
    return bgr.reshape(n, 3, 4, height, width)[:, ::-1].reshape(bgr.shape).transpose(0, 2, 3, 1)


def relative_error(result, expected):
    return np.linalg.norm(result - expected) / np.linalg.norm(expected)


def test_converted_weights_give_the_authors_scores(golden, tiny_wacm):
    case = np.load(golden / "width4.npz")
    score = jax.jit(load_score(tiny_wacm))(to_ours(case["coefficients"]), case["level"])
    assert relative_error(score, to_ours(case["score"])) < 1e-4


def test_the_benchmarks_pytorch_network_gives_them_too(golden):
    case = np.load(golden / "width4.npz")
    tensors = {k: torch.tensor(v) for k, v in read_checkpoint(golden / "width4.pth").items()}
    score = TorchScore(tensors, torch.tensor(case["level"]))(torch.tensor(case["coefficients"]))
    assert relative_error(score.numpy(), case["score"]) < 1e-4


@pytest.mark.parametrize(("width", "count"), [(128, 30_138_380), (64, 7_651_340)])
def test_parameter_count(width, count):
    example = jnp.zeros((1, 64, 64, 12)), jnp.zeros(1, int)
    shapes = jax.eval_shape(RefineNet(width).init, jax.random.key(0), *example)
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) == count


def test_both_samplers_take_a_converted_model(golden, random):
    colorizer = Colorizer(convert(golden / "width4.pth", size=8, scaling="unit"))
    grey = random.integers(40, 200, (9, 14), np.uint8)
    fast, slow = (colorizer.colorize(grey, sampler=s, grey="mean") for s in ("fast", "langevin"))
    assert not np.array_equal(fast, slow)
    assert np.abs(fast.mean(-1) - grey).max() <= 0.5
    assert np.abs(slow.mean(-1) - grey).max() <= 0.5


def test_pytorchs_old_file_format(golden, tmp_path):
    stored = torch.load(golden / "width4.pth")
    torch.save(stored, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    old, new = convert(tmp_path / "old.pth"), convert(golden / "width4.pth")
    assert jax.tree.all(jax.tree.map(np.array_equal, old.weights, new.weights))


def test_code_in_a_checkpoint_is_not_run(tmp_path):
    marker = tmp_path / "ran"

    class Toucher:
        def __reduce__(self):
            return open, (str(marker), "w")

    torch.save([Toucher()], tmp_path / "code.pth")
    with pytest.raises(RetintError, match="none of it was run"):
        convert(tmp_path / "code.pth")
    assert not marker.exists()


def test_other_files_are_refused(golden, tmp_path):
    path = tmp_path / "bad.pth"
    with pytest.raises(RetintError, match="not a file"):
        convert(path)
    path.write_bytes((golden / "width4.pth").read_bytes()[:5000])
    with pytest.raises(RetintError, match="not a PyTorch checkpoint"):
        convert(path)
    state = torch.load(golden / "width4.pth")[0]
    del state["module.res3.0.shortcut.bias"]
    torch.save([state], path)
    with pytest.raises(RetintError, match=r"res3_0\.shortcut\.bias differs"):
        convert(path)
