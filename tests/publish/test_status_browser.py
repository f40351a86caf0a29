"""The status page and the report in Chromium. One project, with every kind of failure, serves both."""

import shutil
from datetime import UTC, datetime, timedelta
from html import escape
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from playwright.sync_api import expect
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.publish.guide import CheckedGuide
from guidecheck.results.history import History

from support.browser import PHONE, VIEWS, opened, served, violations
from support.harness import block
from support.published import MKDOCS, Published
from support.records import result, snapshot, sweep, write_record

pytestmark = pytest.mark.heavy

SITE = """\
title: Demo
connect: ssh://demo.example.org
run: ["*.md", "!probed*.md", "!unlisted.md", "!index.md"]
probe: ["probed*.md"]
infer: true
tabs: "*"
"""
PALETTE = """palette: [
  {media: "(prefers-color-scheme: light)", scheme: default}, {media: "(prefers-color-scheme: dark)", scheme: slate}]"""
FILLER = "Words.\n\n" * 40
#: In each, the last item fails.
FAILING = {
    "plain": block("echo one") + FILLER + block("module load wave/5.1"),
    "inline": FILLER + "Type `module load wave/5.1`.\n",
    "hidden": block("echo one") + FILLER + '<!-- guidecheck: hidden="module load wave/5.1" -->\n',
    "tabs": FILLER + "".join(f'=== "{tab}"\n\n    ```bash\n    echo {len(tab)}\n    ```\n\n' for tab in ("A", "B & é")),
    "probed (50% #1)": FILLER + block("module load wave/5.1"),
}
PASSING = (
    block("#!/bin/bash\n#SBATCH --time=1\nhostname", title="job.sh") + block("sbatch job.sh") + block("1", label="c")
)
LONG = "/scratch/" + "a_very_long_folder_name" * 5
OVERFLOWING = """(all) => all.filter(
  (each) => each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1).length"""


def write_night(guide, days_ago):
    """Everything passed until the night before last."""
    checked, results, is_broken = CheckedGuide(guide.root), [], days_ago < 2
    for path, name in checked.paths.items():
        for item in (items := checked.report(path).checks[0].items):
            fields = {"path": name, "digest": item.digest, "kind": getattr(item, "kind", "probe")}
            if is_broken and item is items[-1] and path.stem in FAILING:
                fields |= {"status": "failed", "message": f"No `{LONG}` in {path.stem}.", "output": LONG}
            target = "rehearsal" if path.stem == "rehearsed" else "live"
            results.append(result(item.name, target=target, line=item.block.first_line, **fields))
    checks = {"path": "checks/nodes.yml", "kind": "task"}
    results += [result("disk", reason="login-alone", **checks), sweep(8, name="mounts")]
    results.append(sweep(10_000, {17: "failed", 4242: "error", 9000: "unchecked"} if is_broken else {}))
    history = History(guide.root / ".guidecheck/results")
    record = write_record(history.folder, datetime.now(UTC) - timedelta(days=days_ago), results, whole=True)
    guide.write(history.snapshot_file("demo", record.name), snapshot("wave/5.4" if is_broken else "wave/5.1"))


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    guide = Published(tmp_path_factory.mktemp("guide"), f"# Page\n\n{PASSING}", SITE)
    guide.write("site_docs/index.md", "# Home\n\n<!-- guidecheck-sites -->\n")
    for name, text in {**FAILING, "rehearsed": block("echo one"), "unlisted": block("echo one")}.items():
        guide.write(f"site_docs/{name}.md", f"# Title\n\n{text}\n{FILLER}")
    guide.write("checks/nodes.yml", "")
    for days_ago in (2, 1, 0):
        write_night(guide, days_ago)
    settings = (MKDOCS % "").replace("font: false", f"font: false, {PALETTE}")
    guide.write("mkdocs.yml", f"{settings}use_directory_urls: false\nsite_dir: flat\n")
    build(load_config(str(guide.root / "mkdocs.yml"), strict=True))
    guide.write("mkdocs.yml", settings)
    guide.build()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(guide.root)
        assert CliRunner().invoke(app, ["report", "report"], catch_exceptions=False).exit_code == 0
        guide.terminal = CliRunner().invoke(app, ["status"], catch_exceptions=False).stdout
    with served(guide.root) as guide.address:
        guide.places = {
            "folders": f"{guide.address}site/status/",
            "files": f"{guide.address}flat/status.html",
            "report": (guide.root / "report/index.html").as_uri(),
        }
        yield guide


