"""The keys that every method has."""

from ml_collections import ConfigDict


def defaults(method: str) -> ConfigDict:
    config = ConfigDict({"method": method, "seed": 0})
    config.data = ConfigDict(
        {
            "name": "",  # a tensorflow-datasets name; data.path replaces it
            "path": "",  # a folder of colour photos, an LMDB, or a data set that TFDS prepared
            "size": 128,
            "crop": 0.0,  # keep a centred square of this share of the short side; 0 squashes
            "validation": 32,  # photos held out, and never more than a tenth of them
            "cache_gb": 4.0,  # a set that fits in this much memory is decoded once
            "workers": 4,  # threads that decode ahead of the device
        }
    )
    config.model = ConfigDict({"width": 128})
    config.optimiser = ConfigDict(
        {
            "learning_rate": 1e-3,
            "warmup_steps": 0,
            "decay_steps": 0,  # the rate falls linearly to a twentieth at this step; 0 keeps it
            "b1": 0.9,
            "b2": 0.999,
            "weight_decay": 0.0,
            "clip_norm": 0.0,  # 0 is no clipping
            "ema": 0.999,  # the exported weights are this moving average; 0 is none
        }
    )
    config.train = ConfigDict(
        {
            "steps": 500_000,
            "batch_size": 8,  # over all devices
            "accumulate": 1,  # take the batch in this many parts, to save memory
            "dtype": "float32",  # of the network's arithmetic; weights stay float32
            "remat": False,  # recompute activations in the backward pass, to save memory
            "log_every": 100,
            "checkpoint_every": 5000,
            "validate": True,  # at each checkpoint
            "init_from": "",  # a model to start from
            "export_dtype": "float32",
        }
    )
    return config
