"""What a reader meets on failing, passing, stale and unchecked pages, in Chromium."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from support.browser import DESKTOP, PHONE, opened, served, violations
from support.sample_guide import WHY, sample_guide

pytestmark = pytest.mark.heavy
THEMES = {
    "mkdocs": "theme: {name: mkdocs, highlightjs: false}\n",
    "rtd": "theme: {name: readthedocs, highlightjs: false}\n",
}
# Nothing, such as a header, lies over the element, and all of it is in the window.
IS_IN_VIEW = """(element) => {
  const { top, bottom, left } = element.getBoundingClientRect();
  const shows = (y) => element.contains(document.elementFromPoint(left + 20, y));
  return top >= 0 && bottom <= innerHeight && shows(top + 2) && shows(bottom - 2);
}"""


@contextmanager
def site(factory, **options):
    root = factory.mktemp("guide")
    with served(root / "site") as address:
        sample_guide(root, address, **options)
        yield address


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with site(tmp_path_factory) as address:
        yield address


@pytest.fixture(scope="module")
def shared_page(browser):
    with opened(browser, "about:blank") as page:
        yield page


@pytest.fixture
def page(shared_page):
    """One window serves all these tests, since opening one takes as long as most of them."""
    yield shared_page
    shared_page.evaluate("location.host && localStorage.clear()")
    shared_page.set_viewport_size(DESKTOP)


def assert_in_view(page, *selectors):
    page.wait_for_function("document.activeElement.matches('.gc-result')")
    page.wait_for_timeout(200)  # The theme may scroll too.
    for selector in selectors:
        assert page.locator(selector).evaluate(IS_IN_VIEW), selector


COMMAND, CURE = "[data-block]:has(#gc-demo-load) > pre", "#gc-demo-load .gc-cure"


def notes(page):
    read = """(all) => all.map((label) => {
      const { content } = getComputedStyle(label.querySelector("a") ?? label, "::after");
      return label.textContent + content.replace(/none|"/g, "");
    })"""
    return page.locator("label[for^=__tabbed]").evaluate_all(read)


def test_command_cause_and_cure_stand_together_uncut_and_the_link_shows_them(page, address):
    page.goto(f"{address}failing/")
    plain = [WHY.command, WHY.cause.replace("`", ""), WHY.cure.replace("`", "")]
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.locator(".gc-standing dd").all_inner_texts() == plain
        assert page.locator("#gc-demo-load dd").all_inner_texts()[:3] == plain
        is_cut = "(all) => all.some((e) => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1)"
        assert not page.locator(".gc-why, .gc-why dd").evaluate_all(is_cut)
        page.evaluate("document.querySelector('article').isSame = true")
        page.get_by_role("link", name="Go to the step").click()
        assert_in_view(page, COMMAND, CURE)
        assert page.evaluate("document.querySelector('article').isSame")
    assert "`" not in page.locator("article").text_content()
    page.goto(f"{address}long/#gc-demo-load%5BSecond%20way%5D")
    assert_in_view(page, ".gc-result .gc-command", ".gc-result .gc-cure")


def test_a_failure_opens_its_tabs_and_fold_and_labels_say_what_was_not_run(page, address):
    page.goto(f"{address}tabs/")
    expect(page.locator(COMMAND)).to_be_visible()
    expect(page.locator("#gc-demo-new")).to_be_visible()
    assert notes(page) == ["Old (not run)", "New", "Old (not run)", "New (failed)", "Pip (not run)", "Conda (failed)"]

    page.get_by_text("Old", exact=True).first.click()
    expect(page.locator(COMMAND)).to_be_hidden()  # The tabs are still linked.
    expect(page.get_by_text("This tab was not run").first).to_be_visible()
    page.reload()
    expect(page.locator(COMMAND)).to_be_hidden()
    page.get_by_role("link", name="Go to the step").click()
    assert_in_view(page, COMMAND, CURE)

    page.goto(f"{address}inline/")
    assert notes(page) == ["Old (not run)", "New"]
    page.get_by_label("Your user name").fill("ada")
    expect(page.locator("article > p code")).to_have_text("id ada")


def test_a_link_from_another_page_leads_to_the_step_with_and_without_a_new_document(page, address):
    page.goto(address, wait_until="networkidle")
    page.evaluate("__md_set('__tabs', ['Old']); window.same = true")
    page.get_by_role("link", name="Onward").click()
    assert_in_view(page, COMMAND, CURE)
    assert page.evaluate("window.same")
    page.get_by_text("Old", exact=True).first.click()
    page.goto(f"{address}tabs/?anew#gc-demo-load")
    assert_in_view(page, COMMAND, CURE)


@pytest.mark.parametrize("name", ["failing", "page", "stale", "never"])
def test_a_page_meets_wcag_aa_in_light_dark_and_at_a_phones_width(page, address, name):
    page.goto(f"{address}{name}/")
    page.locator(".gc-mark").evaluate_all("(all) => all.forEach((each) => (each.open = true))")
    for scheme, size in (("default", DESKTOP), ("slate", DESKTOP), ("default", PHONE)):
        page.set_viewport_size(size)
        page.evaluate("(scheme) => (document.body.dataset.mdColorScheme = scheme)", scheme)
        assert not violations(page, "article")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_focus_shows_on_each_of_our_controls(page, address):
    seen = set()
    for name in ("failing", "files"):
        page.goto(f"{address}{name}/")
        page.keyboard.press("Tab")
        seen |= set(
            page.locator(":is(.gc-banner, .gc-marks) :is(a, input, button, summary, [tabindex])").evaluate_all(
                """(all) => all.map((each) => {
                  each.closest("details")?.setAttribute("open", "");
                  each.focus();
                  const { outlineStyle, outlineWidth } = getComputedStyle(each);
                  return `${each.localName} ${outlineStyle} ${outlineWidth}`;
                })"""
            )
        )
    assert seen == {f"{tag} solid 2px" for tag in ("a", "input", "button", "summary", "pre")}


def test_a_second_tab_follows_a_changed_name(page, address):
    other = page.context.new_page()
    for each in (page, other):
        each.goto(f"{address}page/")
    for name, shown in (("ada", "id ada"), ("", "id <USER>")):
        other.get_by_label("Your user name").fill(name)
        expect(page.locator("pre code").first).to_have_text(shown)
        expect(page.get_by_label("Your user name")).to_have_value(name)
    other.close()


def test_a_here_documents_file_is_downloaded_and_an_unfilled_placeholder_is_named(page, address):
    def download(name):
        with page.expect_download() as started:
            page.get_by_role("button", name=f"Download {name}").click()
        assert started.value.suggested_filename == name
        return started.value.path().read_bytes()

    page.goto(f"{address}files/")
    assert page.locator(".gc-button").all_inner_texts() == ["Download job.sh", "Download go.sh"]
    download("job.sh")
    expect(page.get_by_role("alert")).to_contain_text("job.sh still has <PROJECT_NAME> in it. Fill in “Your project”")
    assert not violations(page, ".gc-marks")
    page.get_by_label("Your project").fill("p42")
    assert download("job.sh") == b"#!/bin/bash\n\techo $HOME p42\n"
    expect(page.get_by_role("alert")).to_have_count(0)
    download("go.sh")
    expect(page.get_by_role("alert")).to_have_text(
        "go.sh still has <YOUR_FOLDER> in it. Edit the file before you use it."
    )


def test_what_a_reader_is_not_shown_is_not_in_a_pages_text(page, address):
    for name in ("status/", "page/"):
        source = BeautifulSoup(page.goto(address + name).text(), "html.parser").article
        assert not source.select("template, [hidden]")
        for text in (source.text, page.locator("article").text_content()):
            assert not [words for words in ("no longer work", "Out of date", "querySelector") if words in text]
    text = page.locator("article").text_content()
    assert "Verified" in text and "Stale" not in text and "gc-" not in text


def assert_search_finds_only_the_status_page(page, address):
    entries = page.request.get(f"{address}search/search_index.json").json()["docs"]
    status = json.dumps([each for each in entries if each["location"].startswith("status/")])
    pages = json.dumps([each for each in entries if each["location"].partition("#")[0] not in ("status/", "")])
    assert "Failing" in status and "module load" in pages
    assert not [word for word in ("Failing", "Verified", "Passed", "demo ran", "retired", "checked") if word in pages]
    assert not [word for word in ("gc-", "querySelector", "Out of date") if word in json.dumps(entries)]


def test_materials_search_finds_the_status_page_and_no_mark(page, address):
    assert_search_finds_only_the_status_page(page, address)


@pytest.mark.parametrize("theme", THEMES)
def test_mkdocs_own_themes_and_search(page, tmp_path_factory, theme):
    with site(tmp_path_factory, theme=THEMES[theme]) as address:
        page.goto(f"{address}failing/")
        assert_search_finds_only_the_status_page(page, address)
        page.get_by_role("link", name="Go to the step").click()
        assert_in_view(page, COMMAND, CURE)
        assert not violations(page, ".gc-banner, .gc-marks")
        page.goto(f"{address}tabs/#gc-demo-load")
        assert_in_view(page, COMMAND)
        assert page.locator("input:checked + label").all_inner_texts()[1:] == ["New", "Conda"]
        page.goto("about:blank")


def test_with_show_verified_a_page_that_goes_stale_loses_its_marks_and_keeps_its_tools(browser, tmp_path_factory):
    with site(tmp_path_factory, show="verified") as address, opened(browser, "about:blank") as page:
        page.clock.install(time=datetime.now(UTC) + timedelta(days=6))
        page.goto(f"{address}page/")
        expect(page.locator(".gc-standing")).to_contain_text("Verified")
        page.clock.fast_forward(2 * 86_400_000)  # The page stays open.
        for name in ("page", "inline"):
            if name != "page":
                page.goto(f"{address}{name}/")
            expect(page.locator(".gc-standing, .gc-result, .gc-group, [data-gc-note]")).to_have_count(0)
        page.get_by_label("Your user name").fill("ada")
        expect(page.locator("article > p code")).to_have_text("id ada")
