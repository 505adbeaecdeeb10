"""The shipped wacm-photo.

retint train --config=wacm_photo --config.data.path=PHOTOS
"""

from ml_collections import ConfigDict

from configs._defaults import defaults


def get_config() -> ConfigDict:
    config = defaults("wacm_photo")
    config.data.update(size=224, validation=400)
    config.model.update(width=128, adapted_blocks=0, adapter_rank=16, dropout=0.0)
    config.lesson = ConfigDict(
        {
            "grid": 12,
            "tasks": 2,
            "smallest_crop": 0.55,
            "aged_share": 0.5,
            "dull_below": 0.6,
            "sigma_min": 0.7,
            "sigma_max": 300.0,
        }
    )
    grading = {"wash": 0.45, "chill": 0.22, "ceiling": 8.0, "skin_ceiling": 2.5}
    config.draw = ConfigDict({"grid": 20, "best": {}, "alternatives": {}})
    config.draw.best.update(steps=2, sigma_max=60.0, sigma_min=10.0, temperature=0.0)
    config.draw.best.update(grading, gain=1.47, variety=0.0)
    config.draw.alternatives.update(steps=3, sigma_max=100.0, sigma_min=3.0, temperature=0.85)
    config.draw.alternatives.update(grading, gain=1.3, variety=0.3)
    config.optimiser.update(
        learning_rate=8e-4,
        warmup_steps=50,
        decay_steps=7000,
        b2=0.995,
        weight_decay=0.1,
        clip_norm=1.0,
    )
    config.train.update(steps=7000, batch_size=16, checkpoint_every=250, export_dtype="float16")
    return config
