"""UCapsNet AB (GAN) at the paper's scale: a and b directly, with squared error for Eq. 1.

python -m launch.train --config=configs/ucapsnet_ab_gan.py
"""

from ml_collections import ConfigDict

from configs._ucapsnet import ucapsnet


def get_config() -> ConfigDict:
    config = ucapsnet()
    config.model.head = "ab"
    return config
