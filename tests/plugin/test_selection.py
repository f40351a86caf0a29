"""What a command line chooses."""

import subprocess
import sys

import pytest

from support.harness import BIN, block


def names(run):
    return [result["id"].removeprefix("site_docs/") for result in run.results]


@pytest.fixture
def project(local_guide):
    local_guide.page(block("X=1", "id=one"), block('test "$X" = 1', "id=two"), block("true", "id=three"), name="a.md")
    local_guide.page(block("true", "id=other"), name="b.md")
    return local_guide


def test_a_keyword_chooses_a_step_and_the_earlier_ones_run_first(project):
    run = project.pytest("-k", "two")
    assert (run.returncode, names(run), run.statuses) == (0, ["a.md::demo::two"], ["passed"])


def test_a_chosen_step_fails_if_an_earlier_one_does(local_guide):
    local_guide.page(block("false", "id=one"), block("true", "id=two"))
    run = local_guide.pytest("site_docs/page.md::demo::two")
    assert (run.returncode, names(run), run.statuses) == (1, ["page.md::demo::two"], ["failed"])
    assert "site_docs/page.md:5: The earlier step one did not pass" in run.output


def test_node_ids_and_paths_in_any_order_run_in_page_order(project):
    run = project.pytest("site_docs/b.md", "site_docs/a.md::demo::three", "site_docs/a.md::demo::one", "-m", "not slow")
    assert (run.returncode, names(run)) == (0, ["a.md::demo::one", "a.md::demo::three", "b.md::demo::other"])


def test_a_marker_that_chooses_nothing_is_no_success_and_leaves_no_stale_report(project):
    report = project.write("last.json", "yesterday's")
    run = project.pytest("-m", "slow", "--site-report=last.json")
    assert run.returncode == pytest.ExitCode.NO_TESTS_COLLECTED
    assert '"results": []' in report.read_text()


def test_the_items_that_follow_from_a_step_have_node_ids(guide):
    script = block("print(1)", label="python", title="t.py")
    job = block("sbatch --wrap 'exit 3'", "id=send wait=false")
    guide.page(script, block("true", "id=train gpu=t.py needs=gpu skip=later"), job)
    run = guide.pytest("site_docs/page.md::demo::train::gpu", "site_docs/page.md::demo::send::job")
    assert names(run) == ["page.md::demo::train::gpu", "page.md::demo::send::job"], run.output
    assert (run.returncode, run.statuses) == (1, ["unchecked", "failed"])


def test_a_wrong_node_id_is_named_with_the_nearest(project):
    run = project.pytest("site_docs/a.md::demo::tow")
    assert run.returncode == pytest.ExitCode.USAGE_ERROR, run.output
    assert "Did you mean 'demo::two'?" in run.output
    assert "Traceback" not in run.output and "INTERNALERROR" not in run.output


def test_from_a_subfolder_with_no_ini_file_ids_are_the_same(project):
    (project.root / "pytest.ini").unlink()
    command = [BIN / "pytest", "--site", "demo", "-v", "b.md"]
    done = subprocess.run(command, cwd=project.root / "site_docs", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "b.md::demo::other PASSED" in done.stdout
    (record,) = (project.root / ".guidecheck/results").iterdir()
    assert '"id": "site_docs/b.md::demo::other"' in record.read_text()


def test_last_failed_and_failed_first(project):
    flag = project.root / "mended"
    project.page(block("X=1", "id=one"), block(f"test $X -a -e {flag}", "id=two"), block("true", "id=end"), name="b.md")
    assert project.pytest().statuses == ["passed"] * 4 + ["failed", "blocked"]
    lines = project.pytest("--ff").output.splitlines()
    order = [line.split()[1] for line in lines if line.startswith(("passed ", "failed ", "blocked "))]
    assert order[:4] == [
        f"site_docs/{name}" for name in (*(f"b.md::demo::{s}" for s in ("one", "two", "end")), "a.md::demo::one")
    ]
    flag.touch()
    run = project.pytest("--lf")
    assert (run.returncode, names(run)) == (0, ["b.md::demo::two"])


def test_collecting_contacts_nothing_and_takes_all_and_repeats(project):
    project.write("ssh_config", f"Host *\n  ProxyCommand touch {project.root}/dialled\n")
    project.site("far", connect="ssh://far.example.org", run=["b.md"])
    project.write("checks/sites/test_stray.py", "raise SystemExit")
    run = project.pytest("--collect-only", "-q", "--ssh-config=ssh_config", sites=("far", "all", "demo"))
    assert run.returncode == 0, run.output
    assert [line for line in run.output.splitlines() if "b.md" in line] == [
        "site_docs/b.md::far::other",
        "site_docs/b.md::demo::other",
    ]
    assert not {"dialled", "work", ".guidecheck"} & {path.name for path in project.root.iterdir()}


def test_without_a_site_nothing_is_collected_or_imported(project):
    project.write("checks/test_host.py", "def test_host(): assert False")
    loaded = "{name for name in sys.modules if name.startswith('guidecheck')}"
    project.write(
        "test_own.py", f"import sys\ndef test_own(): assert {loaded} == {{'guidecheck', 'guidecheck.plugin'}}"
    )
    run = project.pytest(sites=())
    assert (run.returncode, run.record) == (0, {}), run.output
    assert "collected 1 item" in run.output


def test_a_project_keeps_a_site_option_of_its_own(project):
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--site')")
    project.write("test_own.py", "def test_own(request): assert request.config.getoption('--site') == 'theirs'")
    theirs = project.pytest(sites=("theirs",))
    assert (theirs.returncode, theirs.record) == (0, {}), theirs.output
    assert project.pytest("--guidecheck-site=demo", sites=()).statuses == ["passed"] * 4


def test_the_plugin_works_without_xdist_or_a_cache(project):
    command = [sys.executable, "-m", "pytest", "--site=demo", "-p", "no:xdist", "-p", "no:cacheprovider", "-q"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0 and "4 passed" in done.stdout, done.stdout + done.stderr


def test_without_a_site_a_test_below_checks_is_not_run_even_by_name(project):
    project.write("checks/deep/test_host.py", "def test_host(host): assert host.file('/').exists")
    run = project.pytest("checks/deep/test_host.py", sites=())
    assert run.returncode != 0 and "passed" not in run.output, run.output
