"""UCapsNet Q for a CPU: 3/8 of the paper's width, at 72².

python -m launch.train --config=configs/ucapsnet_small.py --config.data.path=PHOTOS
"""

from ml_collections import ConfigDict

from configs._ucapsnet import ucapsnet


def get_config() -> ConfigDict:
    config = ucapsnet()
    config.data.update(name="", size=96, validation=400)
    config.model.update(width=24, crop=0.75, pad_deepest=True)
    config.augment.update(smallest_crop=0.65, largest_crop=1.0, gamma=1.2, grain=0.02)
    config.loss.update(l1=0.0, adversarial=0.0)
    config.discriminator.update(halvings=2, noise=2.0)
    config.discriminator.optimiser.learning_rate = 2e-4
    config.decode.update(temperature=0.25, rarity=0.62)
    config.optimiser.update(
        learning_rate=2e-3, warmup_steps=50, b2=0.99, weight_decay=0.1, clip_norm=1.0, ema=0.998
    )
    config.train.update(steps=1634, batch_size=32, checkpoint_every=500, export_dtype="float16")
    return config
