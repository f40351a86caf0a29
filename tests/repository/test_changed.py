"""Which pages `--changed` and `--site-changed` choose."""

import pytest

from guidecheck.errors import GuidecheckError
from guidecheck.pages import find_pages
from guidecheck.repository.changed import changed_pages
from guidecheck.repository.git import Comparison

from support.harness import block
from support.repository import BAD, GOOD, SNIPPETS

A = "site_docs/a.md"
MACROS = SNIPPETS + "plugins: [macros]\n"
DELIMITERS = "plugins: [macros: {j2_block_start_string: '[[%', j2_block_end_string: '%]]'}]"
USES = block("echo {{ x }}")
SECTIONS = "--8<-- [start:one]\n%s\n--8<-- [end:one]\n%s\n"
TAG = {"mkdocs.yml": MACROS, "site_docs/p.txt": "1"}, {"site_docs/p.txt": "2"}
PART = {"parts/p.md": "1"}, {"parts/p.md": "2"}


def case(page, before, after, chosen=("a.md",)):
    return {A: page} | before, after, list(chosen)


CASES = {
    "edited": case("1", {}, {A: "2"}),
    "new, with an odd name": case("1", {}, {"site_docs/é 'b.md": "1"}, ["é 'b.md"]),
    "ignored by git": case("1", {}, {"site_docs/built/b.md": "1"}, ["b.md"]),
    "removed": case("1", {}, {A: None}, []),
    "another file": case("1", {}, {"notes.txt": "1", "report.json": "[]"}, []),
    "a snippet": case('--8<-- "parts/p.md"', *PART),
    "a list of snippets": case("--8<--\nparts/q.md\nparts/p.md\n--8<--\n", *PART),
    "a snippet's snippet": case('--8<-- "q.md"', PART[0] | {"q.md": "--8<-- 'parts/p.md:1:1'"}, PART[1]),
    "a snippet that is removed": case('--8<-- "parts/p.md"', PART[0], {"parts/p.md": None}),
    "a snippet that appears": case('--8<-- "parts/p.md"', {}, PART[1]),
    "a snippet of the same name": case('--8<-- "p.md"', PART[0] | {"p.md": "1"}, PART[1], []),
    "its section": case('--8<-- "p.md:one"', {"p.md": SECTIONS % (1, 1)}, {"p.md": SECTIONS % (2, 1)}),
    "a tag": case('{%-\n  include "p.txt"\n%}', *TAG),
    "a computed name": case(
        '{% set n = "p" %}{% include n ~ ".txt" %}', TAG[0] | {"guidecheck.yml": "macros:"}, TAG[1]
    ),
    "other delimiters": case(
        '[[% include "p.txt" %]]',
        TAG[0] | {"mkdocs.yml": SNIPPETS + DELIMITERS},
        TAG[1],
    ),
    "Liquid": case(
        '{% include p.md x="1" %}',
        {"site_docs/_config.yml": "title: A", "site_docs/_includes/p.md": "1"},
        {"site_docs/_includes/p.md": "2"},
        ["p.md", "a.md"],
    ),
    "reST": case("1", PART[0] | {"site_docs/b.rst": ".. literalinclude:: ../parts/p.md\n"}, PART[1], ["b.rst"]),
    "MyST": case("```{include} ../parts/p.md\n```\n", *PART),
    "its macro": case(USES, {"mkdocs.yml": MACROS + "extra: {x: 1}"}, {"mkdocs.yml": MACROS + "extra: {x: 2}"}),
    "another macro": case(USES, {"mkdocs.yml": MACROS + "extra: {y: 1}"}, {"mkdocs.yml": MACROS + "extra: {y: 2}"}, []),
    "inherited": case(
        USES, {"mkdocs.yml": MACROS + "INHERIT: b.yml", "b.yml": "extra: {x: 1}"}, {"b.yml": "extra: {x: 2}"}
    ),
    "a data file": case(USES, {"guidecheck.yml": "macros: {x: {file: x.json}}", "x.json": "1"}, {"x.json": "2"}),
    "a folder of data": case(
        block("echo {{ site.data.d.x }}"),
        {"site_docs/_config.yml": "data_dir: v", "site_docs/v/d.yml": "x: 1"},
        {"site_docs/v/d.yml": "x: 2"},
    ),
    "its title": case(
        block("echo {{ page.title }}"),
        {"guidecheck.yml": "macros:", "mkdocs.yml": MACROS + "nav:\n  - One: a.md\n"},
        {"mkdocs.yml": MACROS + "nav:\n  - Two: a.md\n"},
    ),
    "a new sidecar": case("1", {}, {"checks/pages/a.yml": "owner: me"}),
    "a sidecar that is removed": case("1", {"checks/pages/a.yml": "owner: me"}, {"checks/pages/a.yml": None}),
    "a copied file": case("<!-- guidecheck: copy=in.dat -->", {"site_docs/in.dat": "1"}, {"site_docs/in.dat": "2"}),
    "a sidecar's copied file": case(
        GOOD,
        {"checks/pages/a.yml": "blocks: [{match: echo, copy: in.dat}]", "checks/pages/in.dat": "1"},
        {"checks/pages/in.dat": "2"},
    ),
    "after, at two removes": case(
        "1",
        PART[0]
        | {"site_docs/b.md": "1", "site_docs/c.md": '--8<-- "parts/p.md"'}
        | {"checks/pages/a.yml": "after: b.md", "checks/pages/b.yml": "after: [c.md]"},
        PART[1],
        ["a.md", "b.md", "c.md"],
    ),
}


