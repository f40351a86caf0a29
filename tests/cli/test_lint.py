import json

import pytest

from support.harness import block

OWN_OPTION = block("srun --uenv=a ./a.out")


def test_the_three_formats(local_guide):
    local_guide.page(block("ls –l100%"), name="a,b.md")
    json_run, text, github = (local_guide.cli("lint", "site_docs", f"--format={x}") for x in ("json", "text", "github"))
    assert [done.returncode for done in (json_run, text, github)] == [1, 1, 1]
    (row,) = json.loads(json_run.stdout)
    message = row.pop("message")
    assert row == {"path": "site_docs/a,b.md", "line": 4, "rule": "typography", "severity": "error"}
    assert text.stdout == f"site_docs/a,b.md:4: error: {message} [typography]\n1 error and 0 warnings in 1 page\n"
    assert github.stdout.startswith("::error file=site_docs/a%2Cb.md,line=4,title=typography::`–l100%25`")


def test_a_warning_is_no_failure_and_a_site_can_settle_it(local_guide):
    local_guide.page(OWN_OPTION)
    local_guide.site(lint={"options": ["--uenv"]})
    done = local_guide.cli("lint", "site_docs")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "0 errors and 1 warning in 1 page")
    assert local_guide.cli("lint", "site_docs", "--site=demo", "--format=json").stdout == "[]\n"


def test_project_settings(local_guide):
    local_guide.page(OWN_OPTION, block("ls –l"))
    local_guide.write("guidecheck.yml", "lint:\n  options: [--uenv]\n  off: [typography]\n")
    assert local_guide.cli("lint", "site_docs", "--format=json").stdout == "[]\n"


@pytest.mark.parametrize(
    ("settings", "said"),
    [("lint:\n  off: [shebnag]", "guidecheck.yml:2: there is no lint rule 'shebnag'"), ("lnit: {}", "mean 'lint'")],
)
def test_bad_settings_are_refused(local_guide, settings, said):
    local_guide.page(OWN_OPTION)
    local_guide.write("guidecheck.yml", settings)
    done = local_guide.cli("lint", "site_docs")
    assert done.returncode == 2
    assert said in done.stderr


def test_an_unreadable_page_is_an_error_and_the_others_are_read(local_guide):
    local_guide.page(block("ls –l"))
    local_guide.write("site_docs/a.md", "").write_bytes(b"caf\xe9")
    rows = json.loads(local_guide.cli("lint", "site_docs", "--format=json").stdout)
    assert [(row["rule"], row["severity"]) for row in rows] == [("markup", "error"), ("typography", "error")]


def test_a_folder_with_no_page_is_not_a_pass(local_guide):
    assert local_guide.cli("lint", "checks").returncode == 2


def test_a_site_with_a_snapshot_has_its_names_checked(local_guide):
    local_guide.page(block("module load wavelib/3.2\nsrun -p shrot hostname"))
    kinds = {"format": 1, "target": "live", "scheduler": "slurm", "module_system": "lmod"}
    names = {"partitions": {"short": {}}, "modules": {"wavelib/5.4": {}}, "aliases": {}}
    local_guide.write("checks/snapshots/demo.json", json.dumps(kinds | names | {"nodes": [], "default_modules": []}))
    rows = json.loads(local_guide.cli("lint", "site_docs", "--site=demo", "--format=json").stdout)
    assert [(row["line"], row["rule"]) for row in rows] == [(4, "unknown-module"), (5, "unknown-partition")]
