from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.pages import Tab, parse_page, read_page

PATH = Path("page.md")
FENCE = "```bash\nls\n```\n"
seeded = settings(derandomize=True, deadline=None, max_examples=300)


def blocks(text):
    page = parse_page(text, PATH)
    assert page.faults == ()
    return page.blocks


def nest(text, before, indent, after=""):
    return before + "".join(indent + line for line in text.splitlines(keepends=True)) + after


CONTAINERS = [
    ("- item\n\n", "  "),
    ("1. item\n", "    "),
    ("* item\n\n", "\t"),
    ("Quote:\n\n", "> "),
    ('!!! note "Title"\n', "    "),
    ("??? tip\n\n\n\n", "    "),
    ("???+ tip\n\n", "\t"),
    ('=== "A"\n\n', "    "),
    ("Term\n:   Meaning\n", "    "),
    ("/// note\n", "", "///\n"),
    ("<div markdown>\n", "", "</div>\n"),
    ("<details>\n<summary>More</summary>\n", "  ", "</details>\n"),
]


@seeded
@given(st.lists(st.sampled_from(CONTAINERS), max_size=4), st.sampled_from(["```", "~~~", "````"]))
def test_a_block_is_the_same_in_any_nest_of_containers(containers, marker):
    code = "if x; then\n    ls\n\n\n# - > no\nfi\n"
    text = f"<!-- guidecheck: id=it -->\n\n{marker}bash\n{code}{marker}\n"
    for before, indent, *after in containers:
        text = nest(text, before, indent.expandtabs(4) if len(containers) > 1 else indent, *after)
    inner, outer = blocks(text + "\n" + FENCE)
    assert (inner.text, inner.label, inner.annotation.id) == (code, "bash", "it")
    assert text.split("\n")[inner.line - 1].endswith(f"{marker}bash")
    assert inner.first_line == inner.line + 1
    assert len(inner.tabs) == sum(before.startswith("===") for before, *_ in containers)
    assert (outer.tabs, outer.annotation.id) == ((), None)


