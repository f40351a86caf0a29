import re
from pathlib import Path

import pytest

from guidecheck.errors import InputError
from guidecheck.pages.tree import find_tree
from guidecheck.sites import Connection, Project

SITE = "checks/sites/alpha.yml"
LOCAL = "checks/local.yml"
CONNECT = "connect: rehearsal\n"


@pytest.fixture
def project(tmp_path):
    def make(site="", files=None):
        for name, text in {SITE: CONNECT + site, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return Project(tmp_path)

    return make


def fault(call, *arguments):
    with pytest.raises(InputError) as caught:
        call(*arguments)
    return caught.value


def test_defaults(project):
    site = project("run:\nlimits:\n").site("alpha")
    assert (site.name, site.title, site.is_rehearsal, site.scheduler, site.run) == ("alpha", "alpha", True, None, ())
    assert (site.limits.walltime, site.limits.queue_wait, site.limits.jobs) == (900, 7200, 4)


def test_the_manuals_example_loads(project):
    manual = (Path(__file__).parents[2] / "docs" / "sites.md").read_text()
    example = re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]
    site = project(files={SITE: "\ufeff" + example.replace("\n", "\r\n")}).site("alpha")
    assert site.connection == Connection("ssh", "login.example.org")
    assert site.replace == {"<PROJECT_NAME>": "{{ project }}"}


def test_values_stay_as_written(project):
    site = project(
        "hosts: one\nscheduler: None\nsetup: [a, b]\n"
        "submit: {account: 0123, qos: no, args: \"-C 'a b' --comment={{ user | default('x y') }}\"}\n"
        "vars: {v: 3.10, n: 4, on: false, country: no, day: 2026-01-31, list: [1e3, 0x1F]}\n"
        "replace: {<<: {a: b}, 007: 3.10, FLAG: True}\n"
    ).site("alpha")
    assert (site.hosts, site.scheduler, site.setup) == (("one",), "none", "a\nb")
    assert (site.submit.account, site.submit.qos) == ("0123", "no")
    assert site.submit.args == ("-C", "a b", "--comment={{ user | default('x y') }}")
    assert site.vars == {
        "v": "3.10",
        "n": 4,
        "on": False,
        "country": "no",
        "day": "2026-01-31",
        "list": ["1e3", "0x1F"],
    }
    assert site.replace == {"a": "b", "007": "3.10", "FLAG": "True"}


@pytest.mark.parametrize(
    ("text", "seconds"), [("00:15:00", 900), ("1:00:00", 3600), ("1-00:00:01", 86401), ("2m", 120)]
)
def test_durations(project, text, seconds):
    assert project(f"limits:\n  walltime: {text}").site("alpha").limits.walltime == seconds


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("hots: a", 2, "Did you mean 'hosts'?"),
        ("name: a", 2, "'title'"),
        ("limits:\n  jobs: 1\n  waltime: 1m", 4, "'limits.waltime'. Did you mean 'walltime'?"),
        ("limits:\n  jobs: 0", 3, "greater than 0"),
        ("limits:\n  jobs: true", 3, "a whole number"),
        ("limits:\n  poll: 0s", 3, "greater than 0"),
        ("limits:\n  step: soon", 3, "90s"),
        ("limits:\n  walltime: 15", 3, "15m"),
        ("limits:\n  budget: 10", 3, "write 10h"),
        ("limits:\n  budget: 0h", 3, "greater than 0"),
        ("limits:\n  budget: plenty", 3, "90s"),
        ("shrink: half", 2, "true or false"),
        ("limits: 3", 2, "keys with values"),
        ("scheduler: slrum", 2, "Did you mean 'slurm'?"),
        ("workspace: ''", 2, "empty"),
        ("run:\n- a.md\n- ../b.md", 4, "below the docs folder"),
        ("run: '**.md'", 2, "**/*.md"),
        ("run:\n- !old.md", 3, "quotes"),
        ("submit:\n  account: {{ project }}", 3, "quotes"),
        ('submit:\n  args: -C "a', 3, "not closed"),
        ("replace:\n  a: b\n  c: '{{ d'", 4, "bad template"),
        ("replace:\n  a: b\n  c: '{{ d | nope }}'", 4, "nope"),
        ("vars:\n  a: ['{% if %}']", 3, "bad template"),
        ("vars:\n  my-project: a", 3, "letters"),
        ("vars:\n  a:", 3, "no value"),
    ],
)
def test_faults_name_their_line(project, text, line, says):
    error = fault(project(text).site, "alpha")
    assert (error.path.name, error.line) == ("alpha.yml", line)
    assert says in str(error)


@pytest.mark.parametrize(
    ("text", "says"),
    [("", "'connect' is missing"), ("conect: a", "mean 'connect'"), ("- a", "keys"), ("connect: host", "ssh://")],
)
def test_a_site_needs_a_connection(project, text, says):
    assert says in str(fault(project(files={SITE: text}).site, "alpha"))


