import gc
import sys

import pytest

from guidecheck.plugin.importing import fast_imports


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
