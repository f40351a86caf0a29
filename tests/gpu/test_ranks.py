"""Each rank of a launch must give its own proof. A stand-in plays torch."""

import pytest

SCRIPT = """# Train.
import multiprocessing, os, torch
def work():
    torch.ones(4, device=os.environ.get("DEVICE", "cuda")).add(1)
if os.environ.get("IN_A_CHILD"):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
else:
    work()
"""
TORCHRUN = {"MASTER_PORT": "29500", "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "7"}


@pytest.mark.parametrize("variable", ["RANK", "LOCAL_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_a_rank_that_sees_a_gpu_and_computes_on_the_cpu_fails(bench, variable):
    bench.stand_in()
    bench.run(SCRIPT, **{variable: "0"})
    bench.run(SCRIPT, **{variable: "1"}, IN_A_CHILD="1")
    assert (bench.verdict().status, "All 2 ranks" in bench.verdict().message) == ("passed", True)
    bench.run(SCRIPT, **{variable: "2"}, DEVICE="cpu")
    assert (bench.verdict().status, bench.verdict().message[:7]) == ("failed", "Rank 2,")


def test_a_rank_of_torchrun_that_left_no_answer_is_an_error(bench):
    bench.stand_in()
    bench.run(SCRIPT, RANK="0", **TORCHRUN)
    assert (bench.verdict().status, bench.verdict().message[:11]) == ("error", "Rank 1 of 2")
    bench.run(SCRIPT, RANK="1", **TORCHRUN)
    assert bench.verdict().status == "passed"


def test_an_earlier_launch_may_use_no_gpu_but_proves_nothing_for_a_later_one(bench):
    bench.stand_in()
    for step, rank, device in [("0", "0", "cpu"), ("0", "1", "cpu"), ("1", "0", "cuda"), ("1", "1", "cuda")]:
        bench.run(SCRIPT, SLURM_STEP_ID=step, SLURM_PROCID=rank, DEVICE=device)
    assert bench.verdict().status == "passed"
    for rank, device in [("0", "cuda"), ("1", "cpu")]:
        bench.run(SCRIPT, SLURM_STEP_ID="2", SLURM_PROCID=rank, DEVICE=device)
    assert bench.verdict().status == "failed"


def test_a_rank_whose_allocator_has_no_counts_is_not_blamed(bench):
    bench.stand_in()
    bench.run(SCRIPT, RANK="0")
    bench.run(SCRIPT, RANK="1", STAND_IN="async")
    assert (bench.verdict().status, "no counts" in bench.verdict().message) == ("error", True)
