import pytest

from guidecheck.schedulers import DIALECTS
from guidecheck.schedulers.headers import directives, is_bash, is_job_script


def test_only_the_directives_that_the_scheduler_reads_count():
    text = "#!/bin/bash\n#SBATCH -J 'a b' -N2 # why\n\n #SBATCH -p a\n##SBATCH -p b\n#SBATCH\t-t 5\nls\n#SBATCH -p c"
    options = [option for each in directives(text, DIALECTS["sbatch"]) for option in each.options]
    found = [(each.name, each.value, each.line) for each in options]
    assert found == [("job-name", "a b", 1), ("nodes", "2", 1), ("time", "5", 5)]


@pytest.mark.parametrize(("text", "is_it"), [("#SBATCH -N1\nls", True), ("cat >a <<E\n#SBATCH -N1\nE", False)])
def test_writing_a_job_script_is_not_being_one(text, is_it):
    assert is_job_script(text) is is_it


def test_is_bash():
    lines = ["#!/bin/bash -l", "#! /usr/bin/env bash", "#!/bin/sh", "#!/bin/bashful"]
    assert [is_bash(line) for line in lines] == [True, True, False, False]
