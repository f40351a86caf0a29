"""The baseline's file, and what lint makes of it."""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.errors import InputError
from guidecheck.results.baseline import Entry, read_baseline, write_baseline

from support.harness import block
from support.repository import BAD, GOOD, SNIPPETS

SAMPLE = Path(__file__).with_name("baseline-format-1.json").read_text()
LOAD = block("module load wavelib/3.2")


def test_the_stored_sample_still_holds_and_is_written_alike(repo):
    path = repo.write("checks/baseline.json", SAMPLE)
    repo.snapshot("wavelib/5.4")
    repo.page(BAD, BAD, LOAD)
    assert (repo.findings("--site=demo"), len(repo.findings("--site=demo", "--all"))) == ([], 3)
    assert repo.invoke("baseline", "--site=demo").exit_code == 0
    assert path.read_text() == SAMPLE


@pytest.mark.cluster
def test_the_stored_sample_still_holds_for_a_run(repo):
    repo.write("checks/baseline.json", SAMPLE)
    repo.page(block("ls /no/such/folder"))
    run = repo.pytest()
    assert (run.returncode, run.statuses) == (0, ["known"]), run.output


def test_an_entry_holds_by_page_rule_and_text_and_counts_its_repeats(repo):
    repo.page(BAD, BAD)
    assert "2 known faults: 2 added" in repo.invoke("baseline").stdout
    repo.page(GOOD, "Some prose.\n\n", BAD, block("srun   --time=1h hostname"))
    done = repo.invoke("lint", "site_docs")
    assert (done.exit_code, "2 known findings" in done.stdout) == (0, True)
    repo.page(BAD, BAD, BAD)
    assert repo.places() == ["site_docs/page.md:12"]
    repo.page(BAD, block("srun --time=2h hostname"))
    repo.page(BAD, name="other.md")
    assert repo.places() == ["site_docs/other.md:4", "site_docs/page.md:8"]


def test_a_known_warning_does_not_excuse_an_error(repo):
    repo.page(block("srun --time=1h hostname", "exit=1"))
    repo.invoke("baseline")
    assert repo.findings() == []
    repo.page(BAD)
    assert repo.invoke("lint", "site_docs").exit_code == 1


def test_a_known_line_does_not_excuse_another_value_of_its_macro(repo):
    config = "docs_dir: site_docs\nplugins: [macros]\nextra: {time: %s}\n"
    repo.write("mkdocs.yml", config % "1h")
    repo.page(block("srun --time={{ time }} hostname"))
    repo.invoke("baseline")
    repo.write("mkdocs.yml", config % "2h")
    assert repo.places() == ["site_docs/page.md:4"]


def test_what_is_mended_is_reported_and_pruning_adds_nothing(repo):
    repo.page(BAD, BAD)
    gone = repo.page(BAD, name="gone.md")
    repo.invoke("baseline")
    gone.unlink()
    repo.page(BAD, block("ls –l"))
    done = repo.invoke("lint", "site_docs", "--format=json")
    assert len(json.loads(done.stdout)) == 1
    assert all(f"mended: site_docs/{name}.md: srun --time=1h" in done.stderr for name in ("page", "gone"))
    assert "0 added, 2 dropped" in repo.invoke("baseline", "--prune").stdout
    assert [(row["page"], row["count"]) for row in repo.entries] == [("site_docs/page.md", 1)]
    assert [row["rule"] for row in repo.findings()] == ["typography"]


def test_what_was_not_looked_at_is_neither_mended_nor_dropped(repo):
    repo.snapshot("wavelib/5.4")
    repo.site(lint={"off": ["option-value"]})
    repo.page(BAD, LOAD)
    repo.page(GOOD, name="other.md")
    repo.invoke("baseline", "--site=demo")
    before = repo.entries
    assert [row["site"] for row in before] == ["", "demo"]
    for args in (["site_docs/other.md"], ["site_docs"], ["site_docs", "--site=demo"]):
        done = repo.invoke("lint", *args)
        assert (done.exit_code, "mended" in done.output) == (0, False)
    for args in (["site_docs/other.md", "--prune"], []):
        repo.invoke("baseline", *args)
        assert repo.entries == before


