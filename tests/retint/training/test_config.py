import pytest

from retint.errors import RetintError
from retint.training.config import load_config


@pytest.mark.parametrize("name", ["wacm_church", "wacm_church.py", "configs/wacm_church.py"])
def test_a_shipped_config_is_found_outside_the_checkout(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config(name)["data"]["name"] == "lsun/church_outdoor"


def test_overrides_take_their_keys_types():
    texts = {"train.steps": "1e6", "train.remat": "true", "data.crop": "1", "data.path": "2024"}
    config = load_config("wacm_small", texts)
    values = [config[section][key] for section, key in (name.split(".") for name in texts)]
    assert list(map(repr, values)) == ["1000000", "True", "1.0", "'2024'"]


@pytest.mark.parametrize(
    ("key", "text", "complaint"),
    [
        ("train.step", "5", "unknown config key train.step; the nearest is train.steps"),
        ("train.steps", "many", "takes a value like"),
        ("train.steps", "2.5", "takes a value like"),
        ("train.steps", "{[]: 1}", "takes a value like"),
        ("train.steps", "0", "must be 1 or more"),
        ("train.dtype", "float16", "must be float32 or bfloat16"),
        ("train.export_dtype", "int8", "must be float32 or float16"),
        ("seed", "-1", "must be from 0"),
        ("data.crop", "1.5", "must be from 0 to 1"),
        ("optimiser.ema", "1", "less than 1"),
        ("optimiser.learning_rate", "1e999", "cannot be stored"),
    ],
)
def test_a_bad_key_or_value_is_named(key, text, complaint):
    with pytest.raises(RetintError, match=complaint):
        load_config("wacm_small", {key: text})


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def get_config(:", "SyntaxError"),
        ("", "get_config"),
        ("from ml_collections import ConfigDict as get_config", "lacks method"),
    ],
)
def test_a_bad_file_is_named(tmp_path, source, complaint):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(RetintError, match=complaint):
        load_config(str(tmp_path / "mine.py"))
