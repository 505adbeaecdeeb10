"""Zhang et al.'s ECCV16 pipeline from rz-colorization. Random weights take the same time.

python -m benchmarks.zhang OUT PHOTO...
"""

import sys
import types
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from jaxtyping import UInt8
from PIL import Image

Photo = UInt8[np.ndarray, "h w 3"]


def load() -> Callable[[Photo], Photo]:
    # The package imports a debugger and a plotting library, which are not the pipeline's cost.
    for unused in ("IPython", "colorizers.easy"):
        sys.modules[unused] = types.ModuleType(unused)
    vars(sys.modules["IPython"])["embed"] = None
    from colorizers import eccv16, postprocess_tens, preprocess_img

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = eccv16(pretrained=False).eval().to(device)

    def colourise(photo: Photo) -> Photo:
        lightness, small = preprocess_img(photo)
        with torch.no_grad():
            ab = network(small.to(device)).cpu()
        return (255 * postprocess_tens(lightness, ab)).astype(np.uint8)

    return colourise


if __name__ == "__main__":
    colourise = load()
    for path in map(Path, sys.argv[2:]):
        result = colourise(np.asarray(Image.open(path).convert("RGB")))
        Image.fromarray(result).save(Path(sys.argv[1], path.name), quality=95, subsampling=0)