def chosen(repo):
    return [page.name for page in changed_pages(Comparison(repo.root, "HEAD"), find_pages(repo.root / "site_docs"))]


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_the_pages_that_a_change_touches(repo, before, after, expected):
    bystander = '[A](a.md) and [P](p.md)\n\n--8<-- "end.md"\n\n' + block("cat <<E\nE")
    repo.commit({"mkdocs.yml": SNIPPETS, "site_docs/z.md": bystander, "end.md": "The end.\n"} | before)
    assert chosen(repo) == []
    repo.files(after)
    status = repo.git("status", "--porcelain")
    assert chosen(repo) == expected
    assert repo.git("status", "--porcelain") == status


def test_a_page_or_an_include_that_is_a_link(repo):
    repo.files({"mkdocs.yml": SNIPPETS, "real.md": "1", A: '--8<-- "link.md"'})
    (repo.root / "link.md").symlink_to("real.md")
    (repo.root / "site_docs/b.md").symlink_to("../real.md")
    repo.commit()
    repo.write("real.md", "2")
    assert chosen(repo) == ["a.md", "b.md"]
    repo.commit({"other.md": "3"})
    (repo.root / "link.md").unlink()
    (repo.root / "link.md").symlink_to("other.md")
    assert chosen(repo) == ["a.md"]


def test_an_include_that_can_no_longer_be_read(repo):
    repo.commit({"mkdocs.yml": SNIPPETS, "p.md": "1", A: '--8<-- "p.md"'})
    (repo.root / "p.md").write_bytes(b"caf\xe9")
    assert chosen(repo) == ["a.md"]


def test_a_new_page_and_its_place_in_the_nav_have_no_other_page_read(repo, monkeypatch):
    config = SNIPPETS + "nav:\n  - a.md\n"
    repo.commit({"mkdocs.yml": config, A: '[B](b.md)\n\n--8<-- "p.md"', "p.md": "1"})
    repo.files({"mkdocs.yml": config + "  - b.md\n", "site_docs/b.md": "1", "report.json": "[]"})
    monkeypatch.setattr("guidecheck.repository.changed.read_page", pytest.fail)
    assert chosen(repo) == ["b.md"]


def test_lint_takes_every_page_once_what_they_are_held_to_changes(repo):
    repo.snapshot("wavelib/3.2")
    repo.commit({A: BAD + block("module load wavelib/3.2"), "guidecheck.yml": "lint: {off: [shebang]}"})
    done = repo.invoke("lint", "site_docs", "--changed=HEAD", "--site=demo")
    assert (done.exit_code, done.stdout) == (0, "0 errors and 0 warnings in 0 pages; 1 unchanged since HEAD\n")
    repo.snapshot("wavelib/5.4")
    assert (repo.places("--changed=HEAD"), len(repo.places("--changed=HEAD", "--site=demo"))) == ([], 2)
    repo.write("guidecheck.yml", "lint: {off: []}")
    assert repo.places("--changed=HEAD") == [f"{A}:2"]


@pytest.mark.parametrize("ref", ["mian", "", "--output=x"])
def test_a_ref_that_is_not_there_is_no_pass(repo, ref):
    repo.write(A, BAD)
    with pytest.raises(GuidecheckError, match="git says"):
        repo.findings(f"--changed={ref}")
    repo.commit()
    with pytest.raises(GuidecheckError, match="has no commit"):
        repo.findings(f"--changed={ref}")


@pytest.mark.cluster
def test_a_run_takes_only_what_changed(repo):
    checks = "- tasks:\n    - {name: t, shell: '%s'}\n"
    repo.site(run=["a.md", "b.md"], probe=["c.md"])
    repo.commit({A: block("false"), "site_docs/b.md": GOOD, "site_docs/c.md": GOOD, "checks/a.yml": checks % "false"})
    repo.files({"site_docs/b.md": GOOD + GOOD, "checks/b.yml": checks % "true"})
    run = repo.pytest("--site-changed=HEAD")
    assert (run.returncode, [each["path"] for each in run.results]) == (0, ["checks/b.yml", *["site_docs/b.md"] * 2])
    repo.write("site_docs/c.md", "Only prose.\n")
    run = repo.pytest("--site-changed=HEAD", A, "site_docs/c.md")
    assert (run.returncode, run.results, "Nothing was seen to work" in run.output) == (0, [], True), run.output
    repo.site(title="Another")
    assert repo.pytest("--site-changed=HEAD").statuses.count("failed") == 2


@pytest.mark.cluster
@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_with_nothing_changed_there_is_no_login(repo, monkeypatch, workers):
    repo.site(connect="ssh://localhost")
    repo.commit({A: GOOD})
    repo.write("built/ssh", f"#!/bin/sh\ntouch {repo.root}/built/used\nexit 255\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.root / "built"), prepend=":")
    run = repo.pytest("--site-changed=HEAD", *workers)
    assert (run.returncode, run.results, (repo.root / "built/used").exists()) == (0, [], False), run.output
    assert "unchanged since HEAD: 1." in run.output
