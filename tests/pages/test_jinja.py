"""With `macros:` in guidecheck.yml, a page's Jinja gives what the docs' build gives, or else stays unresolved."""

import html
import json
import re
import subprocess
import sys
import time

import jinja2
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.pages import parse_page, read_page
from guidecheck.pages.macros import jinja_sandbox
from guidecheck.pages.macros.jinja_expander import expand_jinja
from guidecheck.pages.macros.unknown import UNKNOWN
from guidecheck.pages.markup.includes import Includer
from guidecheck.pages.source import numbered
from guidecheck.pages.typed_yaml import typed_yaml

APPS = {"gcc": {"versions": ["12.3", "13.2"], "gpu": False}, "cuda": {"versions": ["12.4"], "gpu": True}}
VALUES = {"apps": APPS, "queue": "short", "cores": 4}
PROJECT = {
    ".git/HEAD": "",
    "mkdocs.yml": "site_name: Demo\nplugins: [macros]\n",
    "guidecheck.yml": "macros:\n  apps: {file: apps.json}\n  queue: short\n  cores: 4\n",
    "apps.json": json.dumps(APPS),
}


@pytest.fixture
def read(tmp_path):
    def read(text, files=None, name="docs/page.md"):
        for each, content in {**PROJECT, **(files or {}), name: text}.items():
            (path := tmp_path / "project" / each).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        return read_page(path)

    return read


def fence(text):
    return f"```bash\n{text}\n```\n"


@pytest.mark.parametrize(
    "written",
    [
        "ml gcc/{{ apps.gcc.versions | last }} -n {{ cores * 2 }} {{ queue ~ '-' ~ cores }} {{ '%02d' % cores }}",
        "{% for name, app in apps | dictsort if app.versions %}\n{{ loop.index }} {{ name | upper }}\n{% endfor %}",
        "a {% for v in [] %}{{ v }}{% else %}none{% endfor %} {{ apps.values() | selectattr('gpu') | list | length }}",
        "{% if apps.gcc.gpu %}a{% elif cores is even %}b{% else %}{{ unknown }}{% endif %}",
        "{% set a, b = apps.gcc.versions %}{% set c %}x{{ a }}{% endset %}{% with d = b %}{{ c }} {{ d }}{% endwith %}",
        "{% set n = 1 %}{% for i in range(3) %}{% set n = n + 1 %}{% endfor %}{{ n }}",
        "{% set ns = namespace(n=0) %}{% for i in range(3) %}{% set ns.n = ns.n + i %}{% endfor %}{{ ns.n }}",
        "{{ apps.gcc.nope | default('x') }} {{ apps.nope is defined }}",
        "{{ apps.get('cuda').versions[0].split('.')[:1] }}",
        "srun {{- ' -p' }} {{ queue -}}\n   , {# why #}{{ '}}' }} {% raw %}{{ x }}{% endraw %}{{ 'a' if cores > 9 }}",
        "{{ apps | map('upper') | join(',') | replace('C', 'k') }} {{ '-'.join(apps) }} {{ 'a\nb' | indent(2) }}",
    ],
)
def test_it_gives_what_jinja_gives(read, written):
    (block,) = read(fence(written)).blocks
    assert (block.text.strip(), block.unresolved) == (jinja2.Template(written).render(VALUES).strip(), ())


def test_without_the_key_only_look_ups_are_expanded(read):
    files = {"guidecheck.yml": "lint: {}\n# macros:\n"}
    assert read(fence("{{ 'a' | upper }}"), files).blocks[0].unresolved == ("{{ 'a' | upper }}",)
    assert read(fence("{{ 'a' | upper }}"), {"guidecheck.yml": "macros:\n"}).blocks[0].text == "A\n"


def test_an_anchor_is_no_comment_that_hides_blocks(read):
    text = f"# Top {{#top}}\n\n{fence('ls')}\n{{#old {{{{ x }}}}\n{fence('gone')}#}}\n{fence('pwd{#why#}')}"
    assert [(block.text, block.unresolved) for block in read(text).blocks] == [("ls\n", ()), ("pwd\n", ())]


