import os
import socket
import tempfile

from guidecheck.results.scratch import remove_stale, scratch


def test_only_folders_that_are_certainly_dead_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def folder(name, machine=None):
        (tmp_path / name).mkdir()
        (tmp_path / name / ".alive").write_text(socket.gethostname() if machine is None else machine)
        return tmp_path / name

    dead = [folder("guidecheck-nightly-dead"), folder("guidecheck-run-dead")]
    kept = [folder("guidecheck-run-far", "other.example.org"), folder("guidecheck-run-new", ""), folder("mine")]
    kept += [folder("guidecheck-run-worker"), tmp_path / "guidecheck-run-unmarked", tmp_path / "guidecheck-run-link"]
    (kept[3] / f"log-{os.getpid()}").touch()
    kept[4].mkdir()
    kept[5].symlink_to(kept[2])
    with scratch("run") as alive:
        assert remove_stale() == dead
        assert set(tmp_path.iterdir()) == {*kept, alive.folder}
    assert not alive.folder.exists()