PIECES = ["\n", "\n", "\n", " ", "    ", "\t", "> ", "- ", "1. ", "```", "~~~", "bash", "<!--", "-->", "`", "# ", "---"]
PIECES += ['=== "A"', "!!! note", "/// tab | B", "///", "<!-- guidecheck: ", "id=a", '"', "guidecheck:", "<pre>", "{"]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_a_page_with_true_lines(text):
    page, lines = parse_page(text, PATH), text.split("\n")
    for block in page.blocks:
        assert block.line == block.first_line or any(x in lines[block.line - 1] for x in ("```", "~~~", "<pre>"))
        for offset, line in enumerate(block.text.splitlines()):
            assert line.strip() in lines[block.line_at(offset) - 1] or not block.is_verbatim(offset)
        assert block.text == "" or block.text.endswith("\n")
    assert all(1 <= fault.line <= len(lines) for fault in page.faults)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("!!! note\n\t```make\n\tall:\n\t\tcc\n\t```", ["all:\n\tcc\n"]),
        ("- ```bash\n  ls\n  ```\n", ["ls\n"]),
        ("```\n```\n", [""]),
        (f"````markdown\n{FENCE}````\n", [FENCE]),
        (f"~~~\n{FENCE}~~~\n", [FENCE]),
        ("```text\n    ```\n```\n", ["    ```\n"]),
        (f"<!--\n\n{FENCE}\n-->\n", []),
        (f"<!-- a --> <!-- b\n{FENCE}-->\n", []),
        (f"Old: <!--\n{FENCE}-->\n", []),
        (f"Type `<!--`\n{FENCE}-->\n", ["ls\n"]),
        (f"```ls``` lists\n\n{FENCE}", ["ls\n"]),
        (f"---\n{FENCE}---\n", ["ls\n"]),
    ],
)
def test_what_is_a_fence(text, found):
    assert [block.text for block in blocks(text)] == found


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("x\n```bash\nls\n", 2, "never closed"),
        (f"```bash\nls\n\nThen:\n\n{FENCE}", 1, "never closed"),
        ("> ```bash\n> ls\n\nx\n", 1, "never closed"),
        ("- x\n  ```bash\nls\n  ```\n", 2, "cut short by line 3"),
        (f"x\n\n<!-- old\n{FENCE}", 3, "comment is never closed"),
        ("> " * 5000 + "x", None, "too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_structure(text, line, cause):
    (fault,) = parse_page(text, PATH).faults
    assert fault.line == line
    assert cause in fault.cause


@pytest.mark.parametrize(
    ("info", "label", "title"),
    [
        ("", "", None),
        (" BASH", "bash", None),
        ("{ .bash .copy }", "bash", None),
        ('{ title="a .b" .sh }', "sh", "a .b"),
        ('bash { title="x" }', "bash", "x"),
        ("c++ linenums=\"1\" title='a.cc'", "c++", "a.cc"),
        ("bash{1,3}", "bash", None),
        ("{bash}", "bash", None),
        ('title="job.sh"', "", "job.sh"),
    ],
)
def test_label_and_title(info, label, title):
    (block,) = blocks(f"```{info}\n```\n")
    assert (block.label, block.title) == (label, title)


@pytest.mark.parametrize(
    ("heading", "slug"),
    [
        ("", "step"),
        ("# 日本語", "step"),
        ("## Set up Python 3.11 ##", "set-up-python-311"),
        ("#Café & crème", "cafe-creme"),
        ("## Long {: #short .wide }", "short"),
        ("## :material-run: Use [`<my_env>`](a.md) _now_", "use-my_env-now"),
        ("Underlined\n---", "underlined"),
        ("# Real\n\n    # indented code\n\n<pre>\n#SBATCH -N 1\n</pre>", "real"),
    ],
)
def test_heading(heading, slug):
    assert blocks(f"{heading}\n\n{FENCE}")[0].heading == slug


def tab(opening, body=FENCE):
    return nest(body, opening + "\n\n", "    ", "\n")


def test_sets_of_tabs():
    text = tab('=== "A"', tab('=== "X"') + tab('===+ "Y"')) + tab('=== "B"', "None.\n") + tab('===! "C"')
    a = Tab("A", ("A", "B"), 0)
    assert [block.tabs for block in blocks(text + "Prose.\n\n" + tab('=== "D"'))] == [
        (a, Tab("X", ("X", "Y"), 0)),
        (a, Tab("Y", ("X", "Y"), 1)),
        (Tab("C", ("C",), 0),),
        (Tab("D", ("D",), 0),),
    ]


def test_tabs_made_of_slashes():
    text = f"//// tab | A\n/// note\n{FENCE}///\n////\n\n/// tab | B\n{FENCE}///\n"
    text += f"/// tab | C\n    new: true\n{FENCE}///\n"
    assert [block.tabs for block in blocks(text + FENCE)] == [
        (Tab("A", ("A", "B"), 0),),
        (Tab("B", ("A", "B"), 1),),
        (Tab("C", ("C",), 0),),
        (),
    ]


def test_a_page_saved_on_windows(tmp_path):
    text, path = f"---\nguidecheck: {{owner: me}}\n---\n# É\n<!-- guidecheck: always -->\n{FENCE}", tmp_path / "p.md"
    path.write_text(text, encoding="utf-16", newline="\r\n")
    assert read_page(path) == parse_page(text, path)
    assert read_page(path).blocks[0].line == 6


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Type:\n\n    ls\n\n      pwd\n\nDone.\n", [(3, "", "ls\n\n  pwd\n")]),
        ("# Top\n\tls\n", [(2, "", "ls\n")]),
        ("1. Type:\n\n        ls\n", [(3, "", "ls\n")]),
        ("!!! note\n    Type:\n\n        ls\n", [(4, "", "ls\n")]),
        ("Type:\n\n    :::bash\n    ls\n", [(3, "bash", "ls\n")]),
        ("One\n    paragraph.\n", []),
        ("- Item\n\n    More.\n", []),
        ("- Item\nthat goes on\n\n    More.\n", []),
        ("Term\n:   Meaning\n\n    More.\n", []),
        ("[^1]: Note\n\n    More.\n", []),
        ("<div>\n\n    <img>\n</div>\n", []),
        ("<pre>\n$ <b>ls</b> <dir> &amp;&amp; pwd\n</pre>\n", [(1, "", "$ ls <dir> && pwd\n")]),
        ('<PRE><code class="language-sh">ls<br>pwd</code></PRE>\n', [(1, "sh", "ls\npwd\n")]),
        ("````{note}\n```{code-block} bash\n:linenos:\n\nls\n```\n````\n", [(2, "bash", "ls\n")]),
        ("```{eval-rst}\n.. code:: sh\n\n   ls\n```\n", [(2, "sh", "ls\n")]),
        ("```{toctree}\nindex\n```\n", []),
    ],
)
def test_other_forms_of_code(text, found):
    assert [(block.line, block.label, block.text) for block in blocks(text)] == found


def test_a_decoded_line_is_not_verbatim():
    (block,) = blocks("<pre>\nls\na &gt; b\n</pre>\n")
    assert [(block.line_at(n), block.is_verbatim(n)) for n in (0, 1)] == [(2, True), (3, False)]


def test_myst_tabs_and_captions():
    item = ":::{{tab-item}} {}\n```{{code-block}} bash\n---\ncaption: 'job.sh'\n---\nls\n```\n:::\n"
    found = blocks(f"::::{{tab-set}}\n{item.format('A')}\n{item.format('B')}::::\n")
    assert [(block.title, block.first_line, block.tabs) for block in found] == [
        ("job.sh", 7, (Tab("A", ("A", "B"), 0),)),
        ("job.sh", 16, (Tab("B", ("A", "B"), 1),)),
    ]


@pytest.mark.parametrize("opening", ["```sh", "~~~", "````"])
def test_an_unclosed_fence_loses_no_other_block(opening):
    page = parse_page(f"{FENCE}{opening}\npwd\n\n{FENCE}{FENCE}", PATH)
    assert [block.line for block in page.blocks] == [1, 4, 7, 10]
    assert [fault.line for fault in page.faults] == [4]
