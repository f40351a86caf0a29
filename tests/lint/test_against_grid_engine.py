import random
import shlex
from concurrent.futures import ThreadPoolExecutor

from guidecheck.lint import lint_page
from guidecheck.pages import parse_page

# Sound values fit the cluster, so that only a header's form can make Grid Engine refuse it.
VALUES = {
    "-l h_rt=": (["60", "0:05:00", "::30", "00:08:09", "0:1.5:0"], ["1h", "10:00", "0-00:30:00", "30:", "0:0:0:5", ""]),
    "-l h_vmem=": (["1G", "512m", "1.5g", "100000000"], ["1GB", "4gb", "1Gi", "4 G", "4B"]),
    "-pe ": (["smp 2", "smp 2-4", "smp -4", "mpi 4", "sm* 2"], ["smp", "smp 0", "smp two", "smp=2", "smp 2.0", "4"]),
    "-t ": (["1-4", "2-8:2", "3", "4-1"], ["0-3", "1-4%2", "1..4", "1-4:0", "1-4:", "1 - 4"]),
    "-N ": (["fit", "a.b-c_d", '"two words"', "a#b"], ["my job", "1st", "a/b", "a:b", "none", ""]),
    "-j ": (["y", "yes", "Y", "n"], ["oe", "true", "1", ""]),
    "-r ": (["y", "no"], ["false", "0"]),
    "-R ": (["y", "n"], ["T"]),
    "-m ": (["bea", "e", "n", "as"], ["b,e", "ALL", "BEA", "b e", "end"]),
    "-M ": (["me@example.org", "a@example.org,b@example.org"], ["a@example.org, b@example.org", ""]),
    "-p ": (["0", "-100"], ["2000", "-1024", "high", "1.5"]),
    "-a ": (["01011200", "209901011200.30"], ["12:00", "1200", "13011200"]),
    "-o ": (["out.txt", "$HOME/logs/", "$JOB_NAME.$JOB_ID"], ["my log", ""]),
    "-S ": (["/bin/bash"], ["/bin/bash please"]),
    "-hold_jid ": (["first", "a,b"], ["a, b"]),
    "-cwd": ([""], [" .", "=yes"]),
    "-V": ([""], [" all"]),
}


def directive(dice, start):
    good, bad = VALUES[start]
    value = dice.choice(bad if dice.random() < 0.14 else good)
    if dice.random() < 0.1:
        start = dice.choice(
            [f"-{start}", start.replace(" ", "="), start.replace(" ", " = "), start.replace(" ", "", 1)]
        )
    return f"#$ {start}{value}" + dice.choice([""] * 16 + ["  # why"] * 3 + [" in all"])


def script(dice):
    lines = [directive(dice, start) for start in dice.sample(list(VALUES), dice.randint(1, 3))]
    # Unlike sbatch, qsub reads a directive below a command.
    lines.insert(dice.choice([0, 0, 0, 1]), dice.choice(["#$ -notify", "#$ -notify\ndate"]))
    return "\n".join(["#!/bin/bash", *lines, "hostname\n"])


def test_lint_finds_an_error_in_just_the_headers_that_grid_engine_refuses(grid_engine_remote, tmp_path):
    dice = random.Random(1)
    scripts = [script(dice) for _ in range(300)]
    ask = "printf %s {} | qsub -w v >/dev/null 2>&1; echo $?"
    asked = [ask.format(shlex.quote(text)) for text in scripts]
    # qsub spends most of its time waiting.
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(grid_engine_remote.sh, ("\n".join(asked[at : at + 25]) for at in range(0, 300, 25)))
        statuses = "".join(answers).split()
    refused = [status != "0" for status in statuses]
    assert 75 < sum(refused) < 225
    differing = []
    for text, is_refused in zip(scripts, refused, strict=True):
        findings = lint_page(parse_page(f"```bash\n{text}```\n", tmp_path / "page.md"))
        if any(finding.severity == "error" for finding in findings) != is_refused:
            differing.append((is_refused, text))
    assert not differing, "\n".join(map(repr, differing))
