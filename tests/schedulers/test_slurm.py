import pytest

from guidecheck.schedulers.slurm.backend import Slurm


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
