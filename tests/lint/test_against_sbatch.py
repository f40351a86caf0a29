import random
import shlex

from guidecheck.lint import lint_page
from guidecheck.pages import parse_page

# Sound values fit the cluster, so that only a header's form can make sbatch refuse it.
VALUES = {
    ("--time", "-t"): (["5", "0-00:30", "10:00", "00:20:00"], ["1h", "1.5", "30:", "1:2:3:4", "01: 30:00", "$T"]),
    ("--nodes", "-N"): (["1", "1-1"], ["1.0", "2-1", "two", "1;", "$N"]),
    ("--cpus-per-task", "-c"): (["1", "2"], ["0", "1.5", "1-2", "2,"]),
    ("--ntasks-per-node",): (["1", "2"], ["0", "2k"]),
    ("--mem",): (["100", "1G", "1GB", "512m"], ["1.5G", "4GiB", "4 G", "4B"]),
    ("--mem-per-cpu",): (["100M", "10mb"], ["0.5G", "1Gi"]),
    ("--array", "-a"): (["1-4%2", "1,3", "0-6:2"], ["4-1", "1..4", "1:4", "1, 2"]),
    ("--job-name", "-J"): (["fit", '"two words"', "a#b"], ["my job", '"open']),
    ("--mail-type",): (["END", "begin,fail", "END,FINISH"], ["FINISH", "BEGIN, END", "BEGIN;END"]),
    ("--hint",): (["nomultithread"], ["exclusive"]),
    ("--signal",): (["B:USR1@60"], ["USR1:60"]),
}


def directive(dice, names):
    good, bad = VALUES[names]
    name, value = dice.choice(names), dice.choice(bad if dice.random() < 0.12 else good)
    joint = dice.choice(["=", " "] if name.startswith("--") else [" ", ""])
    if dice.random() < 0.1:
        joint = dice.choice([" = ", "= "] + [":"] * name.startswith("--"))
    elif len(name) > 5 and dice.random() < 0.15:
        name, joint = dice.choice([name[:-1], f"{name}z", "--" + name[2:].replace("-", "_"), name.upper()]), "="
    return f"#SBATCH {name}{joint}{value}" + dice.choice([""] * 16 + ["  # why"] * 3 + [" in all"])


def script(dice):
    lines = [directive(dice, names) for names in dice.sample(list(VALUES), dice.randint(1, 3))]
    return "\n".join([dice.choice(["#!/bin/bash"] * 30 + ["!/bin/bash", "\n#!/bin/bash"]), *lines, "hostname\n"])


def test_lint_finds_an_error_in_just_the_headers_that_sbatch_refuses(remote, tmp_path):
    dice = random.Random(1)
    scripts = [script(dice) for _ in range(300)]
    ask = "printf %s {} | sbatch --test-only >/dev/null 2>&1; echo $?"
    statuses = remote.sh("\n".join(ask.format(shlex.quote(text)) for text in scripts)).split()
    refused = [status != "0" for status in statuses]
    assert 75 < sum(refused) < 225
    for text, is_refused in zip(scripts, refused, strict=True):
        findings = lint_page(parse_page(f"```bash\n{text}```\n", tmp_path / "page.md"))
        assert any(finding.severity == "error" for finding in findings) == is_refused, text