@pytest.fixture(scope="module")
def status(browser, guide):
    """The status page, for tests that only read it."""
    with opened(browser, guide.places["folders"]) as page:
        yield page


@pytest.mark.parametrize(("place", "followed"), [("folders", ""), ("files", "probed"), ("report", ("tabs", "checks"))])
def test_each_link_leads_to_the_failing_step(browser, guide, place, followed):
    with opened(browser, guide.places[place]) as page:
        links = dict(page.eval_on_selector_all(".gc-where a", "all => all.map(a => [a.text.split(':')[0], a.href])"))
        rows = page.eval_on_selector_all("tr:has(.gc-tone-bad) > th a", "all => all.map(a => a.href)")
        assert set(links) == {"checks/nodes.yml", *(f"{name}.md" for name in FAILING)}
        assert len(rows) >= len(FAILING) and set(rows) <= set(links.values())
        for name, address in links.items():
            url = urlsplit(address)
            file = Path(unquote(url.path)) if url.scheme == "file" else guide.root / unquote(url.path[1:])
            assert (
                f'id="{escape(unquote(url.fragment))}"' in (file / "index.html" if file.is_dir() else file).read_text()
            )
            if not name.startswith(followed):
                continue
            page.goto(address)
            expect(page.locator(":target")).to_be_in_viewport()
            words = "memory" if name == "checks/nodes.yml" else f"in {name.removesuffix('.md')}."
            expect(page.locator(":target")).to_contain_text(words, use_inner_text=True)


def test_a_failure_says_since_when_and_what_changed(status):
    since, passed = (f"{datetime.now(UTC) - timedelta(days=each):%Y-%m-%d}" for each in (1, 2))
    card = status.locator(".gc-card", has_text="in plain.")
    expect(card).to_contain_text(f"Since {since}. It last passed on {passed}.")
    expect(card.locator("li")).to_have_text(["module wave/5.1: gone", "module wave/5.4: new"])
    expect(card.locator("code")).to_have_text(LONG)


def test_the_banner_the_tables_the_badge_and_the_terminal_agree(browser, guide, status):
    rows = status.locator("table:has([data-head=State]) tbody tr")
    assert rows.count() == 7
    with opened(browser, guide.places["report"]) as other:
        assert other.locator("table:has([data-head=State]) tbody tr").all_text_contents() == rows.all_text_contents()
        for name in ("page.md", "inline.md", "rehearsed.md"):
            row = rows.filter(has=status.get_by_role("link", name=name, exact=True))
            word, count = row.locator("b").inner_text(), row.locator("[data-head=Count]").inner_text()
            other.goto(row.locator("a").evaluate("a => a.href"))
            expect(other.locator(".gc-standing strong").first).to_contain_text(word)
            expect(other.locator(".gc-standing")).to_contain_text(count)
            assert [line for line in guide.terminal.splitlines() if f"{name}: {word}" in line and count in line]
    tally = [" ".join(each.split()) for each in status.locator("[data-head=Pages] .gc-tone").all_text_contents()]
    assert tally == ["✗Failing: 5", "✓Verified: 1", "◐Rehearsed only: 1"]
    assert f"Pages: {'; '.join(each[1:] for each in tally)}\n" in guide.terminal
    expect(status.locator("[data-head=Checks] .gc-tone-bad")).to_have_text("✗Failed: 1")
    assert ">6 failing<" in (guide.root / "site/status/demo.svg").read_text()


