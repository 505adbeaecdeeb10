import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """40 colour photos, two grey ones and one that is cut short."""
    folder = tmp_path_factory.mktemp("photos")
    random = np.random.default_rng(0)
    for index in range(43):
        image = Image.fromarray(random.integers(256, size=(3, 4, 3), dtype=np.uint8))
        image = image.resize((32, 24), Image.Resampling.BICUBIC)
        (image.convert("L") if index in (40, 41) else image).save(folder / f"{index:02}.jpg")
    (folder / "42.jpg").write_bytes((folder / "42.jpg").read_bytes()[:200])
    return folder


@pytest.fixture(scope="session")
def encoded(photos):
    return [path.read_bytes() for path in sorted(photos.iterdir())]
