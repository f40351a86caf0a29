"""Pages that use real Open MPI and torchrun, on two nodes of a rehearsal. No GPU exists: a stand-in plays one."""

from pathlib import Path

import pytest

from guidecheck import gpu

from support.harness import block

PROGRAM = r"""
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words) {
  int rank, sum;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank && !strcmp(words[1], "early")) raise(SIGSEGV);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d on %s has %d\n", rank, getenv("SLURMD_NODENAME"), sum);
  fflush(stdout);
  if (rank && !strcmp(words[1], "listen")) system("cat /proc/net/tcp /proc/net/tcp6 >ports; ls -l /proc/*/fd >own; :");
  if (rank && !strcmp(words[1], "abort")) MPI_Abort(MPI_COMM_WORLD, 3);
  MPI_Finalize();
  if (rank && !strcmp(words[1], "raise")) raise(atoi(words[2]));
  return rank && !strcmp(words[1], "exit") ? 3 : 0;
}
"""
RANK = """
#!/bin/bash
[ "$PMIX_RANK" = 0 ] || cat absent
/tmp/ranks well
"""
LAUNCHERS = ["srun --mpi=pmix", "mpirun --map-by node -np 2"]


@pytest.fixture(scope="module", autouse=True)
def _compiled(remote):
    remote.sh(f"module load openmpi && mpicc -x c -o /tmp/ranks - <<'END'\n{PROGRAM}\nEND")


def job(*lines):
    """As a page's first block, its first line after the load is line 7."""
    header = ["#!/bin/bash", "#SBATCH -N 2 --gres=gpu:1", "module load openmpi pytorch apptainer"]
    return block("\n".join([*header, *lines, "echo finished"]), title="job.sh")


@pytest.mark.parametrize("confine", [False, True])
def test_ranks_on_two_nodes_work_together(guide, confine):
    guide.site(confine=confine)
    results = guide.follow(job(*(f"{each} /tmp/ranks well" for each in LAUNCHERS)), block("sbatch job.sh"))
    assert results.statuses == ["passed", "passed"], results.messages
    assert [results[1].jobs[0].log.count(f"rank {n} on node0{n + 1} has 1") for n in (0, 1)] == [2, 2]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_nothing_listens_beyond_loopback(remote, launcher):
    remote.sh(f"cd /tmp && module load openmpi && salloc -N 2 {launcher} ./ranks listen </dev/null")
    own, rows = remote.sh("cat /tmp/own"), [line.split() for line in remote.sh("cat /tmp/ports").splitlines()]
    addresses = [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]
    assert len(addresses) > 4 and all(each.strip("0") for each in addresses)


@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.parametrize("how", ["exit", "abort", "raise 11", "raise 13", "raise 15 & wait"])
def test_one_rank_that_fails_fails_the_job_at_the_launch(guide, launcher, how):
    results = guide.follow(job(f"{launcher} /tmp/ranks {how}"), block("sbatch job.sh"))
    assert (results.statuses, results[1].line) == (["passed", "failed"], 7), results.messages


@pytest.mark.parametrize(
    ("limit", "blocks", "line"),
    [
        ("step", [job("srun --mpi=pmix /tmp/ranks early"), block("sbatch job.sh")], 7),
        ("walltime", [job("srun --mpi=pmix /tmp/ranks early"), block("sbatch job.sh")], 7),
        ("step", [block("true\nsrun -N 2 --mpi=pmix /tmp/ranks early")], 5),
    ],
    ids=["step", "walltime", "at the prompt"],
)
def test_a_rank_that_dies_while_the_others_wait_for_it_is_no_fault_of_our_limits(guide, limit, blocks, line):
    guide.site(limits={limit: "5s"})
    results = guide.follow(*blocks)
    assert (results.statuses[-1], results[-1].line) == ("failed", line), results.messages
    assert "task 1: Segmentation fault" in results[-1].message


def test_a_rank_that_fails_as_it_is_stopped_is_not_blamed(guide):
    guide.site(limits={"walltime": "2s"})
    results = guide.follow(job("""srun bash -c 'trap "exit 1" TERM; sleep 60 & wait'"""), block("sbatch job.sh"))
    assert results.statuses == ["passed", "error"], results.messages


@pytest.mark.parametrize(
    "command",
    [
        "srun --mpi=pmix ./rank.sh",
        "srun --mpi=pmix --export=NONE /bin/bash rank.sh",
        "srun --mpi=pmix env A=1 bash rank.sh",
        "mpirun --map-by node -np 2 bash rank.sh",
        "mpirun -np 1 /tmp/ranks well : -np 1 ./rank.sh",
    ],
)
def test_one_ranks_script_that_fails_midway_fails_the_job_at_that_line(guide, command):
    results = guide.follow(job(command), block(RANK, title="rank.sh"), block("chmod +x rank.sh\nsbatch job.sh"))
    assert (results.statuses[-1], results[-1].line) == ("failed", 13), results.messages
    assert results[-1].jobs[0].state == "COMPLETED"


@pytest.mark.parametrize("launcher", ["srun -N 2 --mpi=pmix", "salloc -N 2 mpirun", "mpirun --oversubscribe -n 2"])
def test_so_does_a_ranks_command_at_the_prompt(guide, launcher):
    text = """bash -c 'true\n[ "$PMIX_RANK" = 0 ] || cat absent\n/tmp/ranks well'"""
    [result] = guide.follow(block(f"module load openmpi\n{launcher} {text}"))
    assert (result.status, result.line) == ("failed", 6), result.message


