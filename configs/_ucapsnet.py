"""UCapsNet as the paper describes it: the Q (GAN) variant on ImageNet."""

from ml_collections import ConfigDict

from configs._defaults import defaults

_IMAGENET_PHOTOS = 1_281_167
_EPOCHS = 100
_BATCH = 32


def ucapsnet() -> ConfigDict:
    config = defaults("ucapsnet")
    config.data.update(name="imagenet2012", size=256)
    config.model.update(
        width=64,  # of the first double block; the deepest has eight times as many channels
        crop=0.875,  # the network's input is this share of data.size: 224
        head="q",  # the 313 bins, or "ab"
        entities=10,  # output capsules; 0 leaves the capsule path out
        routing_iterations=3,
        pad_deepest=False,  # the paper's deepest block shrinks 28² to 24²
    )
    config.augment = ConfigDict(
        {
            "smallest_crop": 0.875,  # as shares of the picture's side
            "largest_crop": 0.875,
            "gamma": 1.0,  # tones are raised to a power between this and its inverse
            "grain": 0.0,  # the greatest standard deviation of noise on the grey
        }
    )
    config.loss = ConfigDict(
        {
            "colour": 1.0,  # Eq. 1, or the squared error of the "ab" head
            "l1": 1.0,
            "adversarial": 1.0,  # 0 trains no discriminator
            "rebalance": 0.5,  # 0 weights all bins alike
            "temperature": 0.38,  # of the annealed mean that L1 and the discriminator see
        }
    )
    config.discriminator = ConfigDict(
        {
            "halvings": 3,
            "noise": 0.0,  # standard deviation, in Lab units, added to the colours that it sees
            "optimiser": {"learning_rate": 2e-5, "b1": 0.5},  # the rest is the generator's
        }
    )
    config.decode = ConfigDict({"mode": "annealed", "temperature": 0.38, "rarity": 1.0})
    config.optimiser.update(learning_rate=2e-5, ema=0.0)
    config.train.update(steps=_EPOCHS * _IMAGENET_PHOTOS // _BATCH, batch_size=_BATCH)
    return config