def test_a_page_may_opt_out(read):
    (block,) = read("---\nrender_macros: false\n---\n" + fence("{{ queue }}")).blocks
    assert (block.text, block.unresolved) == ("{{ queue }}\n", ())


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_lines_stay_true(read, end):
    text = "\ufeff---\nn: 2\n---\n{% set x = [\n 1] %}\n{% if not x %}\nno\n{% endif %}\n"
    text += fence(
        "a\n{% for v in apps.gcc.versions -%}\nml {{ v }}\n{% endfor -%}\n{% include 'part' %}\nz ${#list[@]}"
    )
    (block,) = read(text.replace("\n", end), {"docs/part": "b\n{{ n }}\n"}).blocks
    assert (block.line, block.text, block.unresolved) == (9, "a\nml 12.3\nml 13.2\nb\n2\nz ${#list[@]}\n", ())
    assert [block.line_at(n) for n in range(6)] == [10, 12, 12, 14, 14, 15]
    assert [n for n in range(6) if block.is_verbatim(n)] == [0, 5]


@pytest.mark.parametrize(
    ("above", "written"),
    [
        *(("", each) for each in ("x", "x | default(1)", "x is defined", "1 if x else 2", "[x] | length", "not x")),
        *(("", each) for each in ("latest('gcc')", "queue | own", "apps.nope", "page.url", "config.nope is defined")),
        *(("", each) for each in ("range", "apps | map('upper')", "apps | random", "1 / 0", ".Values.name")),
        ("{% set queue = x %}", "queue"),
        ("{% if x %}{% set queue = 'long' %}{% endif %}", "queue"),
        ("{% if x == `a` %}{% set queue = 'long' %}{% endif %}", "queue"),
        ("{% set queue %}{{ x }}{% endset %}", "queue"),
        ("{% from 'parts' import queue %}", "queue"),
        ("{% set l = [] %}{% set same = l %}{% set _ = l.append(1) %}", "same | length"),
        ("{% macro add(to) %}{{ to.append(1) }}{% endmacro %}{% set l = [] %}{{ add(l) }}", "l | length"),
        ("{% set ns = namespace(a=0) %}{% include 'absent' %}", "ns.a"),
        ("{% set names = apps | select %}{{ own(names) }}", "names | list"),
        (
            "{% set ns = namespace(a=0, b=0) %}{% for i in x %}{% if ns.a %}{% set ns.b = 1 %}{% endif %}"
            "{% set ns.a = 1 %}{% endfor %}",
            "ns.b",
        ),
    ],
)
def test_what_is_not_known_is_never_guessed(read, above, written):
    tag = f"{{{{ {written} }}}}"
    unknown, known = read(f"{above}\n\n{fence(tag)}{fence('{{ cores }}')}").blocks
    assert (unknown.text, unknown.unresolved) == (tag + "\n", (tag,))
    assert (known.text, known.unresolved) == ("4\n", ())


def test_each_branch_of_an_unknown_condition_is_unresolved(read):
    text = "{% if not cores %}\n@{% elif x %}\n@{% else %}\n@{% endif %}\n{% for i in x %}\n@{% endfor %}\n@"
    blocks = read(text.replace("@", fence("ls"))).blocks
    assert [block.unresolved for block in blocks] == [("{% elif x %}",)] * 2 + [("{% for i in x %}",), ()]


BIG = "{% set big = 'a' * 4000000 %}"
DOUBLED = "{% set a = [a, a] %}" * 40
EXCESSES = {
    "loops": "{% for a in range(99999) %}" * 3 + "{{ a }}" + "{% endfor %}" * 3,
    "silent loops": "{% for a in range(9999) %}" * 3 + "{% endfor %}" * 3,
    "slow tags": "{% set a = range(99999) | list %}{% for i in a %}{{ a | sort | first }}{% endfor %}",
    "a power": "{{ 9 ** (9 ** 9) }}",
    "a long text": "{{ 'a' * 10 ** 12 }}",
    "a doubled text": "{% set a = 'a' %}" + "{% set a = a ~ a %}" * 60 + "{{ a }}",
    "a doubled list": "{% set a = 1 %}" + DOUBLED + "{{ a }}",
    "a view": BIG + "{{ [{big: 1}.keys()] * 99999 }}",
    "a namespace": BIG + "{{ [namespace(a=big)] * 99999 }}",
    "a chain": BIG + "{{ big" + " ~ big" * 5000 + " }}",
    "widths": "{{ 'a'.center(10 ** 12) }}{{ 'a' | indent(10 ** 12, true) }}{{ [1] | batch(10 ** 12, 0) | list }}",
    "formats": "{{ '%9999999999d' % 1 }}{{ '%*d' | format(10 ** 10, 1) }}{{ '{:9999999999}'.format(1) }}",
    "a test's format": "{{ '%9999999999d' is odd }}",
    "rounding": "{{ 1 | round(10 ** 10, 'ceil') }}",
    "products": BIG + "{{ big.replace('a', big) }}{{ [big] | replace('a', big) }}{{ big | select | join(big) }}",
    "itself": "{% include 'page.md' %}" * 9,
    "a macro that calls itself": "{% macro f() %}{{ f() }}{{ f() }}{% endmacro %}{{ f() }}",
    "open tags": "{{ \"'{{'\" \\' " * 3000,
    "Python's insides": "{{ queue.__class__ }}{{ range.__globals__ }}{{ queue | attr('format') }}{{ dict.mro() }}",
    "our own name": "{% for a in [_guidecheck_body(1)] %}{% endfor %}",
}


