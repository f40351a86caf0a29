"""What must hold of the manual as a whole."""

import re
import runpy
import tomllib
from pathlib import Path

from manual.examples import PAGES, ROOT, TESTED, read
from typer.testing import CliRunner

from guidecheck.cli import app


def test_every_example_is_tested_or_says_why_not():
    # Loaded here, so that this holds whichever tests were chosen.
    for path in Path(__file__).parent.glob("test_*.py"):
        runpy.run_path(str(path))
    tested = {(each.page, each.block.line) for each in TESTED}
    left = [
        f"{PAGES[name].relative_to(ROOT)}:{block.line}"
        for name in PAGES
        for block in read(name).blocks
        if (name, block.line) not in tested and not block.annotation.skip
    ]
    assert not left, 'Give each to a test with @examples, or write <!-- guidecheck: skip="why" --> above it.'


def test_each_page_opens_with_prose_and_an_example():
    # These three have their examples in the text.
    for name in set(PAGES) - {"README.md", "architecture.md", "changelog.md", "glossary.md"}:
        opening = "".join(re.split(r"^## ", PAGES[name].read_text(), flags=re.MULTILINE)[:2])
        assert re.match(r"# [^\n]*\n\n[\w`][\w ].*?\n```", opening, re.DOTALL), name


def test_the_readmes_links_lead_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES["README.md"].read_text()))
    assert linked == set(PAGES) - {"README.md"}


def test_the_files_that_contributors_are_sent_to_exist():
    text = PAGES["architecture.md"].read_text() + PAGES["contributing.md"].read_text()
    paths = set(re.findall(r"`(\w+/[\w/]*(?:\.py|\.sh|/))`", text))
    assert len(paths) > 20
    assert {
        path for path in paths if not (ROOT / path).exists() and not (ROOT / "src/guidecheck" / path).exists()
    } == set()


def test_lint_finds_nothing():
    done = CliRunner().invoke(app, ["lint", str(ROOT / "docs"), str(ROOT / "README.md")])
    assert (done.exit_code, done.output) == (0, f"0 errors and 0 warnings in {len(PAGES)} pages\n")


def test_the_extras_to_install_exist():
    """Installing needs the network, so those lines are not run."""
    named = re.findall(r"pip install \S+\[(.*?)\]", "".join(path.read_text() for path in PAGES.values()))
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert named
    assert set(",".join(named).split(",")) <= set(extras)
