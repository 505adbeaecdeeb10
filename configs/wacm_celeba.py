"""WACM on CelebA faces at 128², for the paper's unconditional samples (Fig. 3).

python -m launch.train --config=configs/wacm_celeba.py
"""

from ml_collections import ConfigDict

from configs._wacm import wacm


def get_config() -> ConfigDict:
    config = wacm("celeb_a")
    config.data.crop = 140 / 178
    config.model.update(width=64, scaling="unit")
    return config
