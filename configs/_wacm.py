"""WACM as released: the settings that made the paper's results."""

from ml_collections import ConfigDict

from configs._defaults import defaults


def wacm(dataset: str = "") -> ConfigDict:
    config = defaults("wacm")
    config.data.name = dataset
    config.model.update(
        levels=10,
        sigma_max=1.0,
        sigma_min=0.01,
        scaling="none",  # "unit" maps every band into 0..1, as for CelebA
        wavelet="haar",  # or dbN, symN, coifN; "none" learns the prior on the pixels
        divided=False,  # one network for the approximation band and another for the details
    )
    # The paper's text has step_size 0.78e-5 (its ε/2) with the same data_gain, and a
    # learning rate of 5e-3.
    config.langevin = ConfigDict(
        {
            "steps_per_level": 100,
            "step_size": 1.5574e-5,
            "data_gain": 0.15574,
            "structure_gain": 1.0,
        }
    )
    return config