@pytest.mark.parametrize("name", EXCESSES)
def test_an_excessive_template_is_soon_left_unresolved(read, monkeypatch, name):
    monkeypatch.setattr(jinja_sandbox, "MAX_SECONDS", 1)
    start = time.thread_time()
    page = read(fence(EXCESSES[name]))
    assert time.thread_time() - start < 5
    assert any(block.unresolved for block in page.blocks)
    assert len(page.blocks[0].text) < 3_000_000
    assert read(fence("{{ cores + 1 }}")).blocks[0].text == "5\n"  # the next page starts afresh


def test_aliases_cannot_make_a_vast_value(read):
    levels = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    files = {"mkdocs.yml": f"plugins: [macros]\na0: &a0 x\n{levels}nav: *a60\n"}
    assert read(fence("{{ page.title }}{{ config.a60 }}"), files).blocks[0].text == "{{ page.title }}{{ config.a60 }}\n"


@pytest.mark.parametrize("name", ["../../outside", "link", "{tmp}/outside", "../.git/HEAD", "\\x00"])
def test_a_template_reads_nothing_outside_the_project(read, tmp_path, name):
    (tmp_path / "outside").write_text("private\n")
    read("")
    (tmp_path / "project/docs/link").symlink_to(tmp_path / "outside")
    written = f"{{% include '' ~ '{name.format(tmp=tmp_path)}' %}}"
    (block,) = read(fence(written)).blocks
    assert (block.text, block.unresolved) == (written + "\n", (written,))


def test_other_generators_and_delimiters(read):
    sphinx = {"s/conf.py": "html_context = {'v': 3}\nextensions = []\n"}
    (block,) = read("Type::\n\n   ml {{ queue | upper }}/{{ v }}\n", sphinx, "s/page.rst").blocks
    assert block.text == "ml SHORT/3\n"
    (block,) = read(
        fence("{{ site.a }} {{ cores }} {{ queue | upcase }}"), {"j/_config.yml": "a: b\n"}, "j/p.md"
    ).blocks
    assert (block.text, block.unresolved) == ("b 4 {{ queue | upcase }}\n", ("{{ queue | upcase }}",))
    own = {"mkdocs.yml": "plugins:\n- macros: {j2_variable_start_string: '[[', j2_variable_end_string: ']]'}\n"}
    assert read(fence("[[ apps['gcc'].versions[0] ]] {{ x }}"), own).blocks[0].text == "12.3 {{ x }}\n"


def test_the_names_are_those_of_a_real_build(read, tmp_path):
    shown = fence(
        "{{ page.title }}|{{ page.file.src_path }}|{{ a }} {{ b }} {{ c }} {{ config.site_name }} {{ queue }}"
    )
    pages = {
        "index.md": shown,
        "listed.md": "# Heading\n\n" + shown,
        "meta.md": "---\ntitle: From meta\na: 1.10\nqueue: own\n---\n# Heading\n\n" + shown,
        "heading.md": "# A heading\n\n" + shown,
        "apps/late-heading.md": "{% set x = 1 %}\n\n# Heading\n\n" + shown,
        "apps/GROMACS_gpu.md": "Text.\n\n" + shown,
    }
    files = {
        "mkdocs.yml": "site_name: Demo\nuse_directory_urls: false\nnav: [{Top: [{In nav: listed.md}]}, meta.md]\n"
        "plugins: [{macros: {include_yaml: [more.yml]}}]\nextra: {a: no, b: 1:00:00}\n",
        "more.yml": "b: lost\nc: 010\n",
        "main.py": "def define_env(env):\n    env.variables['queue'] = 'short'\n",
    }
    ours = {name: read(text, files, f"docs/{name}").blocks[0].text for name, text in pages.items()}
    project = tmp_path / "project"
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet"], cwd=project, check=True)
    built = {name: (project / "site" / name).with_suffix(".html").read_text() for name in pages}
    assert ours == {name: html.unescape(re.search('language-bash">([^<]*)', text)[1]) for name, text in built.items()}


