"""Starting, failing to start, and leaving nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

import guidecheck
from guidecheck.errors import SiteError
from guidecheck.rehearsal import Cluster, host, parts, ports, system
from guidecheck.sites.rehearsal import Rehearsal

pytestmark = pytest.mark.cluster
OWNER = """
import os, signal, subprocess, sys
from guidecheck.rehearsal import Cluster
from guidecheck.sites.rehearsal import Rehearsal
signal.signal(signal.SIGINT, lambda *_: None)
spec = Rehearsal(modules={"python/3": {"python": True}})
if uid := int(sys.argv[1]):
    Cluster("imports", spec).start().stop()  # root's Python may be out of the other user's reach
    os.setgroups([]), os.setgid(uid), os.setuid(uid)
    os.environ.update(HOME=sys.argv[2], XDG_CACHE_HOME=sys.argv[2] + "/cache")
with Cluster("owned", spec) as cluster:
    print(cluster.ssh_config, flush=True)
    sys.stdin.read()
"""


class Owned:
    host = "owned"

    def __init__(self, process):
        self.process = process
        self.ssh_config = Path(process.stdout.readline().strip())
        self.root = self.ssh_config.parents[1]


@contextmanager
def owned(uid=0, home="", **options):
    command = [sys.executable, "-c", OWNER, str(uid), home]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True, **options) as process:
        yield Owned(process)


def processes(namespace):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str((process / "ns/pid").readlink()) == namespace and "zombie" not in (process / "status").read_text():
                found.append(process)
    return found


def test_it_outlives_ctrl_c_but_not_its_owner(login):
    with owned() as cluster:
        os.killpg(cluster.process.pid, signal.SIGINT)
        namespace = login(cluster, "setsid srun sleep 600 &>/dev/null & srun readlink /proc/self/ns/pid")
        assert len(processes(namespace)) > 5
        cluster.process.kill()
    deadline = time.monotonic() + 60
    while processes(namespace) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not processes(namespace)
    with Cluster("next", Rehearsal()):
        assert not cluster.root.exists()


def test_several_run_at_once_and_outlive_the_threads_that_started_them(login):
    clusters = [Cluster(f"c{n}", Rehearsal(partitions={f"p{n}": {}})) for n in range(4)]
    with ExitStack() as stack:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(stack.enter_context, clusters))
        assert [login(each, "srun printenv SLURM_JOB_PARTITION") for each in clusters] == ["p0", "p1", "p2", "p3"]
        namespace = login(clusters[0], "readlink /proc/self/ns/pid")
    assert not processes(namespace)
    assert not any(each.root.exists() for each in clusters)


def test_a_kept_folder_stays_for_a_day():
    kept = Cluster("kept", Rehearsal()).start()
    kept.stop(keep=True)
    with Cluster("next", Rehearsal()):
        assert (kept.root / "home/student").is_dir()
    os.utime(kept.root, (0, 0))
    with Cluster("next", Rehearsal()):
        assert not kept.root.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs without root")
def test_it_unpacks_and_runs_without_root(login):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        shutil.copytree(Path(guidecheck.__file__).parent, Path(home, "guidecheck"))
        os.chown(home, host.NOBODY, host.NOBODY)
        with owned(host.NOBODY, home, cwd=home, umask=0o077) as cluster:
            script = "module load python; mkdir -p a/b; chmod 0 a; srun python -c 'print(6 * 7)'"
            assert login(cluster, script) == "42"
            assert cluster.root.stat().st_uid == host.NOBODY
        assert not cluster.root.exists()


def test_a_daemon_that_dies_is_named_with_its_log():
    cluster = Cluster("broken", Rehearsal(slurm={"NoSuchKey": "1"}))
    with pytest.raises(SiteError, match=r"(?s)slurmctld ended.*rehearsal:.*NoSuchKey"):
        cluster.start()
    assert not cluster.root.exists()


def test_a_machine_without_user_namespaces_is_told_the_cure(monkeypatch):
    # The real bwrap, within a namespace that allows no further one.
    def nested(root, tree, *rest):
        outer = ["--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
        return [*outer, str(tree / "usr/bin/bwrap"), *options(root, tree, *rest)]

    options = system.options
    monkeypatch.setattr(system, "options", nested)
    with pytest.raises(SiteError, match="does not allow user namespaces"):
        Cluster("confined", Rehearsal()).start()


def test_a_machine_without_apt_is_told_the_cure(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SiteError, match="Run it on Debian"):
        Cluster("elsewhere", Rehearsal()).start()


def test_without_package_lists_nothing_counts_as_unpacked(monkeypatch, tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "apt.conf").write_text(f'Dir::State::Lists "{tmp_path}/lists"; Dir::Cache "{tmp_path}";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    for _ in range(2):
        with pytest.raises(SiteError, match="apt-get update"):
            parts.unpacked(tmp_path, parts.BASE)


def test_parts_are_unpacked_once_by_many(monkeypatch, tmp_path):
    drafts = []

    def unpack(tree, _):
        drafts.append(tree)
        tree.mkdir()
        time.sleep(0.1)
        (tree / "whole").touch()

    monkeypatch.setattr(parts, "_unpack", unpack)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: (parts.unpacked(tmp_path, ["a"]) / "whole").exists(), range(4)))
    assert len(drafts) == 1


@pytest.mark.parametrize("fault", ["writable", "link", "foreign"])
def test_a_cache_that_others_control_is_refused(monkeypatch, tmp_path, fault):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(host, "reachable", lambda _: True)
    folder = tmp_path / "guidecheck"
    if fault == "link":
        folder.symlink_to(tmp_path)
    else:
        folder.mkdir()
        folder.chmod(0o777 if fault == "writable" else 0o700)
    if fault == "foreign":
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    with pytest.raises(SiteError, match="does not trust"):
        host.cache()


def test_a_block_of_ports_is_claimed_before_anything_listens(monkeypatch):
    first = ports.Ports()
    monkeypatch.setattr(ports, "_BLOCKS", range(first.sshd, first.sshd + 1))
    with pytest.raises(SiteError, match="free ports"):
        ports.Ports()
    first.release()
