"""The `macros:` key of guidecheck.yml, in lint and in a run."""

import pytest

from support.harness import block

MKDOCS = "site_name: Demo\ndocs_dir: site_docs\nplugins: [macros]\n"


def test_a_run_follows_each_turn_of_a_loop_and_leaves_the_unknown_unchecked(local_guide):
    local_guide.write("mkdocs.yml", MKDOCS)
    local_guide.page(
        "{% for v in versions %}", block("test {{ v }} = 3.9"), "{% endfor %}", block("echo {{ other | default(1) }}")
    )
    local_guide.write("guidecheck.yml", "\ufeffmacros:\r\n  versions: [3.9, 3.9]\r\n")
    assert local_guide.pytest().statuses == ["passed", "passed", "unchecked"]
    local_guide.write("guidecheck.yml", "macros:\n  versions: [3.9, 3.90]\n")
    run = local_guide.pytest()
    assert run.statuses[:2] == ["passed", "failed"]
    assert "test 3.90 = 3.9" in run.output


def test_lint_reads_the_expanded_page(local_guide):
    local_guide.write("guidecheck.yml", "lint: {off: [typography]}\nmacros: {hours: 1}\n")
    local_guide.write("site_docs/page.md", "{% set t = hours ~ 'h' %}\n\n" + block("srun --time={{ t }} hostname"))
    done = local_guide.cli("lint", "site_docs")
    assert done.returncode == 1
    assert "page.md:4" in done.stdout
    assert "1h" in done.stdout


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("macros: [a]", "guidecheck.yml:1: macros should be keys with values"),
        ("macros:\n  a b: 1", "guidecheck.yml:2: 'a b' is not a name"),
        ("macros:\n  a: {file: absent.json}", "guidecheck.yml:2: there is no file 'absent.json'"),
        ("macros:\n  a: {file: ../outside.json}", "guidecheck.yml:2: there is no file '../outside.json' inside"),
        ("macros:\n  a: {file: main.py}", "guidecheck.yml:2: file should name a JSON or YAML file"),
        ("macros:\n  a: {file: bad.json}", "bad.json:2: bad JSON"),
    ],
)
def test_a_wrong_key_is_refused(local_guide, settings, said):
    local_guide.write("guidecheck.yml", settings)
    local_guide.write("bad.json", "{\n,}")
    (local_guide.root.parent / "outside.json").write_text("1")
    local_guide.page(block("echo {{ a }}"))
    lint, run = local_guide.cli("lint", "site_docs"), local_guide.pytest()
    for returncode, output in ((lint.returncode, lint.stdout + lint.stderr), (run.returncode, run.output)):
        assert returncode != 0
        assert said in output
        assert "Traceback" not in output
