"""The manual builds as a site, with no broken link."""

import shlex
import shutil
import subprocess

from bs4 import BeautifulSoup
from manual.examples import PAGES, ROOT, examples

from support.harness import BIN

BUILD = examples("contributing.md", command="mkdocs build")


def build(command, folder, *more):
    program, *arguments = shlex.split(command.text)
    assert program == ".venv/bin/mkdocs"
    return subprocess.run([BIN / "mkdocs", *arguments, *more], cwd=folder, text=True, capture_output=True)


@BUILD
def test_the_manual_builds_strictly(tmp_path, command):
    done = build(command, ROOT, "--site-dir", tmp_path)
    assert done.returncode == 0, done.stderr
    built = list(tmp_path.rglob("index.html"))
    assert len(built) == len(PAGES) - 1
    # MkDocs and GitHub read a pipe in a table's code differently. Write it as <code>a \| b</code>.
    assert [path.parent.name for path in built if "\\|" in path.read_text()] == []
    home = BeautifulSoup((tmp_path / "index.html").read_text(), "html.parser").article
    linked = {link["href"].strip("/") for link in home.select("a")}
    assert {path.parent.name for path in built if path.parent != tmp_path} <= linked


@BUILD
def test_a_broken_anchor_fails_the_build(tmp_path, command):
    shutil.copy(ROOT / "mkdocs-manual.yml", tmp_path)
    (tmp_path / "docs").mkdir()
    for name in set(PAGES) - {"README.md"}:
        (tmp_path / "docs" / name).write_text("[A link](index.md#nowhere)\n" * (name == "tutorial.md"))
    done = build(command, tmp_path)
    assert done.returncode == 1
    assert "does not contain an anchor '#nowhere'" in done.stderr
    assert "Aborted with 1 warnings in strict mode" in done.stdout + done.stderr
