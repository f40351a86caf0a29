import pytest
from pydantic import ValidationError

from guidecheck.sites import Rehearsal


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"images": ["/apps/a.sif"]}, "add `apptainer: true`"),
        ({"apptainer": True, "images": ["a.sif"]}, "full path"),
        ({"apptainer": True, "images": ["/usr/a.sif"]}, "own system"),
        ({"modules": {"mpi/4": {"openmpi": True}}, "compute_internet": False}, "ranks apart"),
    ],
)
def test_software_that_a_rehearsal_cannot_have_is_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        Rehearsal(**keys)
