"""Where a fault of an included file is reported, and the formats of GitHub and GitLab."""

import json

import pytest

from support.harness import block
from support.repository import BAD, GOOD, SNIPPETS

MACROS = {"mkdocs.yml": SNIPPETS + "plugins: [macros: {include_dir: parts}]\n"}
SCRIPT = "#!/bin/bash\n#SBATCH --time=1h\nhostname\n"
WAYS = {
    "a snippet": ("md", '--8<-- "parts/p"\n', {"parts/p": BAD}),
    "a snippet's snippet": ("md", '--8<-- "q"\n', {"q": '\n\n\n--8<-- "parts/p"\n', "parts/p": BAD}),
    "inside a fence": ("md", block('--8<-- "parts/p"'), {"parts/p": SCRIPT}),
    "one line of it": ("md", block('#!/bin/bash\n--8<-- "parts/p:2:2"\nhostname'), {"parts/p": SCRIPT}),
    "twice": ("md", '--8<-- "parts/p"\n' * 2, {"parts/p": BAD}),
    "a tag": ("md", '{% include "p" %}\n', MACROS | {"parts/p": BAD}),
    "Jinja": ("md", '{% include "p" %}\n', MACROS | {"parts/p": BAD, "guidecheck.yml": "macros:"}),
    "reST": ("rst", ".. literalinclude:: ../parts/p\n   :language: bash\n", {"parts/p": SCRIPT}),
}


@pytest.mark.parametrize(("ending", "text", "files"), WAYS.values(), ids=WAYS)
def test_a_fault_of_an_include_is_one_finding_at_its_own_line(repo, ending, text, files):
    pages = {f"site_docs/a.{ending}": text, f"site_docs/b.{ending}": "Some\n\nprose.\n\n" + text}
    repo.commit({"mkdocs.yml": SNIPPETS} | pages | files)
    [row] = repo.findings()
    assert (row["path"], row["line"], row["pages"]) == ("parts/p", 2, list(pages))
    assert row["message"].endswith("(Shown on 2 pages.)")


def test_first_and_like_lines_are_told_apart_and_an_included_page_counts_once(repo):
    repo.files(MACROS | {"parts/p": "srun --time=1h true\n" * 2, "site_docs/b.md": BAD})
    repo.write("site_docs/a.md", block('{% include "p" %}') + '--8<-- "site_docs/b.md"\n')
    assert repo.places() == ["parts/p:1", "parts/p:2", "site_docs/b.md:2"]


def test_a_snapshots_finding_is_placed_in_the_include_too(repo):
    repo.snapshot("wavelib/5.4")
    repo.files({"mkdocs.yml": SNIPPETS, "p": block("true\nmodule load wavelib/3.2\n" + "srun -p shrot true\n" * 2)})
    repo.files({f"site_docs/{name}.md": '--8<-- "p"\n' for name in "ab"})
    assert repo.places("--site=demo") == ["p:3", "p:4", "p:5"]


@pytest.mark.cluster
def test_a_worker_can_report_an_included_line(repo):
    repo.files({"mkdocs.yml": SNIPPETS, "p": GOOD + block("true", "skip=why") + block("false") + GOOD})
    repo.page('--8<-- "p"\n')
    run = repo.pytest("-n1")
    assert (run.statuses, run.results[2]["line"]) == (["passed", "unchecked", "failed", "blocked"], 3), run.output


def report(repo, form):
    done = repo.invoke("lint", ".", f"--format={form}")
    return done.exit_code, json.loads(done.stdout)


def test_sarif_and_code_quality(repo, monkeypatch):
    repo.commit({"site_docs/a b.md": BAD + BAD + block("srun --uenv=a true")})
    monkeypatch.chdir("site_docs")
    (status, sarif), (_, rows) = report(repo, "sarif"), report(repo, "gitlab")
    [run] = sarif["runs"]
    assert (status, sarif["version"], run["tool"]["driver"]["name"]) == (1, "2.1.0", "guidecheck")
    assert [each["level"] for each in run["results"]] == ["error", "error", "warning"]
    assert {each["ruleId"] for each in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    place = {"artifactLocation": {"uri": "site_docs/a%20b.md"}, "region": {"startLine": 2}}
    assert run["results"][0]["locations"] == [{"physicalLocation": place}]
    assert [row["severity"] for row in rows] == ["major", "major", "minor"]
    assert rows[0]["location"] == {"path": "site_docs/a b.md", "lines": {"begin": 2}}
    assert (rows[0]["check_name"], rows[0]["description"]) == ("option-value", run["results"][0]["message"]["text"])

    fingerprints = [row["fingerprint"] for row in rows]
    assert len(set(fingerprints)) == 3
    repo.write("site_docs/a b.md", GOOD + BAD + BAD)
    assert [row["fingerprint"] for row in report(repo, "gitlab")[1]] == fingerprints[:2]
    repo.write("site_docs/a b.md", GOOD)
    assert (report(repo, "gitlab"), report(repo, "sarif")[1]["runs"][0]["results"]) == ((0, []), [])
