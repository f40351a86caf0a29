import gc
import sys
from importlib.machinery import SourceFileLoader

import pytest

import guidecheck
from guidecheck.plugin.importing import fast_imports, lean_run

from support.harness import block


def test_all_is_put_back_after_an_import_that_fails():
    before = list(sys.meta_path)
    with pytest.raises(ImportError), fast_imports():
        assert len(sys.meta_path) < len(before)
        raise ImportError
    assert sys.meta_path == before
    assert gc.isenabled()


def test_the_asserts_of_a_users_test_are_still_explained(local_guide):
    local_guide.page()
    local_guide.write("checks/tasks.yml", "- name: Play\n  tasks:\n    - {name: Task, shell: 'true'}\n")
    local_guide.write("checks/test_sum.py", "def test_sum(host):\n    assert sum([20, 21]) == 42\n")
    assert "assert 41 == 42" in local_guide.pytest().output


def test_a_page_that_passes_imports_nothing_for_probes_checks_or_inference(local_guide):
    local_guide.page(block("echo hello"))
    local_guide.write("conftest.py", "import atexit, sys\natexit.register(lambda: print(*sys.modules))\n")
    run = local_guide.pytest()
    assert run.statuses == ["passed"], run.output
    loaded = set(run.output.split())
    assert "guidecheck.runner.steps.attempt" in loaded
    unwanted = ("plan.probes", "plan.infer.cues", "sites.checks", "runner.steps.diagnosis.explain", "rehearsal")
    assert not loaded & {"jinja2", "rich", *(f"guidecheck.{name}" for name in unwanted)}


def test_a_lean_run_finds_our_modules_before_pytest_and_puts_all_back():
    before = list(sys.meta_path), gc.get_threshold()
    with lean_run():
        finder = sys.meta_path[0]
        assert isinstance(finder.find_spec("guidecheck.errors", guidecheck.__path__).loader, SourceFileLoader)
        assert finder.find_spec("test_sum", None) is None
    assert (sys.meta_path, gc.get_threshold()) == before
