"""Files as people save them, and the limits of docs/limits.md."""

import json

import pytest

from guidecheck.errors import InputError
from guidecheck.files import load_yaml
from guidecheck.lint import lint_page
from guidecheck.pages import parse_page, read_page
from guidecheck.plan import plan_page
from guidecheck.plan.probes.planner import plan_probes
from guidecheck.sites import Project, templates

from support.harness import Guide, block

PAGE = (
    "---\nguidecheck: {vars: {drink: thé}}\n---\n# Café\n\n"
    + block("#!/bin/bash\n#SBATCH --time=1\necho <DRINK>", note='file="mon été/job.sh"')
    + block("cat <<-END |\ttr m M\n\tcrème\n\tEND", note='expect="crèMe"')
    + block("$ bash 'mon été/job.sh'\nthé", label="console")
    + block("#!/bin/bash\n#SBATCH --tiem=1\ntrue", label="text")
    + block("true\ntest é = e")
)
SITE = 'title: Université\nconnect: local://\nworkspace: "{}"\nrun: ["*.md"]\nreplace:\n  <DRINK>: "{{{{ drink }}}}"\n'
CHECKS = """\
- tasks:
    - name: Thé
      shell: |
        test -d "{{ workspace }}"
        echo é
      register: said
      failed_when: said.rc != 0 or said.stdout != "é"
    - shell: test é = e
"""


@pytest.mark.parametrize(
    ("folder", "encoding", "newline"),
    [("mon été", "utf-8-sig", "\r\n"), ("Jo's (new) guide", "utf-16", "\r\n")],
)
def test_files_as_people_save_them_give_the_same_results(tmp_path, folder, encoding, newline):
    guide = Guide(tmp_path / folder)
    page = f"site_docs/{folder}.md"
    site = SITE.format(guide.root / f"{folder}-work")
    for name, text in {page: PAGE, "checks/sites/demo.yml": site, f"checks/{folder}.yml": CHECKS}.items():
        guide.write(name, "").write_text(text, encoding=encoding, newline=newline)

    run = guide.pytest()
    assert run.returncode == 1, run.output
    assert sorted((each["kind"], each["line"], each["status"]) for each in run.results) == [
        ("step", 7, "passed"),
        ("step", 14, "passed"),
        ("step", 20, "passed"),
        ("step", 33, "failed"),
        ("task", 2, "passed"),
        ("task", 8, "failed"),
    ], run.output
    assert {each["path"] for each in run.results} == {page, f"checks/{folder}.yml"}
    findings = json.loads(guide.cli("lint", "site_docs", "--site=demo", "--format=json").stdout)
    assert [(each["path"], each["line"], each["rule"]) for each in findings] == [(page, 27, "unknown-option")]


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("site_docs/page.md", "# Guide\n\nCafé".encode("latin-1"), "page.md:3: is not UTF-8"),
        ("site_docs/page.md", block("echo " + "a" * 100_000).encode(), "page.md:2: has a code block with a line"),
        ("checks/tasks.yml", b"- tasks:\n\t- shell: ls\n", "tasks.yml:2: YAML does not allow a tab"),
    ],
    ids=["latin-1", "long line", "tab"],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(local_guide, name, data, said):
    local_guide.page(block("true"))
    local_guide.write(name, "").write_bytes(data)
    run = local_guide.pytest("--site-depth=probe" if name.endswith(".md") else "-q")
    assert run.returncode != 0
    assert said in run.output
    assert "Traceback" not in run.output


@pytest.fixture
def site(local_guide):
    return Project(local_guide.root).site("demo")


def nested(depth):
    return 'echo "$(' * depth + "true" + ')"' * depth


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("echo " + "a" * 100_000, "100,000 characters"),
        ("true\n" * 20_001, "20,000 lines"),
        ("a|" * 1001 + "a", "1,000 pipes"),
        ("true &&\n" * 1500 + "true", "too deeply"),
        (nested(400), "too deeply"),
        ("if true; then\n" * 400 + "true\n" + "fi\n" * 400, "too deeply"),
    ],
    ids=range(6),
)
def test_a_block_beyond_a_limit_is_refused_unless_it_is_skipped(local_guide, site, code, cause):
    with pytest.raises(InputError, match=cause):
        read_page(local_guide.page(block(code)))
    [step] = plan_page(read_page(local_guide.page(block(code, note="skip=large"))), site).steps
    assert (step.refusal.status, step.refusal.reason) == ("unchecked", "skipped")


@pytest.mark.parametrize(
    "code",
    [
        nested(45),
        "true &&\n" * 190 + "true",
        "env " * 1500 + "true",
        f"sbatch --time={'9' * 400} job.sh",
        f"sbatch --time={'9' * 5000} job.sh",
    ],
    ids=range(5),
)
def test_an_odd_block_within_the_limits_is_read(tmp_path, site, code):
    page = parse_page(block(code), tmp_path / "page.md")
    lint_page(page)
    plan_probes(page, site)
    assert [step.refusal for step in plan_page(page, site).steps] == [None]


def test_yaml_may_nest_fifty_deep(tmp_path):
    assert load_yaml("- " * 50 + "x", tmp_path)
    for text in ("- " * 51 + "x", "[" * 100_000):
        with pytest.raises(InputError, match="too deeply"):
            load_yaml(text, tmp_path)


def doubling(start, step):
    return f"{{% set n = namespace(a={start}) %}}{{% for _ in range(99) %}}{{% set n.a = {step} %}}{{% endfor %}}"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% for a in range(99999) %}{% for b in 'x' * 99999 %}{% endfor %}{% endfor %}", "100,000 turns"),
        (
            "{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n }}{% endmacro %}"
            "{% for _ in range(99000) %}{% endfor %}{{ f(60) }}",
            "100,000 turns",
        ),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "without end"),
        ("{{ 'a' * 10 ** 12 }}", "10,000,000 characters"),
        ("{{ 10 ** 12 * [0] }}", "10,000,000 characters"),
        ("{% for a in range(999) %}{{ 'a' * 999999 }}{% endfor %}", "10,000,000 characters"),
        ("{{ 9 ** (9 ** 99) }}", "3,000 digits"),
        (doubling("9", "n.a * n.a"), "3,000 digits"),
        (doubling("'a'", "n.a ~ n.a"), "10,000,000 characters"),
        (doubling("'a'", "n.a | replace('a', 'aaaa')"), "10,000,000 characters"),
        (doubling("'a' * 999", "[n.a, n.a]"), "10,000,000 characters"),
        ("{{ range(10 ** 9) | list }}", "too big"),
    ],
)
def test_a_template_without_end_is_stopped(template, cause):
    with pytest.raises(templates.TemplateError, match=cause):
        templates.value_of(template, {})


def test_each_template_has_its_own_turns():
    template = "{% for a, b in pairs %}{% if loop.last %}{{ loop.length }}{% endif %}{% endfor %}"
    assert [templates.render(template, {"pairs": [(1, 2)] * 60_000}) for _ in range(2)] == ["60000"] * 2
