"""The plugin's own options, and bad input."""

import json

import pytest

from support.harness import block


def test_hosts_variables_and_the_places_of_the_record(local_guide):
    local_guide.site(connect="rehearsal", vars={"project": "old"}, replace={"<PROJECT>": "{{ project }}"})
    local_guide.page(block("echo <PROJECT>"))
    run = local_guide.pytest("--hosts=local://", "--site-var", "project=a=b", "--site-results", "kept", "--site-strict")
    assert run.returncode == 0, run.output
    assert [(result["target"], result["output"].strip()) for result in run.results] == [("live", "a=b")]
    assert [json.loads(path.read_text()) for path in (local_guide.root / "kept").iterdir()] == [run.record]
    assert not (local_guide.root / ".guidecheck/results").exists()


def test_strict_fails_an_unchecked_item_and_a_rehearsal(local_guide):
    local_guide.site(connect="rehearsal", workspace="~/guidecheck")
    local_guide.page(block("true"), block("true", 'skip="needs a licence"'))
    run = local_guide.pytest("--site-strict")
    assert (run.returncode, run.statuses) == (1, ["passed", "unchecked"])
    assert "--site-strict: 1 unchecked" in run.output and "--site-strict: a rehearsal" in run.output


def test_a_run_in_which_nothing_passed_is_no_success(local_guide):
    local_guide.page(block("true", "skip=later"), block("false", "known=broken"))
    run = local_guide.pytest()
    assert (run.returncode, run.statuses) == (1, ["unchecked", "known"])
    assert "Nothing passed" in run.output


def test_a_record_that_cannot_be_written_fails_the_run(local_guide):
    local_guide.page(block("true"))
    run = local_guide.pytest("--site-results=pytest.ini")
    assert (run.returncode, run.statuses) == (1, ["passed"])
    assert "Cannot write the record" in run.output


@pytest.mark.parametrize(
    ("file", "text", "args", "said"),
    [
        ("checks/sites/demo.yml", "connect: local://\nrnu: []\n", [], "checks/sites/demo.yml:2: "),
        ("unused", "", ["site_docs::demo"], "site_docs is a folder"),
        ("site_docs/page.md", "# T\n\n" + block("true", "timeuot=1s"), [], "site_docs/page.md:3: "),
        ("checks/sites/two.yml", "connect: local://\n", ["--site=two", "--hosts=local://"], "exactly one site"),
        ("unused", "", ["--site-var=x"], "--site-var x=VALUE"),
        ("README.md", "", ["README.md"], "README.md: demo runs nothing there"),
    ],
    ids=["site-file", "folder", "page", "hosts", "variable", "path"],
)
def test_bad_input_is_named_without_a_traceback(local_guide, file, text, args, said):
    local_guide.page(block("true"))
    local_guide.write(file, text)
    run = local_guide.pytest(*args)
    assert run.returncode != 0 and said in run.output, run.output
    assert "Traceback" not in run.output and ".py:" not in run.output
