import json
import shutil

import numpy as np
import pytest

from retint import Colorizer, RetintError
from retint.model_folder import SHIPPED, Model, load_model, save_model, shipped_models


def test_a_model_survives_saving_and_is_found_through_its_work_folder(tmp_path):
    kernel = np.arange(6.0).reshape(2, 3).T
    save_model(tmp_path / "model", Model({"method": "x"}, {"a": {"b": kernel}}, {"steps": 3}))
    model = load_model(tmp_path)
    np.testing.assert_array_equal(model.weights["a"]["b"], kernel)
    assert (model.config, model.training) == ({"method": "x"}, {"steps": 3})
    assert len(list((tmp_path / "model").iterdir())) == 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: text.update(format_version=2), "upgrade retint"),
        (lambda text: text.pop("config"), "damaged"),
        (lambda text: text["config"].pop("model"), "damaged"),
        (lambda text: text["config"].update(method="os.system"), "unknown method"),
        (lambda text: text["config"]["model"].update(width=8), "do not fit"),
    ],
)
def test_a_changed_description_gets_a_reason(tiny_wacm, tmp_path, change, reason):
    path = shutil.copytree(tiny_wacm, tmp_path / "m") / "model.json"
    description = json.loads(path.read_text())
    change(description)
    path.write_text(json.dumps(description))
    with pytest.raises(RetintError, match=reason):
        Colorizer.load(path.parent).colorize(np.zeros((4, 4), np.uint8))


def test_truncated_weights_get_a_reason(tiny_wacm, tmp_path):
    path = shutil.copytree(tiny_wacm, tmp_path / "m") / "weights.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(RetintError, match="damaged"):
        load_model(path.parent)


def test_shipped_models_have_cards_and_keep_to_their_sizes():
    megabytes = {"ucapsnet-small": 8, "wacm-photo": 15, "wacm-small": 5}
    assert shipped_models() == list(megabytes)
    for name, limit in megabytes.items():
        assert (SHIPPED / name / "weights.safetensors").stat().st_size <= limit * 1e6
        assert "research" in (SHIPPED / name / "README.md").read_text()
