"""UCapsNet Q at the paper's scale: the 313 bins and the quantisation loss alone.

python -m launch.train --config=configs/ucapsnet_q.py
"""

from ml_collections import ConfigDict

from configs._ucapsnet import ucapsnet


def get_config() -> ConfigDict:
    config = ucapsnet()
    config.loss.update(l1=0.0, adversarial=0.0)
    return config
