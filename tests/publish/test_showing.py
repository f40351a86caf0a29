"""With `show: verified`, nothing that is published tells of a failure."""

import subprocess
import sys

import pytest
from mkdocs.exceptions import Abort

from support.harness import block
from support.published import MKDOCS, SITE, Published

PAGE = "# Page\n\n" + block("id <USER>", "id=a") + block("true", "id=b")
SECRET = {"message": "private-cause", "output": "private-output", "command": "private-command"}
SETTINGS = {
    "plugin": MKDOCS % ": {show: VALUE}",
    "extension": MKDOCS.replace(", guidecheck%s", "") + "  - guidecheck: {show: VALUE}\n",
    "extension beside the plugin": MKDOCS % "" + "  - guidecheck: {show: VALUE}\n",
    "zensical, with the plugin's option": MKDOCS % ": {show: VALUE}" + "  - guidecheck\n",
}


@pytest.mark.parametrize("settings", SETTINGS)
def test_only_verified_pages_have_marks(tmp_path, settings):
    guide = Published(tmp_path, PAGE, SITE.replace("page.md", '"*.md"'))
    nav = "nav: [index.md, page.md, Checks: [Status: status.md]]\n" if "plugin" in settings.split() else ""
    guide.write("mkdocs.yml", SETTINGS[settings].replace("VALUE", "verified") + nav)
    guide.write("site_docs/index.md", "# Home\n\n<!-- guidecheck-sites -->\n")
    for name in "bcdef":
        guide.write(f"site_docs/{name}.md", PAGE)
    guide.record(b={"status": "unchecked", "reason": "unsure", **SECRET})
    guide.record(of="b", b={"status": "failed", **SECRET})
    guide.record(of="c", b={"status": "known", **SECRET})
    guide.record(9, of="d")
    guide.record(target="rehearsal", of="e")
    if "zensical" in settings:
        subprocess.run([sys.executable, "-m", "zensical", "build"], cwd=tmp_path, capture_output=True, check=True)
    else:
        guide.build()
    assert "Verified in part on Demo" in guide.page().text and "demo ran a" in guide.page().text
    files = [path for path in (tmp_path / "site").rglob("*") if path.is_file() and "assets" not in path.parts]
    assert not [path for path in files if "status" in str(path.relative_to(tmp_path))]
    words = ["private-", "Failing", "Failed", "Known to", "Stale", "Rehearsed", "Never checked", "status/"]
    for path in files:
        hidden = words + ["demo ran", "Verified", "data-state"] * (path.parent.name != "page")
        assert not [word for word in hidden if word.encode() in path.read_bytes()], path
    # `guidecheck nightly` publishes a build only if it has a banner, which may be empty.
    assert '<aside class="gc-banner"' in (tmp_path / "site/b/index.html").read_text()


def test_a_site_on_which_the_page_fails_is_left_out(tmp_path):
    guide = Published(tmp_path, PAGE, plugins=": {show: verified}")
    guide.write("checks/sites/other.yml", SITE.replace("Demo", "Elsewhere").replace("run:", "probe:"))
    guide.write("site_docs/page.md", PAGE + block("module load wave/1", "id=c"))
    probes = [item.name for item in guide.report().checks[1].items]
    guide.record(**{name: {"status": "failed", **SECRET} for name in probes})
    page = guide.build()
    assert probes and "Verified on Demo" in page.text
    assert not [word for word in ("Elsewhere", "gc-other", "private-") if word in str(page)]


@pytest.mark.parametrize("value", ["verifed", "false", "[verified]"])
def test_a_wrong_value_stops_the_build(tmp_path, value, caplog):
    guide = Published(tmp_path, PAGE)
    guide.write("mkdocs.yml", SETTINGS["plugin"].replace("VALUE", value))
    with pytest.raises(Abort):
        guide.build()
    assert "is not a choice. Write all, or verified" in caplog.text
    guide.write("mkdocs.yml", SETTINGS["extension"].replace("VALUE", value))
    with pytest.raises(SystemExit, match=r"guidecheck: show: '.*' is not a choice"):
        guide.build()
