"""WACM on LSUN bedrooms at 128², at the paper's scale.

python -m launch.train --config=configs/wacm_bedroom.py
"""

from ml_collections import ConfigDict

from configs._wacm import wacm


def get_config() -> ConfigDict:
    return wacm("lsun/bedroom")
