from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.files import load_yaml
from guidecheck.pages import read_page
from guidecheck.pages.model import INFERENCES
from guidecheck.plan import plan_page
from guidecheck.plan.first_site import first_site
from guidecheck.plan.survey import Survey
from guidecheck.plan.tasks import plan_checks
from guidecheck.runner.actions.registry import load_checks
from guidecheck.sites import Project
from guidecheck.sites.checks.includes import LIBRARY

from support.harness import block

PAGE = (
    block("ssh <username>@heron.example.org\nscp a <username>@other.example.org:\nsbatch -A <project> <script>")
    + block("module load a", label="sl") * 2
    + block("module load a", label="") * 2
    + block("print(1)", label="python")
    + '=== "Egret"\n\n    ```bash\n    ls\n    ```\n\n=== "Heron"\n\n    ```bash\n    ls\n    ```\n'
)


@pytest.fixture
def init(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()

    def run(files, *options, folder="."):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        monkeypatch.chdir(tmp_path / folder)
        return CliRunner().invoke(app, ["init", *options])

    return run


def test_it_takes_what_is_sure_and_suggests_the_rest(init, tmp_path):
    done = init({"docs/a.md": PAGE, ".gitignore": "site\r\n/.guidecheck"}, "--site=heron", folder="docs")
    assert done.exit_code == 0 and "guidecheck doctor --site heron" in done.stdout
    site = Project(tmp_path).site("heron")
    assert (site.connect, site.run, site.hosts) == ("rehearsal", (), ("heron.example.org",))
    assert (site.languages, site.tabs, site.replace) == (("sl",), ("Heron", "*"), {})
    text = (tmp_path / "checks/sites/heron.yml").read_text()
    for suggestion in ('# - "other.example.org"  # 1 block', '# "<script>": "VALUE"', '# - ""  # shell in 2'):
        assert suggestion in text
    assert "python" not in text and "<username>" not in text and '"<project>":' not in text
    assert (tmp_path / ".gitignore").read_bytes() == b"site\r\n/.guidecheck\r\nchecks/local.yml\r\n"


def test_the_new_site_follows_unedited_pages_and_fills_their_names(init, tmp_path):
    done = init({"docs/a.md": PAGE.replace("<script>", "--wrap 'ls /scratch/<username>'").replace("ssh <", "# <")})
    assert done.stdout.index("guidecheck steps PAGE") < done.stdout.index("guidecheck adopt PAGE --site mycluster")
    path = tmp_path / "checks/sites/mycluster.yml"
    assert '\ntabs: "*"\n' in path.read_text()
    site = Project(tmp_path).site("mycluster")
    assert (site.infer, site.shrink, site.limits.budget, site.submit.account) == (INFERENCES, True, 36000, None)
    assert (site.confine, site.writable) == (True, ())

    path.write_text(path.read_text().replace("# submit:", "submit:"))
    plan = plan_page(read_page(tmp_path / "docs/a.md"), Project(tmp_path).site("mycluster"))
    assert plan.steps[0].commands[-1].text == "sbatch -A my-project --wrap 'ls /scratch/USER'"


def test_it_offers_the_library_and_takes_none_of_it(init, tmp_path):
    assert "checks/starter.yml" in init({"docs/a.md": PAGE}).stdout
    path, site = tmp_path / "checks/starter.yml", Project(tmp_path).site("mycluster")
    assert plan_checks(load_checks(path, ["mycluster"]), site) == []
    path.write_text(taken := path.read_text().replace("# - ", "- "))
    assert len(plan_checks(load_checks(path, ["mycluster"]), site)) >= len(list(LIBRARY.glob("*.yml"))) > 10
    assert "starter" not in init({}, "--site=second").stdout and path.read_text() == taken


@pytest.mark.parametrize(
    ("others", "page"),
    [
        ({"mkdocs.yml": "docs_dir: text"}, "text/a.md"),
        ({"_config.yml": "", "_site/b.md": "", "venv/pyvenv.cfg": "", "venv/c.md": ""}, "start/a.markdown"),
        ({"conf.py": "raise SystemExit", "_build/b.rst": ""}, "a.rst"),
        ({"source/conf.py": "", "README.md": ""}, "source/a.rst"),
    ],
)
def test_it_probes_every_page_of_each_layout(init, tmp_path, others, page):
    assert init({**others, page: "Words.\n"}, "--connect=ada@login.example.org").exit_code == 0
    project = Project(tmp_path)
    site = project.site("mycluster")
    assert (site.connect, project.pages(site)) == ("ssh://ada@login.example.org", ([], [tmp_path / page]))


def test_a_project_may_have_checks_and_no_guide(init, tmp_path):
    assert "--no-pages" in str(init({}).exception)
    assert init({}, "--no-pages").exit_code == 0
    project = Project(tmp_path)
    assert project.pages(project.site("mycluster")) == ([], [])
    assert project.checks_files == [tmp_path / "checks/starter.yml"]


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"docs/a.md": "", "checks/sites/mycluster.yaml": "mine"}, [], "exists already"),
        ({"README.md": ""}, [], "found no pages"),
        ({"docs/a.md": ""}, ["--site=../up"], "cannot be called"),
        ({"docs/a.md": ""}, ["--connect=ssh://ada:secret@login.example.org"], "password"),
    ],
)
def test_a_refusal_writes_nothing(init, tmp_path, files, options, said):
    assert said in str(init(files, *options).exception)
    assert {
        str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.rglob("*") if path.is_file()
    } == files


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.characters() | st.sampled_from("\"\\\n\r#:'{\x85\u2028"), min_size=1, max_size=20))
def test_any_page_text_stays_text(text):
    counts = Counter([text, f"{text}\nconnect: local://"])
    data = load_yaml(first_site(Survey(tabs=counts, placeholders=Counter([f"x{text}"])), text, "rehearsal"), Path("s"))
    assert (data["connect"], data["tabs"], data.get("replace")) == ("rehearsal", [text, "*"], None)
