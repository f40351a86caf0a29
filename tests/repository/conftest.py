import pytest

from support.repository import Repository


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """The current folder. Its site is this machine."""
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)
    return Repository(tmp_path)
