import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.schedulers.slurm.backend import Slurm
from guidecheck.schedulers.slurm.demand import read_demand
from guidecheck.schedulers.slurm.limits import NodeGroup, parse_tres


def test_mail_leaves_a_script_and_its_lines_stay():
    script = "#!/bin/bash\n#SBATCH -N1 --mail-type ALL -t 5\n#SBATCH --mail-user='a b'\necho --mail-type=ALL\n"
    request = Slurm().request("sbatch", ["j.sh"], script, {})
    assert request.has_mail
    assert request.script == "#!/bin/bash\n#SBATCH -N1 -t 5\n#SBATCH\necho --mail-type=ALL\n"


def test_the_command_line_wins_over_the_environment_and_that_over_the_script():
    script = "#!/bin/bash\n#SBATCH -t 1 -p a -a 1-3\n"
    request = Slurm().request("sbatch", ["-t3", "j.sh"], script, {"SBATCH_TIMELIMIT": "2", "SBATCH_PARTITION": "b"})
    assert (request.walltime, request.values["partition"], request.array) == (180, "b", 3)


@pytest.mark.parametrize(
    ("arguments", "confined"),
    [(["7", "99"], ["7"]), (["7_[1,2],99"], ["7_[1,2]"]), (["99"], None), (["--me"], ["--me", "8"])],
)
def test_a_cancel_is_confined(arguments, confined):
    assert Slurm().confine(arguments, ["7", "8"], ["8"]).arguments == confined


NODES = [
    NodeGroup("p", 2, 8, 4096, {"gpu:a100": 2}, frozenset({"ib"})),
    NodeGroup("p", 4, 32, 1024, {}, frozenset({"amd"})),
]


@pytest.mark.parametrize(
    ("options", "fits"),
    [
        ("-N 6", True),
        ("-N 7", False),
        ("-N 3 --mem 2G", False),
        ("-N 1 -n 33", False),
        ("-n 144", True),
        ("-c 9 --gres gpu", False),
        ("-G a100:4", True),
        ("-G 3 -N 1", False),
        ("--gres gpu:v100:1", False),
        ("-C ib&amd", False),
        ("-C ib|intel", True),
        ("-C [ib*1&amd*1]", True),
    ],
)
def test_a_request_is_held_to_what_nodes_are_configured_to_have(options, fits):
    assert read_demand(Slurm().request("sbatch", options.split(), "", {}).values).fits(NODES) is fits


def test_each_component_of_a_heterogeneous_job_is_read():
    script = "#!/bin/bash\n#SBATCH -N 2 -t 5 -p a\n#SBATCH hetjob\n#SBATCH -N 3\ntrue\n"
    request = Slurm().request("sbatch", ["j.sh"], script, {})
    assert request.components == ({"nodes": "2", "time": "5", "partition": "a"}, {"nodes": "3", "time": "5"})
    assert "5 nodes in 2 components" in request.unbounded
    assert not Slurm().request("sbatch", ["j.sh", ":"], "", {}).unbounded


NAMES = "nodes ntasks ntasks-per-node cpus-per-task mem mem-per-cpu gres gpus gpus-per-task time licenses constraint"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.dictionaries(st.sampled_from(NAMES.split()), st.text("0129-:,.=|&kKGgpu ", max_size=8)))
def test_any_values_give_a_demand(values):
    demand = read_demand(values)
    assert demand.total["node"] >= 1 and all(count > 0 for count in demand.total.values())
    assert not demand.fits([])
    assert all(count >= 0 for text in values.values() for count in parse_tres(f"mem={text}").values())


def test_pbs_directives_count_as_they_do_for_sbatch():
    script = "#!/bin/bash\n#PBS -l nodes=1,walltime=9:00:00 -q long\n#SBATCH -t 5\ntrue\n"
    request = Slurm().request("sbatch", ["j.sh"], script, {})
    assert (request.walltime, request.values["partition"]) == (9 * 3600, "long")
    assert Slurm().request("sbatch", ["--ignore-pbs", "j.sh"], script, {}).walltime == 300
