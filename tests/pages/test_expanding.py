"""Includes and macros, and the configuration that they come from."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.pages import find_pages, parse_page, read_page
from guidecheck.pages.docs_folder import glob_pages
from guidecheck.plan import plan_page
from guidecheck.results import Status
from guidecheck.sites import Site

MKDOCS = {
    "base.yml": "extra: {v: {a: old, b: '3.10'}, list: [x, y]}\nemoji: !!python/name:os.system\n",
    "mkdocs.yml": "INHERIT: base.yml\nnav:\n  - a.md\nplugins: [macros]\nextra: {v: {a: new}, env: !ENV HOME}\n"
    "markdown_extensions:\n  - pymdownx.snippets: {base_path: [parts]}\n",
    "parts/a.sh": "one\n# --8<-- [start:mid]\ntwo\n# --8<-- [end:mid]\nthree\n",
    "parts/loop.md": '--8<-- "loop.md"\n' * 9,
    "parts/block.md": "Text.\n\n```sh\nls\n```\n",
}
SPHINX = {"docs/conf.py": "raise SystemExit\nhighlight_language = 'bash'\n", "a.sh": "one\n two\n three\nfour\n"}


@pytest.fixture
def read(tmp_path):
    def read(files, text, name="docs/page.md"):
        for each, content in {**files, name: text}.items():
            (path := tmp_path / "project" / each).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        return read_page(path)

    return read


def fence(text):
    return f"```bash\n{text}\n```\n"


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('--8<-- "a.sh"', "one\ntwo\nthree"),
        ("--8<-- 'a.sh:mid'", "two"),
        ('--8<-- "a.sh:1:1,5"', "one\nthree"),
        ("--8<--\na.sh::1\n; off.sh\na.sh:mid\n--8<--", "one\ntwo"),
        (';--8<-- "a.sh"', '--8<-- "a.sh"'),
        ("ml {{ v.a }}/{{config.extra.v['b']}} {{ list[1] }}", "ml new/3.10 y"),
        ("{% raw %}\necho {{ v.a }} ${#x}\n{% endraw %}", "echo {{ v.a }} ${#x}"),
        ("{% set n = 'z' %}\n{# why #}\necho {{ n }}", "echo z"),
    ],
)
def test_mkdocs(read, written, text):
    (block,) = read(MKDOCS, fence(written)).blocks
    assert (block.text, block.unresolved) == (text + "\n", ())


@pytest.mark.parametrize(
    "written",
    [
        *(f'--8<-- "{name}"' for name in ("no.sh", "a.sh:none", "a.sh:99", "loop.md", "https://example.org/a")),
        *("{{ nope }}", "{{ v.a | upper }}", "{{ v.__class__ }}", "{{ env }}", "{{ v }}", "{% if x %}"),
    ],
)
def test_what_cannot_be_expanded_stays_as_written(read, written):
    (block,) = read(MKDOCS, fence(written)).blocks
    assert block.unresolved == (written,)
    assert set(block.text.splitlines()) == {written}


def test_braces_are_text_where_no_plugin_expands_them(read):
    (block,) = read({"mkdocs.yml": "extra: {v: 1}\n"}, fence("echo {{ v }}")).blocks
    assert (block.text, block.unresolved) == ("echo {{ v }}\n", ())


def test_lines_stay_true(read):
    own, included = read(MKDOCS, fence('a\n--8<-- "a.sh"\n{{ v.a }}\nz') + '!!! tip\n    --8<-- "block.md"\n').blocks
    assert [own.line_at(n) for n in range(6)] == [2, 3, 3, 3, 4, 5]
    assert [n for n in range(6) if own.is_verbatim(n)] == [0, 5]
    assert (included.line, included.text, included.source) == (8, "ls\n", "parts/block.md:3")


@pytest.mark.parametrize("name", ["../../outside", "link", "{tmp}/outside", "../.git/config"])
def test_includes_stay_inside_the_project(read, tmp_path, name):
    (tmp_path / "outside").write_text("private\n")
    read({**MKDOCS, ".git/config": "private\n"}, "")
    (tmp_path / "project/parts/link").symlink_to(tmp_path / "outside")
    written = f'--8<-- "{name.format(tmp=tmp_path)}"'
    assert read({}, fence(written)).blocks[0].text == written + "\n"


def test_jekyll(read):
    files = {"_config.yml": "queue: gpu\n", "_data/apps/py.yml": "v: '3'\n", "_includes/ml": "ml {{ include.m }}\nls\n"}
    text = "---\nn: 2\n---\n{% comment %}\n```\nno\n```\n{% endcomment %}\n{% highlight bash linenos %}\n"
    text += 'srun -p {{site.queue}} -n {{ page.n }} py{{ site.data.apps.py.v }}\n{% include ml m="a" %}\n'
    (block,) = read(files, text + "{% endhighlight %}\n", "a/page.markdown").blocks
    assert (block.line, block.label, block.text) == (9, "bash", "srun -p gpu -n 2 py3\nml a\nls\n")
    assert block.lines == (10, 11, 11)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ([], SPHINX["a.sh"]),
        ([":lines: 1,3-"], "one\n three\nfour\n"),
        ([":start-after: one", ":end-before: four", ":dedent:"], "two\nthree\n"),
        ([":start-at: two", ":end-at: two", ":prepend: zero"], "zero\n two\n"),
        ([":start-after: never"], ".. literalinclude:: ../a.sh\n"),
    ],
)
def test_literalinclude(read, options, text):
    (block,) = read(SPHINX, "\n   ".join([".. literalinclude:: ../a.sh", *options]), "docs/page.rst").blocks
    assert (block.text, block.label, block.line_at(text.count("\n") - 1), block.is_verbatim(0)) == (
        text,
        "bash",
        1,
        False,
    )
    assert bool(block.unresolved) == ("never" in str(options))


def test_sphinx_include(read):
    files = {**SPHINX, "docs/part.txt": "Type::\n\n   ls\n"}
    (block,) = read(files, "Text.\n\n.. include:: /part.txt\n", "docs/a/page.rst").blocks
    assert (block.line, block.text, block.source) == (3, "ls\n", "docs/part.txt:1")


PIECES = ["\n", "\n", " ", "    ", "```", "{{", "}}", "{%", "%}", "{% raw %}", "{% endraw %}", "site.a", "if ", "set "]
PIECES += ["{% highlight sh %}", "{% endhighlight %}", "include ", "--8<--", '"', "=", ":", "\0", "<pre>", "</pre>"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(text=st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_template_gives_a_page(tmp_path_factory, text):
    page = parse_page(text, tmp_path_factory.getbasetemp() / "page.md")
    assert all(1 <= block.line <= text.count("\n") + 1 for block in page.blocks)


def steps(page, **keys):
    return plan_page(page, Site(connect="local://", **keys)).steps


def test_an_unresolved_step_is_unchecked_unless_replace_fills_it(read):
    page = read(MKDOCS, fence("echo {{ x }}") + "{% if y %}\n" + fence("ls") + "{% endif %}\n" + fence("pwd"))
    macro, branch, plain = steps(page, replace={"x": "1"})
    assert (macro.refusal.status, branch.refusal.status, plain.refusal) == (Status.UNCHECKED, Status.UNCHECKED, None)
    assert "{{ x }}" in macro.refusal.message
    filled = steps(page, replace={"{{ x }}": "1"})[0]
    assert (filled.refusal, filled.commands[0].text) == (None, "echo 1")


def test_included_commands_have_the_line_of_the_include(read):
    (step,) = steps(read(MKDOCS, fence('--8<-- "a.sh"\nls')))
    assert [command.line for command in step.commands] == [2, 2, 2, 3]


def test_nolint_is_no_part_of_a_digest(read):
    plain, marked = (steps(read({}, above + fence("ls")))[0] for above in ("", "<!-- guidecheck: nolint=a -->\n"))
    assert plain.digest == marked.digest


def test_indented_code_is_a_step_only_on_request(read):
    page = read({}, "Type:\n\n    ls\n")
    for languages, action in (([], "none"), ([""], "run")):
        (row,) = plan_page(page, Site(connect="local://", languages=languages)).rows
        assert (row.line, row.action) == (3, action)


def test_which_files_are_pages(read, tmp_path):
    pages = ["a.RST", "b.markdown", "build/c.md", "docs/page.md"]
    others = [".x/a.md", "node_modules/a.md", "_build/a.rst", "env/pyvenv.cfg", "env/a.md", "a.txt"]
    read(dict.fromkeys(pages + others, ""), "")
    root = tmp_path / "project"
    assert find_pages(root) == [root / name for name in pages]
    assert glob_pages(root, "a.*") == {root / "a.RST"}
