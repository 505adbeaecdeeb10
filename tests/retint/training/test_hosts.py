import os
from unittest import mock

import jax
import pytest

from retint.errors import RetintError
from retint.training import hosts

TPU = {"TPU_ML_PLATFORM": "JAX"}
SRUN = {"SLURM_NTASKS": "4", "SLURM_STEP_NODELIST": "node[1-2]"}


@pytest.fixture
def initialize():
    with mock.patch.object(jax.distributed, "initialize") as initialize:
        yield initialize


@pytest.mark.parametrize(
    ("variables", "calls"),
    [
        ({}, []),
        ({"SLURM_NTASKS": "4"}, []),
        (SRUN | {"SLURM_STEP_NUM_TASKS": "1"}, []),
        (SRUN, [mock.call(cluster_detection_method="slurm")]),
        (TPU, [mock.call()]),
        (TPU | {"TPU_SKIP_MDS_QUERY": "1"}, []),
        (TPU | {"TPU_WORKER_HOSTNAMES": "localhost"}, []),
        (TPU | {"TPU_WORKER_HOSTNAMES": "a,b", "TPU_SKIP_MDS_QUERY": "1"}, [mock.call()]),
    ],
)
def test_only_a_cluster_starts_jax_distributed(initialize, variables, calls):
    with mock.patch.dict(os.environ, variables, clear=True):
        hosts.join(None, None, None)
    assert initialize.mock_calls == calls


def test_flags_turn_detection_off(initialize):
    hosts.join("127.0.0.1:1234", 2, 1)
    initialize.assert_called_once_with(
        "127.0.0.1:1234", 2, 1, cluster_detection_method="deactivate"
    )


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ((None, None, 0), "go together"),
        (("127.0.0.1", 2, 0), "HOST:PORT"),
        (("127.0.0.1:1234", 2, 2), "less than --processes"),
    ],
)
def test_bad_flags_are_refused(initialize, flags, complaint):
    with pytest.raises(RetintError, match=complaint):
        hosts.join(*flags)
    initialize.assert_not_called()
