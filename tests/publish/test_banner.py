"""What a built page says of itself."""

import pytest
from mkdocs.exceptions import Abort

from support.published import SITE, Published

PAGE = """\
# Page

<!-- guidecheck: id=load expect="a-note-for-the-checker" -->
```bash
module load python
```

```text
Loaded.
```

<!-- guidecheck: id=train gpu=train.py -->
```bash
sbatch job.sh
```
"""


@pytest.fixture
def guide(tmp_path):
    return Published(tmp_path, PAGE)


def lines(page):
    return [line.get_text() for line in page.select(".gc-standing")]


def test_with_no_records_a_page_was_never_checked_and_no_annotation_is_published(guide):
    assert lines(guide.build()) == ["–Never checked on Demo. 0 of 3 code blocks checked."]
    for name in ("page/index.html", "search/search_index.json"):
        text = (guide.root / "site" / name).read_text()
        assert "sbatch" in text
        assert "a-note-for-the-checker" not in text


def test_a_live_pass_is_verified_and_names_its_gpu(guide):
    details = {"devices": ["NVIDIA A100"] * 2, "driver": "550.54", "torch": "2.13.0"}
    long = {"output": "first\n" + "x" * 50_000 + "\n\x1b[31mlast\x1b[0m", "seconds": 75, "adaptations": ("<a> is b",)}
    date = guide.record(**{"train::gpu": {"details": details}, "load": long})
    page = guide.build()
    assert lines(page) == [f"✓Verified on Demo, {date}. 2 of 3 code blocks checked; 1 is not a step."]
    assert "2 × NVIDIA A100 · driver 550.54 · torch 2.13.0" in page.select_one("#gc-demo-train--gpu summary").text
    load = page.select_one("#gc-demo-load")
    assert (load.summary.text, load.li.text) == ("✓Passed · 1m15s · 1 adaptation", "<a> is b")
    assert load.samp.text.startswith("first\n") and load.samp.text.endswith("\nlast") and len(load.samp.text) < 9000


def test_a_failure_has_its_first_date_and_its_cause_beside_the_step(guide):
    broken = {"load": {"status": "failed", "message": "No module python"}}
    broken |= {name: {"status": "blocked"} for name in ("train", "train::gpu")}
    guide.record(5)
    since, last = guide.record(3, **broken), guide.record(1, **broken)
    page = guide.build()
    assert lines(page)[0].startswith(f"✗Failing on Demo since {since}. Last tried on {last}. 1 of 3")
    block = page.select_one(page.select_one(".gc-standing a")["href"]).find_parent(class_="highlight")
    assert block.code.text.strip() == "module load python"
    assert block.select_one(".gc-result > .gc-why .gc-cause").text == "No module python"


@pytest.mark.parametrize(
    ("record", "edit", "words"),
    [
        ({"target": "rehearsal"}, "python", "Rehearsed only"),
        ({"days_ago": 8}, "python", "Stale"),
        ({}, "ruby", "Changed since checked"),
    ],
)
def test_nothing_else_is_verified(guide, record, edit, words):
    guide.record(**record)
    guide.write("site_docs/page.md", PAGE.replace("python", edit))
    page = guide.build()
    assert words in lines(page)[0]
    assert "verified" not in page.select_one(".gc-banner").text.lower()
    assert bool(page.select(".gc-mark")) == (edit == "python")


def test_each_site_has_a_line_and_records_may_lie_elsewhere(guide, monkeypatch):
    guide.write("checks/sites/other.yml", SITE.replace("Demo", "Other <1>").replace("run:", "probe:"))
    date = guide.record(folder="elsewhere")
    monkeypatch.setenv("GUIDECHECK_RESULTS", str(guide.root / "elsewhere"))
    run, probed = lines(guide.build())
    assert run.startswith("✓Verified on Demo")
    assert f"Probed only on Other <1>, {date}. Only its modules and job requests were tried." in probed


def test_a_broken_site_file_stops_the_build_with_its_line(guide, caplog):
    guide.write("checks/sites/demo.yml", SITE + "limts: {}\n")
    with pytest.raises(Abort):
        guide.build()
    assert "demo.yml:6: unknown key 'limts'" in caplog.text


def test_a_broken_page_says_so_and_fails_only_a_strict_build(guide, caplog):
    guide.record()
    guide.write("site_docs/page.md", PAGE.replace("id=load", "idd=load"))
    assert "Cannot be checked" in lines(guide.build(strict=False))[0]
    assert "page.md:3: unknown annotation key 'idd'" in caplog.text
    with pytest.raises(Abort):
        guide.build()


def test_a_centres_own_status_page_stays(guide):
    guide.write("site_docs/status.md", "# Outages\n\n<!-- guidecheck-sites -->\n")
    guide.build()
    own = (guide.root / "site/status/index.html").read_text()
    assert "Outages" in own and '<a href="../guide-status/">status page</a>' in own
    assert "Never checked" in (guide.root / "site/guide-status/index.html").read_text()


def test_a_fence_with_a_title_is_code_with_the_plugin_alone_and_the_extension_names_the_cure(tmp_path, caplog):
    guide = Published(tmp_path, '# Page\n\n```bash title="job.sh"\n#!/bin/bash\nhostname\n```\n\n' + PAGE)
    guide.record()
    guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\nplugins: [guidecheck]\n")
    page = guide.build()
    assert page.select_one("[data-block] code").text == "#!/bin/bash\nhostname\n"
    assert "a-note-for-the-checker" not in str(page)
    guide.write("mkdocs.yml", "site_name: Demo\ndocs_dir: site_docs\nmarkdown_extensions: [guidecheck]\n")
    guide.build(strict=False)
    assert "page.md:3: a fence with a title" in caplog.text and "list pymdownx.superfences" in caplog.text


def test_a_pass_at_a_smaller_size_is_published_as_in_part(guide):
    guide.record(train={"reason": "shrunk"})
    page = guide.build()
    assert "Verified in part" in lines(page)[0]
    assert "Not every job was run at its full size" in lines(page)[0]
    assert "Passed at a smaller size" in str(page)


def test_an_old_records_message_has_its_cure_in_the_banner_and_later_failures_are_linked(guide):
    old = {"status": "failed", "message": "`module load python` failed.\nTry `module spider python`."}
    guide.record(load=old, train={"status": "failed", "message": "No queue."})
    line = guide.build().select_one(".gc-standing")
    assert [code.text for code in line.select("dd code")] == ["module load python", "module spider python"]
    assert [(each.text, each["href"]) for each in line.select("li a")] == [("No queue.", "#gc-demo-train")]


def test_a_failure_whose_block_another_plugin_has_changed_stands_in_the_banner(guide):
    guide.write("hook.py", "def on_page_content(html, **_):\n    return html.replace('python', 'ruby')\n")
    guide.write("mkdocs.yml", (guide.root / "mkdocs.yml").read_text() + "hooks: [hook.py]\n")
    guide.record(load={"status": "failed", "message": "No module"})
    banner = guide.build().select_one(".gc-banner")
    assert "No module" in banner.select_one(banner.a["href"]).text


def test_the_banner_stands_below_a_title_that_follows_an_anchor(guide):
    guide.write("site_docs/page.md", '<a id="ref-page"></a>\n\n' + PAGE)
    assert guide.build().select_one("h1 ~ .gc-banner")
