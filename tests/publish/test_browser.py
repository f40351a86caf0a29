"""The guide in Chromium, served on loopback."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from guidecheck.results import JobResult

from support.browser import opened, served, violations
from support.published import Published

pytestmark = pytest.mark.heavy

PAGE = """\
# Page

Replace `<USER>` with your name. Your folder is `/home/<USER>`.

<!-- guidecheck: id=look -->
```console
[me@login01 ~]$ ls /scratch/<PROJECT_NAME>/<USER>
data
$ echo one \\
> two
one two
```

<!-- guidecheck: id=write -->
```make title="work/Makefile"
all:
\ttrain --account=<PROJECT_NAME> epochs=100
```

<!-- guidecheck: id=plain -->
```bash
id <USER>
```
"""
MARKUP = "</samp></pre><script>window.ran = true</script><img src=x onerror='window.ran = true'> <USER>"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    guide = Published(tmp_path_factory.mktemp("guide"), PAGE)
    guide.record(look={"output": MARKUP, "adaptations": (MARKUP,), "jobs": (JobResult("7", "COMPLETED", log=MARKUP),)})
    guide.build()
    with served(guide.root / "site") as address:
        yield f"{address}page/"


@pytest.fixture
def page(browser, address):
    with opened(browser, address) as page:
        yield page


def test_axe_finds_faint_text(page):
    assert not violations(page, ".gc-standing")
    page.add_style_tag(content=".gc-standing { color: #ccc }")
    assert "color-contrast" in violations(page, ".gc-standing")[0]


def test_placeholders_fill_in_as_text_and_are_remembered(page):
    assert page.locator(".gc-fields input").count() == 2
    assert "test-account-77" not in page.content()
    page.get_by_label("Your user name").fill("<b>$&ada")
    expect(page.locator("pre code").first).to_contain_text("ls /scratch/<PROJECT_NAME>/<b>$&ada")
    page.get_by_label("Your project").fill("p42")
    page.reload()
    expect(page.locator("pre code").first).to_contain_text("ls /scratch/p42/<b>$&ada")
    expect(page.locator("p > code")).to_have_text(["<USER>", "/home/<b>$&ada"])
    page.get_by_label("Your user name").fill("")
    expect(page.locator("pre code").last).to_have_text("id <USER>")


def test_copies_and_downloads_are_filled_in_and_ready_to_use(page):
    page.get_by_label("Your user name").fill("ada")
    page.get_by_label("Your project").fill("p42")
    assert not page.get_by_role("button", name="Copy", exact=True).count()  # The theme has its own.
    for number, copied in ((0, "ls /scratch/p42/ada\necho one \\\ntwo"), (2, "id ada")):
        page.get_by_title("Copy to clipboard").nth(number).click()
        assert page.evaluate("navigator.clipboard.readText()") == copied
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "Makefile"
    assert download.value.path().read_text() == "all:\n\ttrain --account=p42 epochs=100\n"


def test_output_unfolds_and_stays_text(page):
    page.get_by_label("Your user name").fill("ada")
    output = page.locator("#gc-demo-look .gc-output")
    expect(output.first).to_be_hidden()
    page.locator("#gc-demo-look summary").click()
    expect(output.first).to_be_visible()
    assert output.all_inner_texts() == [MARKUP, MARKUP]
    assert page.evaluate("window.ran") is None


def test_a_guide_that_is_not_rebuilt_goes_stale(page, address):
    for days, word in ((6, "Verified"), (8, "Stale")):
        page.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=days))
        page.goto(address.replace("page/", "status/"))
        expect(page.get_by_text("Out of date.")).to_be_visible(visible=word == "Stale")
        page.goto(address)
        expect(page.locator(".gc-standing strong")).to_contain_text([word])
    assert "Verified" not in page.locator("article").inner_text()
