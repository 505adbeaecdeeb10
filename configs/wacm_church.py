"""WACM on LSUN churches at 128², at the paper's scale.

python -m launch.train --config=configs/wacm_church.py
"""

from ml_collections import ConfigDict

from configs._wacm import wacm


def get_config() -> ConfigDict:
    return wacm("lsun/church_outdoor")
