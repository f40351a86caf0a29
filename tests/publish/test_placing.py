"""Marks land on their own blocks, under MkDocs and Zensical."""

import subprocess
import sys

import pytest

from guidecheck.pages import Block
from guidecheck.publish.placing import place_blocks

from support.published import SITE, Published

PAGE = """\
# Page

    echo indented, and no step

1. In a list:

    <!-- guidecheck: id=listed -->
    ```bash linenums="1"
    echo same
    ```

2. The list goes on.

!!! note
    <!-- guidecheck: id=noted -->
    ```bash
    echo same
    ```

=== "Other"

    ```bash
    echo same
    ```

=== "Demo"

    <!-- guidecheck: id=tabbed -->
    ```bash
    echo same
    ```

--8<-- "part.txt"

<!-- guidecheck: hidden="true" id=unseen -->

<!-- guidecheck: id=macro -->
```bash
module load {{ python }}
```

````text
<!-- guidecheck: id=an-example -->
````
"""


@pytest.mark.parametrize("builder", ["mkdocs", "zensical"])
def test_in_lists_admonitions_tabs_snippets_and_macros(tmp_path, builder):
    guide = Published(tmp_path, PAGE, SITE + "tabs: [Demo]\n", plugins=", macros")
    guide.write("part.txt", "<!-- guidecheck: id=included -->\n```bash\necho included\n```\n")
    guide.write("mkdocs.yml", (tmp_path / "mkdocs.yml").read_text() + "  - guidecheck\n")
    guide.record()
    command = [sys.executable, "-m", builder, "build", "--strict"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    page = guide.page()
    found = [
        (block.code.text.strip(), [output.text for output in block.select(".gc-output")])
        for block in page.select("[data-block]")
    ]
    assert found == [
        ("echo indented, and no step", []),
        ("echo same", ["demo ran listed"]),
        ("echo same", ["demo ran noted"]),
        ("echo same", []),
        ("echo same", ["demo ran tabbed"]),
        ("echo included", ["demo ran included"]),
        ("module load python/3.11", ["demo ran macro"]),
        ("<!-- guidecheck: id=an-example -->", []),
    ]
    [banner] = page.select(".gc-banner")
    assert "Verified in part on Demo" in banner.text and "demo ran unseen" in banner.text
    assert len(page.select_one("#gc-demo-listed").find_parent("ol").find_all("li")) == 2
    assert "<!-- guidecheck" not in str(page)
    [index] = (tmp_path / "site").rglob("search*.json")
    assert not [word for word in ("demo ran", "id=listed", "gc-banner") if word in index.read_text()]


def test_each_turn_of_a_loop_has_its_own_mark_until_its_value_changes(tmp_path):
    text = "# Page\n\n{% for v in versions %}\n```bash\necho {{ v | upper }}\n```\n{% endfor %}\n"
    guide = Published(tmp_path, text, plugins=", macros")

    def give(*versions):
        guide.write("main.py", f"def define_env(env):\n    env.variables['versions'] = {versions}\n")
        guide.write("guidecheck.yml", f"macros: {{versions: {list(versions)}}}\n")

    give("a", "b")
    guide.record()
    page = guide.build()
    first, second = page.select("[data-block]")
    assert (first.code.text.strip(), second.code.text.strip()) == ("echo A", "echo B")
    assert "demo ran page-2" in second.text and "demo ran page-2" not in first.text
    assert "Verified on Demo" in page.select_one(".gc-banner").text

    give("a", "c")
    assert "Verified on Demo" not in guide.build().select_one(".gc-banner").text


def test_a_block_that_is_shown_with_other_text_gets_no_mark():
    blocks = [Block(line, line, text) for line, text in enumerate(["a\n", "b\n", "c < d\n"])]
    html = "<pre>new</pre><pre>a</pre><pre>not b</pre>\n<pre><code>c &lt; <b>d</b></code></pre>"
    found = [(block.text, html[place.start : place.end]) for block, place in place_blocks(html, blocks)]
    assert found == [("a\n", "<pre>a</pre>"), ("c < d\n", "<pre><code>c &lt; <b>d</b></code></pre>")]
