from pathlib import Path

import pytest

from guidecheck.rehearsal import Cluster, modules
from guidecheck.sites.rehearsal import Rehearsal
from guidecheck.sites.snapshot import read_snapshot
from guidecheck.sites.twin import twin

from support.harness import Remote

pytestmark = pytest.mark.cluster

COMMANDS = [
    *(f"module load {name}" for name in ("wavelib", "waves", "wavelib/4.0", "nope")),
    *("module purge; module load mpi", "module purge; module load gcc mpi", "module use /tmp/own; module load own"),
    *("module -t avail", "module -t spider"),
]


def test_lmods_cache_changes_no_answer(monkeypatch):
    monkeypatch.setattr(modules, "_CACHED_FROM", 1)
    snapshot = read_snapshot(Path(__file__).with_name("format-1.json")).model_copy(update={"partitions": {}})
    with Cluster("cached", twin(snapshot, Rehearsal(), "a sample")) as cluster:
        sh = Remote(None, cluster.route).sh

        def answers(commands):
            script = "".join(f'({each}; echo "$? $LOADEDMODULES") 2>&1\n' for each in commands)
            cached, plain = sh(script), sh(f"export LMOD_IGNORE_CACHE=1\n{script}")
            assert cached == plain
            return cached

        cache = "/rehearsal/run/spider/spiderT.lua"
        sh(f"mkdir /tmp/own; touch /tmp/own/own.lua; timeout 60 sh -c 'until [ -e {cache} ]; do sleep 0.1; done'")
        # Each reading of the cache leaves a mark.
        sh(f"""echo 'io.open("/tmp/read", "w"):close()' >>{cache}""")
        assert "0 gcc/12.2:StdEnv:wavelib/5.1\n" in answers(COMMANDS)
        assert (cluster.root / "tmp/read").exists()

        (cluster.modules / "wavelib/5.1.lua").unlink()
        (cluster.modules / "new").mkdir()
        (cluster.modules / "new/1.lua").touch()
        changed = answers(["module load wavelib", "module load new/1", "module -t spider"])
        assert "StdEnv:wavelib/5.1" not in changed
        assert "0 gcc/12.2:StdEnv:new/1\n" in changed
        assert cluster.modules.is_relative_to("/dev/shm")
        assert "Read-only" in sh("touch /rehearsal/apps/modules/mine 2>&1; :")
    assert not cluster.modules.exists()


def test_modulefiles_go_to_the_disk_if_memory_is_short(monkeypatch):
    monkeypatch.setattr(modules, "_CACHED_FROM", 1)
    monkeypatch.setattr(modules, "_FILE_SIZE", 1 << 50)
    with Cluster("short", Rehearsal(modules={"tool/1": {}})) as cluster:
        assert cluster.modules.is_relative_to(cluster.root)
        assert Remote(None, cluster.route).sh("module load tool && echo $LOADEDMODULES") == "tool/1\n"
