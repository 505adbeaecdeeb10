"""UCapsNet Q (GAN) at the paper's scale: the 313 bins and all of Eq. 2.

python -m launch.train --config=configs/ucapsnet_q_gan.py
"""

from ml_collections import ConfigDict

from configs._ucapsnet import ucapsnet


def get_config() -> ConfigDict:
    return ucapsnet()
