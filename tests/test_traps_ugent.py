"""Each fault of the original UGent guide, in a small page, on a rehearsal that stands in for PBS."""

import pytest

from support.harness import block

pytestmark = pytest.mark.cluster


@pytest.fixture
def guide(guide):
    guide.site(connect="rehearsal", scheduler="pbs")
    return guide


def job(*commands):
    return block("\n".join(["cat > job.sh <<'END'", "#!/bin/bash", "#PBS -l walltime=00:01:00", *commands, "END"]))


@pytest.mark.parametrize(("bashrc", "status"), [(".bashrc", "failed"), ("~/.bashrc", "passed")])
def test_a_relative_bashrc_sets_up_this_shell_and_not_the_job(guide, bashrc, status):
    results = guide.follow(
        block("mkdir -p ~/scratch/packages && cd ~/scratch\ntouch packages/tiny.py"),
        block(f"echo 'export PYTHONPATH=~/scratch/packages' > {bashrc}\nsource {bashrc}\npython3 -c 'import tiny'"),
        job("python3 -c 'import tiny'"),
        block("qsub job.sh"),
    )
    assert results.statuses == ["passed", "passed", "passed", status], results.messages
    assert ("No module named 'tiny'" in results.messages) == (status == "failed")


def test_a_global_pip_target_breaks_a_later_venv(guide):
    wheel = """
        mkdir tiny-1.dist-info && touch tiny.py tiny-1.dist-info/RECORD
        printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n' > tiny-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' > tiny-1.dist-info/WHEEL
        python3 -m zipfile -c tiny-1-py3-none-any.whl tiny.py tiny-1.dist-info && rm -r tiny.py tiny-1.dist-info
        """
    install = "python3 -m venv --without-pip {0}\npip3 --python {0}/bin/python install --no-index tiny-1-*.whl\n"
    use = install + "{0}/bin/python -c 'import tiny'"
    results = guide.follow(
        block(wheel),
        block(use.format("before")),
        block("pip3 config set global.target ~/scratch/packages"),
        block(use.format("after")),
    )
    assert results.statuses == ["passed", "passed", "passed", "failed"], results.messages
    assert "No module named 'tiny'" in results.messages


@pytest.mark.parametrize(("first", "status"), [("true", "failed"), ("cd $PBS_O_WORKDIR", "passed")])
def test_without_a_cd_the_job_does_not_find_its_program(guide, first, status):
    results = guide.follow(
        block("mkdir demo && cd demo\necho 'print(42)' > train.py"),
        job(first, "python3 train.py", "echo finished"),
        block("qsub job.sh"),
    )
    assert results.statuses == ["passed", "passed", status], results.messages
    assert any("new login in $HOME" in each for each in results[2].adaptations)
    assert ("`python3 train.py`" in results.messages) == (status == "failed")