def test_overrides(project):
    local = "alpha:\n  connect: ssh://me@h\n  hosts: [c]\n  vars: {b: local, c: local}\n  limits: {jobs: 1}"
    found = project("hosts: [a, b]\nvars: {a: site, b: site}\nlimits: {nodes: 9}", {LOCAL: local})
    site = found.site("alpha", {"c": "flag"})
    assert (site.is_rehearsal, site.hosts, site.limits.jobs, site.limits.nodes) == (False, ("c",), 1, 9)
    assert site.vars == {"a": "site", "b": "local", "c": "flag"}


@pytest.mark.parametrize(
    ("local", "line", "says"),
    [
        ("alpha:\n  limits:\n    job: 1", 3, "'jobs'"),
        ("#\nalpah: {}", 2, "'alpha'"),
        ("alpha: ssh://h", 1, "Indent"),
        ("alpha:\n\n  run: gone.md", 3, "matches no page"),
    ],
)
def test_faults_of_local_yml_are_its_own(project, local, line, says):
    found = project(files={LOCAL: local})
    error = fault(lambda: found.pages(found.site("alpha")))
    assert (error.path.name, error.line) == ("local.yml", line)
    assert says in str(error)


def test_find(project, tmp_path):
    assert "checks/sites/NAME.yml" in str(fault(Project.find, tmp_path))
    assert project(files={"docs/a/b.md": ""}) == Project.find(tmp_path / "docs/a/b.md")


def test_select(project):
    found = project(files={"checks/sites/beta.yaml": CONNECT, "checks/sites/README.md": ""})
    assert found.select(["beta", "all", "beta"]) == ["beta", "alpha"]
    assert "Did you mean 'alpha'?" in str(fault(found.select, ["alpah"]))


def test_all_of_no_sites_is_an_error(tmp_path):
    assert "checks/sites/NAME.yml" in str(fault(Project(tmp_path).select, ["all"]))


@pytest.mark.parametrize(
    ("files", "folder"),
    [
        ({}, "docs"),
        ({"site_docs/a.md": "", "mkdocs.yml": "site_name: a"}, "site_docs"),
        ({"b/a.md": "", "mkdocs.yml": "x: !!python/name:no.such ''\ndocs_dir: a\nx: !ENV Y\ndocs_dir: ./b/"}, "b"),
        ({"b/a.md": "", "mkdocs.yml": "docs_dir: !ENV [GUIDECHECK_UNSET, b]"}, "b"),
        ({"b/a.md": "", "mkdocs.yml": "INHERIT: etc/base.yml", "etc/base.yml": "docs_dir: b"}, "b"),
    ],
)
def test_docs_dir(project, tmp_path, files, folder):
    assert project(files=files).docs_dir == tmp_path / folder


def test_pages_and_the_project_take_docs_dir_from_the_environment(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PAGES", "b")
    found = project(files={"b/a.md": "", "mkdocs.yml": "docs_dir: !ENV [PAGES, docs]"})
    assert found.docs_dir == find_tree(tmp_path / "b/a.md").top == tmp_path / "b"


@pytest.mark.parametrize(("text", "cause"), [("docs_dir: gone", "is not a folder"), ("a: b: c", "bad YAML")])
def test_an_error_in_an_inherited_file_names_its_line(project, text, cause):
    found = project(files={"mkdocs.yml": "INHERIT: base.yml", "base.yml": f"nav:\n  - a.md\n{text}\n"})
    error = fault(lambda: found.docs_dir)
    assert (error.path.name, error.line) == ("base.yml", 3) and cause in error.cause


@pytest.mark.parametrize("everything", ["**/*.md", "**", "**/*"])
def test_pages(project, everything):
    names = ["z.md", "a/2.md", "a/1.md", "a/old.md", "a/x.png", "a/.copy.md", "b/c/3.md"]
    found = project(f"run: ['!a/old.md', a/*]\nprobe: ['{everything}', '!b']", {f"docs/{name}": "" for name in names})
    run, probe = ([str(p.relative_to(found.docs_dir)) for p in pages] for pages in found.pages(found.site("alpha")))
    assert (run, probe) == (["a/1.md", "a/2.md"], ["a/old.md", "z.md"])


@pytest.mark.parametrize(("globs", "line"), [("- a.md\n- b.md", 4), ("- a.md\n- '!b.md'", 4), ("- '!a.md'", 3)])
def test_a_glob_that_gives_no_page(project, globs, line):
    found = project(f"run:\n{globs}", {"docs/a.md": ""})
    error = fault(found.pages, found.site("alpha"))
    assert (error.path.name, error.line) == ("alpha.yml", line)
