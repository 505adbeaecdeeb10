"""WACM on COCO at 128², at the paper's scale.

python -m launch.train --config=configs/wacm_coco.py
"""

from ml_collections import ConfigDict

from configs._wacm import wacm


def get_config() -> ConfigDict:
    return wacm("coco/2017")
