"""The manual's example pages and annotations, each followed."""

import json
import re
import subprocess
import sys

import pytest
from manual.examples import ROOT, code, examples, section, table
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.errors import InputError
from guidecheck.pages import read_page
from guidecheck.pages.macros import jinja_sandbox
from guidecheck.plan import plan_page
from guidecheck.sites import Project

from support.harness import block


def plan(guide, path):
    return plan_page(read_page(path), Project(guide.root).site("demo"))


@examples("pages.md", session="```console")
def test_shown_output_is_compared(local_guide, session):
    assert local_guide.follow(session.text, session.text.replace("\n42", "\n4")).statuses == ["passed", "failed"]


@examples("pages.md", front="owner:")
def test_front_matter_fills_a_placeholder(local_guide, front):
    page = local_guide.write("site_docs/page.md", front.text + block("echo <PROJECT>"))
    assert read_page(page).owner == "ada@example.org"
    assert plan(local_guide, page).steps[0].commands[0].text == "echo demo"
    local_guide.site(vars={"project": "ours"}, replace={"<PROJECT>": "loses"})
    assert plan(local_guide, page).steps[0].commands[0].text == "echo ours"


@examples("pages.md", note="timeout=20m")
def test_an_annotation(guide, note):
    guide.site(connect="rehearsal")
    for printed, status in (("Using device", "passed"), ("no", "failed")):
        results = guide.follow(block(f"print('{printed}')", "file=train.py"), note.text + block("python3 train.py"))
        assert results.statuses[1] == status, results.messages
        assert results[2].name == f"{results[1].name}::gpu"


@examples("pages.md", note="metric=")
def test_a_figure(local_guide, note):
    results = local_guide.follow(*(note.text + block(f"echo 1 images/s, {n} images/s") for n in (868.5, 870)))
    assert results.statuses == ["passed", "failed"], results.messages
    assert results[0].metrics == {"speed": 868.5}


@examples("jobs.md", script="/no/such/folder")
def test_a_completed_job_fails_at_its_line(guide, script):
    _, job = guide.follow(block(script.text, title="job.sh"), block("sbatch job.sh"))
    assert (job.status, job.command, job.line, job.jobs[0].state) == ("failed", "cd /no/such/folder", 6, "COMPLETED")


@examples("pbs.md", script="#PBS")
def test_a_pbs_job(guide, script):
    guide.site(connect="rehearsal")
    results = guide.follow(block(script.text, title="job.pbs"), block("qsub job.pbs", 'expect-re="Hello from [0-9]"'))
    assert results.statuses == ["passed", "passed"], results.messages


@examples("modules.md", load="module load")
def test_a_retired_module_gets_the_advice_of_the_table(guide, load):
    [result] = guide.follow(block(load.text))
    said, advice = (code(cell)[0] for cell in table("modules.md", "What a failure tells you")[0])
    assert (result.status, result.command) == ("failed", said)
    assert advice in result.message


@examples("formats.md", page=".. code-block::")
def test_a_step_in_rest(local_guide, page):
    [step] = plan(local_guide, local_guide.write("site_docs/page.rst", page.text)).steps
    assert (step.commands[0].text, step.block.annotation.timeout) == ("module load gcc", 1200)


@examples("limits.md", note="skip=")
def test_a_page_with_an_oversized_block_is_kept(local_guide, note):
    blocks = block("false\n" * 20_001) + block("echo followed")
    with pytest.raises(InputError, match="20,000 lines"):
        local_guide.follow(blocks)
    last = local_guide.follow(note.text + blocks)[-1]
    assert (last.status, last.output) == ("passed", "followed\n")


@examples("gpu.md", page="gpu=train.py")
def test_a_gpu_item_is_unchecked_on_a_rehearsal(guide, page):
    guide.site(connect="rehearsal")
    job = block("#!/bin/bash\npython3 train.py", title="job.sh")
    results = guide.follow(block("print(1)", "file=train.py"), job, page.text)
    assert results.statuses == ["passed", "passed", "passed", "unchecked"], results.messages
    assert results[3].name == f"{results[2].name}::gpu"


@examples("gpu.md", usage="python3 check.py")
def test_the_usage_of_the_pytorch_check(usage):
    said = subprocess.check_output([sys.executable, ROOT / "src/guidecheck/gpu/check.py", "--help"], text=True)
    options = said.partition("\n\n")[0].partition("[-h]")[2]
    choices = re.sub(r"\{(.*?)\}", lambda found: found[1].replace(",", "|"), options)
    assert choices.replace("SEED", "N").split() == usage.text.split()[2:]


@examples("formats.md", keys="latest('gcc')")
def test_a_macro_is_replaced_whole(local_guide, keys):
    local_guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\nplugins: [macros]\n")
    step = block("echo {{ latest('gcc') }}")
    assert local_guide.follow(step).statuses == ["unchecked"]
    local_guide.site(**keys.yaml)
    [result] = local_guide.follow(step)
    assert (result.status, result.output) == ("passed", "gcc/13.2\n")


@examples("lint.md", note="nolint=", settings="lint:")
def test_lint_rules_are_switched_off(local_guide, note, settings):
    def rules(*blocks):
        done = CliRunner().invoke(app, ["lint", str(local_guide.page(*blocks)), "--format=json"])
        return {finding["rule"] for finding in json.loads(done.stdout)}

    wrong = block("srun --time=1h echo “hello”")
    assert rules(wrong) == {"option-value", "typography"}
    assert rules(note.text, wrong) == set()
    local = block("srun --uenv=a --view=b --nodes=1 --nodes=2 hostname")
    assert rules(local) == {"unknown-option", "repeated-option"}
    local_guide.write("guidecheck.yml", settings.text)
    assert rules(local) == set()


@examples("formats.md", settings="apps: {file:", page="set app =")
def test_values_that_the_build_computes(local_guide, settings, page):
    local_guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\nplugins: [macros]\n")
    local_guide.write("guidecheck.yml", settings.text)
    local_guide.write("apps.json", code(section("formats.md", "Values that the build computes").split("holds\n")[1])[0])
    [step] = read_page(local_guide.write("site_docs/page.md", page.text)).blocks
    assert (step.text, step.unresolved) == ("module load gcc/13.2\n", ())
    filters = table("formats.md", "Values that the build computes")[1][1]
    assert code(filters)[0].split() == list(jinja_sandbox.FILTERS)
