"""WACM as released: the settings that made the paper's results."""

from dataclasses import asdict

from ml_collections import ConfigDict

from configs._defaults import defaults
from wacm_jax.schedules import Langevin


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
    config.langevin = ConfigDict(asdict(Langevin()))
    return config
