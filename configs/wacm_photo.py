"""The shipped wacm-photo.

retint train --config=wacm_photo --config.data.path=PHOTOS
"""

from ml_collections import ConfigDict

from configs._defaults import defaults


def get_config() -> ConfigDict:
    config = defaults("wacm_photo")
    config.data.update(size=224, validation=400)
    config.model.update(width=256, grid=20, adapted_blocks=6, adapter_rank=16, dropout=0.1)
    config.lesson = ConfigDict(
        {
            "tasks": 4,
            "smallest_crop": 0.55,
            "aged_share": 0.6,
            "dull_below": 0.6,
            "sigma_min": 0.7,
            "sigma_max": 300.0,
        }
    )
    config.optimiser.update(
        learning_rate=6e-4, warmup_steps=200, b2=0.98, weight_decay=0.1, clip_norm=1.0
    )
    config.train.update(steps=10_000, batch_size=64, checkpoint_every=1000, export_dtype="float16")
    return config
