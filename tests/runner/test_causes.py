"""The cause and the cure of a step's failure. Where the cause is not certain, there must be none."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.results.diagnosis import diagnose
from guidecheck.runner.failure import FailedCommand
from guidecheck.runner.steps.diagnosis.clues import Clues

from support.harness import block

NO_CAUSE = None, ""
STEPS = {
    "frobnicate --all": ("The command `frobnicate` is not found.", "Check its spelling"),
    "echo true >tool; chmod +x tool; tool": ("The command `tool` is not found.", "write `./tool`"),
    "echo frob >s.sh; bash s.sh": ("The command `frob`, which `s.sh` calls, is not found.", "Check its spelling"),
    "touch input.dat; cat inputs.dat": ("`inputs.dat` does not exist.", "Did you mean `input.dat`?"),
    "cd results/$PPID": ("The folder `results` does not exist.", "Create or copy it first"),
    "echo a >logs/a": ("The folder `logs` does not exist.", "Create or copy it first"),
    "cp /usr/share/no-such-thing/a .": ("The folder `/usr/share/no-such-thing` does not exist.", "the site's staff"),
    "cd $NOT_SET/runs": ("The variable `NOT_SET` is empty, so the path is just `/runs`.", "Set it first"),
    "true\n--fast": ("The option `--fast` is typed as a command.", "backslash"),
    "python3 train.py": ("`train.py` does not exist.", "Create or copy it first"),
    "echo true >plain.sh; ./plain.sh": ("`./plain.sh` is not executable.", "`chmod +x ./plain.sh`"),
    "python3 -c 'import nosuch'": ("Python has no module named `nosuch`.", "activate the environment"),
    "python3 -c 'open(\"in.csv\")'": ("The program did not find `in.csv`.", "correct the path"),
    # What was printed is not why the command failed.
    "cat gone || true; false": NO_CAUSE,
    "sh -c 'cat gone; exit 3'": NO_CAUSE,
    "sh -c 'exit 127'": NO_CAUSE,
    "sh -c 'kill -9 $$'": NO_CAUSE,
    "printf 'frob\\necho on\\nexit 127' >s.sh; bash s.sh": NO_CAUSE,
    "t() { echo 't: rc: No such file or directory'; echo bad; return 1; }; t rc": NO_CAUSE,
    # The file is there, and its interpreter is not.
    "echo '#!/no/where' >i.sh; chmod +x i.sh; ./i.sh": NO_CAUSE,
}


def check(result, cause, cure):
    told = diagnose(result)
    assert result.status == "failed", result.message
    if cause is None:
        assert told.cause == result.message.partition("\n")[0]
        assert cure in told.cure and bool(cure) == bool(told.cure), told
    else:
        assert told.cause == cause and cure in told.cure, told
    return told


def test_a_command_has_a_cause_only_where_that_is_certain(local_guide):
    results = local_guide.follow(*(block(command, "always") for command in STEPS))
    for result, (cause, cure) in zip(results, STEPS.values(), strict=True):
        check(result, cause, cure)


def job(name, *lines):
    script = "\n".join(["#!/bin/bash", *lines])
    return block(f"cat >{name}.sh <<'EOF'\n{script}\nEOF\nsbatch {name}.sh", "always")


JOBS = {
    ("module load wavelib/3.2",): ("There is no module `wavelib/3.2`.", "Load `wavelib/5.1` instead; `wavelib/5.4`"),
    ("module load latticer/2",): ("The module `latticer/2` is not visible yet.", "`module load mpi-red/4` first"),
    ("srun frobnicate",): ("The command `frobnicate` is not found.", "Check its spelling"),
    ("srun $SOLVER in.nw",): ("`in.nw` is taken for the program, and is not found.", "If `$SOLVER` should name"),
    ("cp data/in.txt .", "echo on"): ("The folder `data` does not exist.", "Create or copy it first"),
    ("cat gone || true", "false"): NO_CAUSE,
    ("#SBATCH -p shrot", "true"): (
        "`sbatch` refuses `-p shrot`: invalid partition specified: shrot.",
        "Name a partition that exists: `short`,",
    ),
    ("#SBATCH -p short", "#SBATCH --time=2:00:00", "true"): (
        "`sbatch` refuses `--time=2:00:00` together with `-p short`: The job can never start. "
        "Its time limit, 2h, is above 1h, the MaxTime of the partition short.",
        "`gpu` 12h, `short` 1h",
    ),
    ("#SBATCH --ntask-per-node=1", "true"): (
        "`sbatch` refuses `--ntask-per-node=1`: unrecognized option '--ntask-per-node=1'.",
        "Did you mean `--ntasks-per-node`?",
    ),
}


def test_a_job_and_its_request_have_causes(guide):
    results = guide.follow(*(job(f"j{number}", *lines) for number, lines in enumerate(JOBS)))
    told = [check(result, *expected) for result, expected in zip(results, JOBS.values(), strict=True)]
    assert (told[6].command, results[6].command) == ("#SBATCH -p shrot", "")


def test_a_steps_fault_is_counted_with_a_probes(guide):
    guide.site(run=["a.md"], probe=["b.md"], secrets=[])
    for name in ("a.md", "b.md"):
        guide.page(block("module load wavelib/3.2"), block("sbatch -p shrot --wrap true", "always"), name=name)
    output = guide.pytest().output
    assert "wavelib/3.2 is gone: 2 pages; 5.1 and 5.4 exist" in output, output
    assert "--partition=shrot is refused: 2 pages" in output, output
    assert "a.md:4: There is no module `wavelib/3.2`.\nLoad `wavelib/5.1` instead" in output


@pytest.mark.parametrize(
    "said",
    ["job.sh: Zeile 3: frob: Kommando nicht gefunden.", "bash: frob : commande introuvable", "sh: 1: frob: not found"],
)
def test_a_shell_may_speak_any_language(said):
    assert Clues(FailedCommand("frob -x", 127, said, "/", "")).missing_program == "frob"
    assert not Clues(FailedCommand("frob -x", 1, said, "/", "")).missing_program


WORDS = ["cat", "a", "$x", "*", "(", "'", '"', "\\", "\n", ": ", " ", "bash", "No such file or directory", "execve()"]
TEXT = st.lists(st.sampled_from(WORDS), max_size=8).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXT, TEXT, st.sampled_from([1, 126, 127]))
def test_a_clue_is_always_taken_from_what_was_printed(command, printed, status):
    clues = Clues(FailedCommand(command, status, printed, "/", command))
    path = clues.bad_path.path if clues.bad_path else ""
    assert all(each in printed for each in (path, clues.missing_program, clues.exception, clues.unset_variable))
