"""The guides that ship with the project."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from guidecheck.pages import read_page
from guidecheck.sites import Project

ROOT = Path(__file__).parents[1]
PROJECT = Project.find(ROOT)


def test_the_guide_builds_strictly(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    no_records = {**os.environ, "GUIDECHECK_RESULTS": str(tmp_path / "none")}
    done = subprocess.run(command, cwd=ROOT, env=no_records, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    html = (tmp_path / "turing/pytorch/index.html").read_text()
    assert '<span class="filename">job.sh</span>' in html
    assert "```" not in html
    assert "Never checked" in html
    assert html.count(" data-block>") + html.count(" data-block ") == html.count("<pre>")
    assert "<!-- guidecheck" not in html
    assert "Never checked" in (tmp_path / "index.html").read_text()
    assert 'href="../turing/pytorch/"' in (tmp_path / "status/index.html").read_text()
    assert (tmp_path / "status/turing.svg").is_file()


@pytest.mark.parametrize("name", PROJECT.select(["all"]))
def test_a_shipped_site_is_a_rehearsal_with_sound_unofficial_pages(name):
    # Not through PROJECT.site alone: checks/local.yml may point a site at the real cluster.
    assert "\nconnect: rehearsal\n" in (ROOT / f"checks/sites/{name}.yml").read_text()
    followed, _ = PROJECT.pages(PROJECT.site(name))
    assert followed
    for path in followed:
        page = read_page(path)
        assert page.faults == ()
        assert any(block.annotation.gpu for block in page.blocks) == (path.name in ("pytorch.md", "two-nodes.md"))
        assert "Unofficial" in path.read_text()
