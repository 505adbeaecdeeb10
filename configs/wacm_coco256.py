"""WACM on COCO at 256², at the paper's scale.

python -m launch.train --config=configs/wacm_coco256.py
"""

from ml_collections import ConfigDict

from configs._wacm import wacm


def get_config() -> ConfigDict:
    config = wacm("coco/2017")
    config.data.size = 256
    return config
