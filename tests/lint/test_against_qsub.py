"""Lint's verdict on PBS's requests, against what a real OpenPBS 23.06 said of them."""

from pathlib import Path

import pytest

from guidecheck.lint import lint_page
from guidecheck.pages import parse_page

from support.harness import block
from support.openpbs import recording


def findings(text):
    return lint_page(parse_page(block(text), Path("/nowhere/page.md")))


def has_error(header):
    return any(finding.severity == "error" for finding in findings(f"{header}true"))


def test_what_is_wrong_everywhere_is_an_error():
    wrong = [each["header"] for each in recording("headers") if each["everywhere"]]
    assert len(wrong) == 35
    assert [header for header in wrong if not has_error(header)] == []


def test_nothing_is_said_of_what_qsub_took_and_no_error_of_what_another_site_may_take():
    headers = recording("headers")
    taken = [each["header"] for each in headers if not each["refused"]]
    assert len(taken) == 22
    assert [header for header in taken if findings(f"{header}true")] == []
    assert [each["header"] for each in headers if not each["everywhere"] and has_error(each["header"])] == []


@pytest.mark.parametrize(
    "text",
    [
        # Torque, and wrappers over Slurm
        "#!/bin/bash\n#PBS -l nodes=2:ppn=all:gpus=1,mem=1.5gb,walltime=2:00:00:00 -t 1,3,5-9%2 -m p # why\ntrue",
        "#!/bin/bash\n#PBS -W depend=afterokarray:12[],afterstart:13 -W x=FLAGS:ADVRES:a -m fa -k eo -d /a\ntrue",
        "qsub -I -l nodes=1:ppn=half -W depend=singleton --pass=reservation=a",
        # Grid Engine
        "qsub -m as -N 'my job' -p -5000 job.sh",
        "qsub -m an -R y -a 12241800 job.sh",
        "qsub -l h_rt=1:00:00,mem=2G,place=here -R y job.sh",
        # Placeholders, and what the shell fills in
        "#PBS -l select=N:ncpus=M:mem=XGB\n#PBS -l place=arrangement:sharing\n#PBS -a date_time",
        "#PBS -l select=[N:]chunk[+[N:]chunk ...]\n#PBS -W depend=type:jobid\n#PBS -k keep",
        "#PBS -l select=<nodes>:ncpus=<cores>\n#PBS -l select=num_nodes:mem=memory\n#PBS -p priority",
        'qsub -l select=$N:ncpus=$C -W depend=afterok:$id -W depend="$DEPS" -W depend=afterok$IDS job.sh',
        # A directive over three lines
        "#!/bin/bash\n#PBS -l select=1:\\\nncpus=2 \\\n  -l walltime=60\n#PBS -j oe\ntrue",
    ],
)
def test_other_dialects_and_placeholders_are_not_blamed(text):
    assert [each.message for each in findings(text) if each.severity == "error"] == []


@pytest.mark.parametrize(
    ("text", "line", "rule"),
    [
        ("qsub -I -l select=1:ncpus=2 -l mem=4gb", 1, "option-conflict"),
        ("qsub -W depend=afterok job.sh", 1, "option-value"),
        ("#!/bin/bash\n#PBS -l place=excl\n#PBS -l ncpus=2\ntrue", 3, "option-conflict"),
        ("#!/bin/bash\n#PBS -N a \\\n  -l select=0:ncpus=1\ntrue", 2, "option-value"),
        ("#!/bin/bash\n#PBS -W block=maybe\ntrue", 2, "option-value"),
    ],
)
def test_a_fault_is_found_at_its_line(text, line, rule):
    assert [(each.line - 1, each.rule, each.severity) for each in findings(text)] == [(line, rule, "error")]
