"""WACM-divide: the church experiment with low and high frequencies learned apart (Table V).

python -m launch.train --config=configs/wacm_divide.py
"""

from ml_collections import ConfigDict

from configs import wacm_church


def get_config() -> ConfigDict:
    config = wacm_church.get_config()
    config.model.divided = True
    return config
