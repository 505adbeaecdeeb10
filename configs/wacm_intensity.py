"""Naive NCSN: the church experiment with its prior on pixels, not sub-bands (Table IV).

python -m launch.train --config=configs/wacm_intensity.py
"""

from ml_collections import ConfigDict

from configs import wacm_church


def get_config() -> ConfigDict:
    config = wacm_church.get_config()
    config.model.wavelet = "none"
    return config