def test_a_fault_of_an_include_is_known_on_a_new_page_too(repo):
    repo.files({"mkdocs.yml": SNIPPETS, "parts/a.md": BAD, "site_docs/a.md": '--8<-- "parts/a.md"\n'})
    repo.invoke("baseline")
    repo.page('--8<-- "parts/a.md"\n')
    assert ([row["page"] for row in repo.entries], repo.findings()) == (["parts/a.md"], [])
    repo.write("parts/a.md", GOOD)
    assert "1 dropped" in repo.invoke("baseline", "--prune").stdout


def test_it_needs_no_site_file_and_holds_from_any_folder(repo, monkeypatch):
    (repo.root / "checks/sites/demo.yml").unlink()
    (repo.root / "checks/sites").rmdir()
    repo.page(BAD)
    repo.commit()
    monkeypatch.chdir("site_docs")
    repo.invoke("baseline")
    assert repo.invoke("lint", "page.md").exit_code == 0
    monkeypatch.chdir(repo.root.parent)
    assert repo.invoke("lint", str(repo.root / "site_docs")).exit_code == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{\n<<<<<<< HEAD\n", "baseline.json:2: bad JSON"),
        ("[]", "is not a baseline"),
        ('{"format": 2}', "is in format 2. Upgrade"),
        (SAMPLE.replace('"count": 2', '"count": 0'), "entry 1 needs"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(repo, text, said):
    path = repo.write("checks/baseline.json", text)
    repo.page(GOOD)
    for args in (["lint", "site_docs"], ["baseline"]):
        with pytest.raises(InputError, match=said):
            repo.invoke(*args)
    assert path.read_text() == text


ENTRIES = st.builds(Entry, st.text(), st.text(), st.text(), st.sampled_from(["error", "failed"]), st.text())
JSON = st.recursive(st.none() | st.integers(-1, 2) | st.text(max_size=3), lambda inner: st.lists(inner, max_size=2))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(ENTRIES, st.integers(1, 9), max_size=3), st.sampled_from([*Entry._fields, "count"]), JSON)
def test_any_entries_are_read_back_and_any_damage_is_a_message(tmp_path_factory, entries, key, value):
    root = tmp_path_factory.mktemp("baseline")
    write_baseline(root, Counter(entries))
    assert read_baseline(root) == entries
    data = json.loads(SAMPLE)
    data["entries"][0][key] = value
    (root / "checks/baseline.json").write_text(json.dumps(data))
    try:
        assert len(read_baseline(root)) == 3
    except InputError as error:
        assert "entry 1" in error.cause


def test_a_snapshot_that_has_gone_neither_opens_the_gate_nor_mends_anything(repo):
    repo.page(LOAD)
    done = repo.invoke("lint", "site_docs", "--site=demo")
    assert (done.exit_code, "has no snapshot" in done.stderr) == (0, True)
    path = repo.write("checks/baseline.json", SAMPLE)
    for arguments in (("lint", "site_docs"), ("baseline", "--prune")):
        with pytest.raises(InputError, match="has no snapshot of demo"):
            repo.invoke(*arguments, "--site=demo")
    assert path.read_text() == SAMPLE


def test_a_snippet_whose_file_has_gone_is_reported(repo):
    repo.write("mkdocs.yml", SNIPPETS)
    repo.page(block('--8<-- "gone.sh"'))
    assert repo.places() == ["site_docs/page.md:4"]


def test_the_entries_of_a_renamed_page_are_carried_over(repo):
    page = repo.page(BAD)
    repo.invoke("baseline")
    page.rename(page.with_name("new.md"))
    assert "1 known fault: 1 added, 1 dropped" in repo.invoke("baseline", "site_docs/new.md").stdout
