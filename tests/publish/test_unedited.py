"""What the published guide says of inferred steps, and of tabs."""

import pytest

from support.published import SITE, Published

TABS = '# Page\n\n=== "A"\n\n    ```bash\n    echo a\n    ```\n\n=== "B"\n\n    {}\n'
FENCE = "```bash\n    echo b\n    ```"


def banner(guide, **changes):
    guide.record(**changes)
    return guide.build().select_one(".gc-banner")


def test_a_page_with_only_inline_commands_has_a_banner_with_their_marks(tmp_path):
    guide = Published(tmp_path, "# Page\n\nType `echo <b>`, then run `mkdir w`.\n", SITE + "infer: [inline]\n")
    found = banner(guide)
    assert "Verified on Demo" in found.text and "2 of 2 commands in the text checked" in found.text
    assert [code.text for code in found.select(".gc-word code")] == ["echo <b>", "mkdir w"]


@pytest.mark.parametrize("body", [FENCE, "Run `mkdir w`."])
def test_a_tab_that_was_not_run_is_never_verified(tmp_path, body):
    guide = Published(tmp_path, TABS.format(body), SITE + "infer: true\n")
    text = banner(guide).text
    assert "Verified in part on Demo" in text and "Not every tab was run" in text
    assert ("This tab was not run" in guide.page().text) == (body == FENCE)

    guide.write("checks/sites/demo.yml", SITE + 'infer: true\ntabs: "*"\n')
    assert "Verified on Demo" in banner(guide).text


def test_a_tab_that_another_site_runs_is_that_sites(tmp_path):
    guide = Published(tmp_path, TABS.format(FENCE), SITE + "tabs: A\n")
    guide.write("checks/sites/other.yml", SITE.replace("Demo", "Other") + "tabs: B\n")
    assert "in part" not in banner(guide).text


def test_a_sidecar_that_changes_a_step_voids_its_result(tmp_path):
    guide = Published(tmp_path, "# Page\n\n```bash\necho a\n```\n")
    assert "Verified on Demo" in banner(guide).text
    guide.write("checks/pages/page.yml", "blocks: [{match: echo, expect: b}]\n")
    assert "Changed since checked" in guide.build().select_one(".gc-banner").text
