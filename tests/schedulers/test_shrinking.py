"""The rewriting of a request to a smaller one, checked by reading it back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.cluster import SCHEDULERS, SHRINKERS
from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.sizes import Size, first_indices, smaller_sizes
from guidecheck.sites.site import Limits

QUICK = settings(derandomize=True, max_examples=200, deadline=None)
COMMANDS = {"slurm": "sbatch", "pbs": "qsub"}
FORMS = [
    ("slurm", "#SBATCH -N {nodes} --gres=gpu:a100:{gpus} --array=1-{array}"),
    ("slurm", "#SBATCH --nodes={nodes} --gpus-per-node={gpus} --ntasks-per-node={gpus} -a 1-{array}%2"),
    ("slurm", "#SBATCH -N {nodes} --gpus={total}"),
    ("slurm", "#SBATCH -N {nodes} --ntasks-per-node={gpus} --gpus-per-task=1"),
    ("slurm", "#SBATCH -n {total} --ntasks-per-node={gpus} --gpus-per-task=1"),
    ("slurm", "#SBATCH -w n[1-{nodes}] --gres=tmp:9,gpu:{gpus}"),
    ("pbs", "#PBS -l nodes={nodes}:ppn=8:gpus={gpus},walltime=1:00:00\n#PBS -t 1-{array}"),
    ("pbs", "#PBS -l select={nodes}:ncpus=8:ngpus={gpus}:mpiprocs={gpus}\n#PBS -J 1-{array}"),
    ("pbs", "#PBS -lselect=1:ncpus=1+{nodes}:ngpus={gpus}"),
]


def read(scheduler, arguments, script):
    request = SCHEDULERS[scheduler]().request(COMMANDS[scheduler], arguments, script, {})
    return request, request.size_on(request.nodes or 1)


@QUICK
@given(st.sampled_from(FORMS), *[st.integers(1, 40)] * 3, *[st.integers(1, 9)] * 3)
def test_each_smaller_request_is_within_the_limits(form, nodes, gpus, array, most_nodes, most_gpus, most_array):
    scheduler, header = form
    script = (
        f"#!/bin/bash\n{header.format(nodes=nodes, gpus=gpus, array=array, total=nodes * gpus)}\nsolve -l nodes=9\n"
    )
    limits = Limits(nodes=most_nodes, gpus=most_gpus, array=most_array)
    request, asked = read(scheduler, ["job.sh", "input"], script)
    sizes = smaller_sizes(asked, limits)
    assert sizes
    for size in sizes:
        arguments, text = SHRINKERS[scheduler](request, script, asked, size)
        smaller, found = read(scheduler, arguments, text)
        assert not found.over(limits), (arguments, text)
        assert smaller.operands == ("job.sh", "input")
        assert text.split("\n")[-2:] == ["solve -l nodes=9", ""]
        assert text.count("\n") == script.count("\n")


@QUICK
@given(st.sampled_from(["-a", "-w", "--gres", "-n", "--gpus", "-l", "-t"]), st.text("0129-,:%[]+=ngpus²", max_size=16))
def test_any_value_can_be_rewritten(option, value):
    scheduler, wide = ("pbs", ["-l", "nodes=4"]) if option in ("-l", "-t") else ("slurm", ["-N", "4"])
    request, asked = read(scheduler, [*wide, option, value, "job.sh"], "")
    for size in smaller_sizes(asked, Limits(nodes=1, gpus=1, array=1)):
        assert SHRINKERS[scheduler](request, "", asked, size)[0][-1] == "job.sh"


@pytest.mark.parametrize(
    ("text", "count", "kept"),
    [("1-500", 2, "1-2"), ("0-99:10%4", 3, "0-20:10%4"), ("7,9,20-30", 3, "7,9,20-20"), ("1-2,8,9", 3, "1-2,8")],
)
def test_an_array_keeps_its_first_indices(text, count, kept):
    assert first_indices(text, count) == kept
    assert count_range(kept) == count


def test_mpi_ranks_follow_the_gpus_of_a_chunk():
    script = "#PBS -l select=4:ncpus=32:ngpus=4:mpiprocs=8\ntrue\n"
    request, asked = read("pbs", ["job.sh"], script)
    _, text = SHRINKERS["pbs"](request, script, asked, Size(1, 2, 0))
    assert text == "#PBS -l select=1:ncpus=32:ngpus=2:mpiprocs=4\ntrue\n"
