"""UCapsNet Q for a CPU: a quarter of the paper's width, at 64².

python -m launch.train --config=configs/ucapsnet_small.py --config.data.path=PHOTOS
"""

from ml_collections import ConfigDict

from configs._ucapsnet import ucapsnet


def get_config() -> ConfigDict:
    config = ucapsnet()
    config.data.update(name="", size=80, validation=400)
    config.model.update(width=16, crop=0.8, pad_deepest=True)
    config.augment.update(smallest_crop=0.65, largest_crop=1.0, gamma=1.2, grain=0.02)
    config.loss.update(l1=0.0, adversarial=0.0)
    config.discriminator.update(halvings=2, noise=2.0)
    config.discriminator.optimiser.learning_rate = 2e-4
    config.decode.update(temperature=0.25, rarity=0.62)
    config.optimiser.update(
        learning_rate=3e-3,
        warmup_steps=50,
        decay_steps=5000,
        b2=0.99,
        weight_decay=0.1,
        clip_norm=1.0,
        ema=0.998,
    )
    config.train.update(steps=5000, batch_size=32, checkpoint_every=500, export_dtype="float16")
    return config
