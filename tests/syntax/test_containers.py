import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.syntax.containers import mpi_program, read_container


@pytest.mark.parametrize(
    ("line", "action"),
    [
        ("apptainer exec IMAGE ls -B x", "exec"),
        ("/opt/bin/singularity -s -c my.conf run --nv -eB a:b --env A=1 --pwd=/a IMAGE", "run"),
        ("apptainer shell -B/a $BIND_ARGS --cleanenv ${OPTS} IMAGE", "shell"),
    ],
)
def test_the_image_is_found(line, action):
    found = read_container(words := shlex.split(line))
    assert (found.action, words[found.action_place], words[found.image_place]) == (action, action, "IMAGE")


@pytest.mark.parametrize("line", ["apptainer", "apptainer --version", "apptainer shell --help", "man apptainer exec"])
def test_what_starts_nothing(line):
    assert read_container(line.split()) is None


@pytest.mark.parametrize(
    "options",
    ["", "-np 4 --map-by node:pe=1", "--mca btl self -x A --oversubscribe", "-genv A 1 -genv B=2 -ppn 2", "$MPI_FLAGS"],
)
def test_the_program_of_mpirun_is_found(options):
    words = f"mpirun {options} ./solve -n 2 input".split()
    assert words[mpi_program(words)] == "./solve"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["exec", "shell", "-B", "-eH", "--", "-", "--env", "-c", "--mca", "$OPTS", "a", ""])))
def test_places_lie_within_any_command(words):
    assert 1 <= mpi_program(["mpirun", *words]) <= len(words) + 1
    if found := read_container(["apptainer", *words]):
        assert words[found.action_place - 1] == found.action
        assert found.action_place < found.image_place <= len(words) + 1
