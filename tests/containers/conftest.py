import pytest

from conftest import SHARED, started

SOFTWARE = {
    "partitions": {"short": {"nodes": 2, "gpus": {"a100": 2}}},
    "modules": {
        "apptainer/1": {"apptainer": True},
        "openmpi/4": {"openmpi": True},
        "python/3": {"python": True},
        "pytorch/2": {"loads": "python/3", "packages": ["numpy", "torch==2.13.0"]},
    },
    "images": ["/apps/images/python.sif"],
}


@pytest.fixture(scope="session")
def remote():
    """A cluster whose modules bring Apptainer, Open MPI and the torch of the shipped sites."""
    with started(SHARED | SOFTWARE) as remote:
        yield remote