@pytest.mark.parametrize(
    ("plugin", "files", "title"),
    [
        ("awesome-pages", {}, "Own"),
        ("awesome-pages", {"docs/apps/.pages": "title: Apps\nnav: [page.md, ...]\n"}, "Own"),
        ("awesome-pages", {"docs/apps/.pages": "nav:\n- Given: page.md\n"}, "Given"),
        ("awesome-nav", {"docs/.nav.yml": "nav:\n- Apps:\n  - Given: apps/page.md\n"}, "Given"),
        ("literate-nav", {}, "{{ page.title }}"),
    ],
)
def test_a_plugin_may_give_the_title(read, plugin, files, title):
    files = {**files, "mkdocs.yml": f"plugins: [macros, {plugin}]\n"}
    assert read("# Own\n" + fence("{{ page.title }}"), files, "docs/apps/page.md").blocks[0].text == title + "\n"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"0179_:.-+exb", "no", "On", "null", "2024-01-", "'"]), max_size=6).map("".join))
def test_yaml_has_the_types_of_the_build(text):
    try:
        theirs = yaml.safe_load(f"a: {text}\n")["a"]
    except (yaml.YAMLError, ValueError):
        return
    ours = typed_yaml(f"a: {text}\n")["a"]
    assert ours is UNKNOWN or repr(ours) == repr(theirs)


LEAVES = ["a", " ", "\n", "{{ v }}", "{{- x -}}", "{{ ns.n }}", "{{ l }}", "{% set v = v ~ 1 %}", "{% set v = x %}"]
LEAVES += ["{% set ns.n = ns.n + 1 %}", "{% set _ = l.append(v) %}", "{#- c #}", "{% raw %}{{ x }}{% endraw -%}"]
WRAPS = ["{% if x %}@{% endif %}", "{% if ns.n %}@{% else %}@{% endif -%}", "{%- for i in [1, 2] %}@{% endfor %}"]
WRAPS += ["{% for v in x %}@{% else %}@{% endfor %}", "{% set v %}@{% endset %}", "{% with v = 2 %}@{% endwith %}"]
TEMPLATES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(
        lambda wrap, parts: wrap.replace("@", "".join(parts)),
        st.sampled_from(["@", *WRAPS]),
        st.lists(inner, max_size=4),
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(parts=st.lists(TEMPLATES, max_size=4), last=st.sampled_from(["v", "ns.n", "l"]))
def test_what_is_resolved_is_right_whatever_the_unknown_is(tmp_path_factory, parts, last):
    text = "{% set ns = namespace(n=0) %}{% set l = [] %}" + "".join(parts) + f".\n={{{{ {last} }}}}"
    lines = expand_jinja(numbered(text), {"v": "v"}, Includer(tmp_path_factory.getbasetemp() / "page.md"))
    for unknown in ("", "yz"):
        built = jinja2.Template(text).render(v="v", x=unknown)
        if not any(line.unresolved for line in lines):
            assert "\n".join(line.text for line in lines) == built
        elif not lines[-1].unresolved and "\n" not in lines[-1].text and lines[-1].text.startswith("="):
            assert built.endswith("\n" + lines[-1].text)


PIECES = ["\n", " ", "```\n", "{{", "}}", "{%", "%}", "{#", "#}", "-", "raw", "endraw", "if ", "elif ", "else", "endif"]
PIECES += ["for a in apps", "endfor", "set ", "endset", "with ", "endwith", "include ", "a", "=", "'", "(", ".", "\0"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    text=st.lists(st.sampled_from([*PIECES, *(f"{{% {each} %}}" for each in PIECES[10:])]), max_size=30).map("".join)
)
def test_any_template_gives_a_page(tmp_path_factory, text):
    (folder := tmp_path_factory.getbasetemp() / "any-template").mkdir(exist_ok=True)
    (folder / "guidecheck.yml").write_text("macros: {apps: [1, 2]}\n")
    page = parse_page(text, folder / "page.md")
    assert all(1 <= block.line <= text.count("\n") + 1 for block in page.blocks)