@pytest.fixture
def stand_in(monkeypatch):
    """Blocks that save the stand-in for torch beside the script. It cannot compute, so it supplies the measurements."""
    ending = 'if __name__ == "__main__":'
    amended = (
        "_use_plain_arithmetic = lambda torch: None\n"
        "_DeviceTests = lambda torch, place, seed: torch.Trial(place, BOUNDS)\n"
        "_all_reduce_on_gpus = lambda *_: {'error': 0.0}\n"
    )
    source = gpu.check_source().replace(ending, amended + ending)
    monkeypatch.setattr(gpu, "check_source", lambda: source)
    torch = (Path(__file__).parents[1] / "support/stand_in_torch.py").read_text()
    script = """
        import os
        import torch

        is_odd_one = os.environ.get("RANK", os.environ.get("TASK")) == os.environ["ON_THE_CPU"]
        print(torch.ones(4, device="cpu" if is_odd_one else "cuda").add(1).sum().item())
    """
    return block(torch, label="python", title="code/torch.py") + block(script, label="python", title="code/train.py")


@pytest.mark.heavy
@pytest.mark.parametrize(("on_the_cpu", "status", "words"), [("-", "passed", "All 4 ranks"), ("3", "failed", "Rank 3")])
def test_each_rank_of_torchrun_on_two_nodes_must_give_proof(guide, stand_in, on_the_cpu, status, words):
    port = "$((61000 + $(stat -c %i ~) % 4000))"
    launch = f"torchrun --nnodes=2 --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=node01:{port}"
    results = guide.follow(
        job(f"ON_THE_CPU={on_the_cpu} srun {launch} code/train.py"),
        stand_in,
        block("sbatch job.sh", "gpu=code/train.py"),
    )
    assert results.statuses == [*["passed"] * 4, status], results.messages
    assert words in results[-1].message
    assert len(results[-1].details["devices"]) == 4  # each node's two were tested


@pytest.mark.parametrize(
    ("options", "on_the_cpu", "status"),
    [("", "-", "passed"), ("--cleanenv --containall -B ~/code", "-", "passed"), ("--cleanenv", "1", "failed")],
)
def test_the_proof_comes_out_of_a_container(guide, stand_in, options, on_the_cpu, status):
    guide.site(workspace="/scratch/$USER/runs")
    run = f"apptainer exec {options} --env TASK=$SLURM_PROCID,ON_THE_CPU={on_the_cpu} /apps/images/python.sif"
    results = guide.follow(
        job("srun bash task.sh"),
        block(f"{run} python3 code/train.py", title="task.sh"),
        stand_in,
        block("sbatch job.sh", "gpu=code/train.py"),
    )
    assert results.statuses == [*["passed"] * 5, status], results.messages
    assert ("Rank 1, on node02" if status == "failed" else "All 2 ranks") in results[-1].message


@pytest.mark.parametrize(
    "command",
    [
        'RUN="srun -n 2"; $RUN bash inner.sh',
        'RUN=(apptainer exec /apps/images/python.sif); srun $SRUN_OPTS "${RUN[@]}" ./inner.sh',
        'srun apptainer exec /apps/images/python.sif bash -c "./inner.sh"',
        "mpirun -np 1 bash -c 'source inner.sh; echo next'",
        "apptainer shell /apps/images/python.sif <inner.sh",
        "true && bash <inner.sh",
        "cp /apps/images/python.sif own.sif; chmod +x own.sif; ./own.sif bash inner.sh",
    ],
    ids=["variable", "array", "text", "sourced", "container's input", "input", "image"],
)
def test_a_script_is_watched_however_it_is_reached(guide, command):
    script = block("#!/bin/bash\ncat absent\necho done", title="inner.sh")
    results = guide.follow(job(command), script, block("chmod +x inner.sh\nsbatch job.sh"))
    assert (results.statuses[-1], results[-1].line) == ("failed", 13), results.messages
    assert results[-1].jobs[0].state == "COMPLETED" and "done" in results[-1].jobs[0].log


def test_a_variable_that_holds_no_launcher_is_given_the_script_itself(guide):
    script = block("#!/bin/bash\ntrue", title="inner.sh")
    results = guide.follow(script, block('(SHOW="cmp -s"; cp inner.sh same; $SHOW ./inner.sh same)'))
    assert results.statuses == ["passed"] * 2, results.messages


@pytest.mark.parametrize(
    "typed",
    [
        "salloc <<EOF\nfalse\nEOF",
        "echo false | srun --pty bash",
        "echo 'echo false | salloc bash' >open.sh; bash open.sh",
    ],
    ids=["here-document", "pipe", "script"],
)
def test_a_session_that_is_given_input_does_not_pass_without_it(guide, typed):
    results = guide.follow(block(typed), block('test -z "$SLURM_JOB_ID"'))
    assert results.statuses[0] == "unchecked" and "from a file or a pipe" in results[0].message, results.messages
    assert results.statuses[1] == "passed" and not results[0].jobs, results.messages


@pytest.mark.parametrize("typed", ["srun -N 2 bash <<'EOF'\ncat absent\necho done\nEOF", "srun bash <inner.sh"])
def test_a_launched_shell_runs_its_input(guide, typed):
    result = guide.follow(block("cat absent\necho done", title="inner.sh"), block(typed))[1]
    assert result.status == "failed" and "cat absent" in result.message and "done" in result.output, result.message
