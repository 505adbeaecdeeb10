"""The shipped wacm-small: the paper's network at a quarter of its width and size.

python -m launch.train --config=configs/wacm_small.py --config.data.path=PHOTOS
"""

from ml_collections import ConfigDict

from configs._wacm import wacm


def get_config() -> ConfigDict:
    config = wacm()
    config.data.size = 32
    config.model.width = 32
    config.optimiser.update(learning_rate=2e-3, warmup_steps=100, b2=0.99)
    config.train.update(steps=18_000, batch_size=16, checkpoint_every=500, export_dtype="float16")
    return config