def test_the_key_lists_the_words_of_the_page_and_no_others(status):
    used = set(status.locator(":is(table, summary, .gc-card) .gc-tone b").all_text_contents())
    used |= {each.get_attribute("title").partition("UTC: ")[2] for each in status.locator(".gc-strip span").all()}
    assert sorted(status.locator(".gc-key dt b").all_text_contents()) == sorted(used)


def test_the_share_followed_the_login_node_and_the_figures_show(status):
    expect(status.locator(".gc-followed")).to_contain_text("Followed on the cluster: 4 of 10 commands and 1 of 1 job")
    expect(status.get_by_role("row", name="disk")).to_contain_text("Passed on the login node alone")
    expect(status.get_by_role("img", name="lowest 50 on n17")).to_be_visible()
    expect(status.get_by_role("img", name="triad on n17: 50")).to_be_visible()


def test_the_grid_works_by_keyboard_and_says_all_in_words(browser, guide):
    with opened(browser, guide.places["folders"]) as page:
        small, large = page.locator(".gc-sweep").all()
        small.locator("summary").press("Enter")
        assert 'n7 : Passed"' in small.get_by_role("list", name="Nodes of mounts").aria_snapshot().replace("7:", "7 :")
        expect(large.get_by_role("listitem")).to_have_count(100)
        large.locator("summary").focus()
        for name in ("n[0-99] 1 failed", "n[4200-4299] 1 could not be checked"):
            page.keyboard.press("Tab")
            expect(page.get_by_role("link", name=name)).to_be_focused()
        expect(page.locator(":focus")).to_have_css("outline-style", "solid")
        page.keyboard.press("Enter")
        expect(page.locator(":target")).to_have_text("n4242")
        expect(page.locator(":target")).to_be_in_viewport()


def test_search_finds_the_status_page(browser, guide):
    with opened(browser, f"{guide.address}site/") as page:
        page.get_by_role("textbox", name="Search").press_sequentially("status")
        expect(page.locator('.md-search-result__link[href*="/status/"]').first).to_be_visible(timeout=20_000)


@pytest.mark.parametrize("view", VIEWS)
def test_every_page_meets_wcag_and_nothing_overflows(browser, guide, view):
    (details,) = guide.root.glob("report/pages/plain-*.html")
    places = {guide.places["folders"]: "article", details.as_uri(): "html"}
    # The report's index has the status page's markup, and the home page's table its style.
    places |= {"dark": {guide.places["report"]: "html"}, "phone": {f"{guide.address}site/": ".gc-table"}}.get(view, {})
    with opened(browser, "about:blank", **VIEWS[view]) as page:
        for address, within in places.items():
            page.goto(address)
            assert violations(page, within) == [], address
            assert page.eval_on_selector_all("html, table, .gc-card, .gc-grid, figure", OVERFLOWING) == 0, address


@pytest.mark.cluster
def test_a_sphinx_projects_report_opens_from_disk(browser, local_guide, tmp_path_factory):
    code = ".. code-block:: bash\n\n   {}\n\n".format
    local_guide.write("docs/conf.py", "")
    local_guide.write("docs/waves.rst", "Waves\n=====\n\n" + code("echo one") + code("ls '/no/<b>such'"))
    local_guide.site(run=["*.rst"])
    assert local_guide.pytest().statuses == ["passed", "failed"]
    assert local_guide.cli("report", "out").returncode == 0
    moved = shutil.move(local_guide.root / "out", tmp_path_factory.mktemp("else where") / "report")
    with opened(browser, (moved / "index.html").as_uri(), viewport=PHONE, java_script_enabled=False) as page:
        page.get_by_role("link", name="waves.rst:10").click()
        card = page.locator(":target")
        expect(card.locator("dd").first).to_have_text("ls '/no/<b>such'")
        expect(card.locator("mark")).to_contain_text("10     ls '/no/<b>such'")
        expect(card.locator("pre samp")).to_contain_text("No such file or directory")
        page.get_by_role("link", name="Status of the whole guide").click()
        expect(page.locator("h1")).to_have_text("Status")
