import shutil
from pathlib import Path

import pytest

from guidecheck.cli.options import connected
from guidecheck.cli.snapshot import snapshot
from guidecheck.errors import GuidecheckError, SiteError
from guidecheck.pages import read_page
from guidecheck.runner.probes.run import ProbeRun
from guidecheck.sites import Project
from guidecheck.sites.snapshot import read_snapshot

from support.harness import Guide, Remote, block

pytestmark = pytest.mark.cluster

SAMPLE = Path(__file__).with_name("format-1.json")
CASES = {
    "module load wavelib/3.2": "failed",
    "module load latticer/2": "failed",
    "module load needy/1": "failed",
    "module load waves needy/1": "passed",
    "module load bundle/1 latticer/2": "passed",
    "srun -p gpu --gres=gpu:a100:4 -t 11:00:00 --mem=200G x": "passed",
    "srun -p gpu --gres=gpu:v100:1 x": "failed",
    "srun -p short -t 2:00:00 x": "failed",
    "srun -p short --mem=300G x": "failed",
    "srun -p nope x": "failed",
}
FILES = {
    "lmod": {
        "needy/1.lua": 'help([[\nload("nothing")\n]])\nprereq("wavelib")\nif false then\n  load("nothing")\nend\n',
        "bundle/1.lua": 'if not ( isloaded("mpi-red/4") ) then\n    load("mpi-red/4")\nend\n',
    },
    "environment-modules": {
        "needy/1": "#%Module\nproc ModulesHelp {} {\nputs stderr {\nmodule load nothing\n}\n}\nprereq wavelib\n",
        "bundle/1": "#%Module\nif { ![ is-loaded mpi-red/4 ] } {\n    module load mpi-red/4\n}\n",
    },
}


def verdicts(guide, page, hosts, ssh_config=None):
    project = Project(guide.root)
    with connected(project, project.site("demo").connected_by(hosts), ssh_config) as access:
        run = ProbeRun(access, read_page(page), "page.md")
        try:
            return [
                (str(result.status), result.line, result.details.get("cause")) for result in map(run.result, run.names)
            ]
        finally:
            run.close()


def site_of(own_cluster, tmp_path, system):
    remote = own_cluster(module_system=system, default_modules=["mpi-blue/4"] * (system != "lmod"))
    rules = {
        ".modulerc": "#%Module\nmodule-alias waves wavelib/5.1\n",
        "wavelib/.modulerc": "#%Module\nmodule-version wavelib/5.1 default\n",
    }
    for name, text in (FILES[system] | rules).items():
        (remote.cluster.modules / name).parent.mkdir(exist_ok=True)
        (remote.cluster.modules / name).write_text(text)
    return Guide(tmp_path, remote), remote.cluster


def test_a_twin_gives_the_verdicts_of_its_site(own_cluster, tmp_path, monkeypatch, capsys):
    guide, cluster = site_of(own_cluster, tmp_path, "lmod")
    page = guide.page(*(block(f"module purge; {case}" if "module" in case else case) for case in CASES))
    monkeypatch.chdir(tmp_path)
    snapshot("demo", None, cluster.ssh_config)
    live = verdicts(guide, page, cluster.host, cluster.ssh_config)
    assert [status for status, *_ in live] == list(CASES.values())
    assert verdicts(guide, page, "rehearsal") == live
    assert "a twin of the site as it was saved, built from checks/snapshots/demo.json" in capsys.readouterr().err


def test_a_second_snapshot_says_what_changed_and_a_bad_one_is_not_saved(own_cluster, tmp_path, monkeypatch, capsys):
    guide, cluster = site_of(own_cluster, tmp_path, "environment-modules")
    guide.remote.sh("mkdir -p mine/secret; echo '#%Module' > mine/secret/1")
    guide.site(setup="module use /home/student/mine")
    guide.page(block("module load wavelib/5.4"), block("srun -p gpu x"))
    monkeypatch.chdir(tmp_path)
    snapshot("demo", None, cluster.ssh_config)
    file = tmp_path / "checks/snapshots/demo.json"
    saved = read_snapshot(file)
    assert (saved.default_modules, saved.aliases) == (("mpi-blue/4",), {"waves": "wavelib/5.1"})
    assert {name: each.model_dump(exclude_defaults=True) for name, each in saved.modules.items()} == {
        "bundle/1": {"loads": ("mpi-red/4",)},
        "latticer/2": {"requires": (("mpi-red/4",),)},
        "mpi-blue/4": {"family": "mpi"},
        "mpi-red/4": {"family": "mpi"},
        "needy/1": {"prereqs": (("wavelib",),)},
        "wavelib/5.1": {"default": True},
        "wavelib/5.4": {},
    }
    assert "student" not in file.read_text()

    (cluster.modules / "wavelib/5.4").unlink()
    guide.remote.sh("scontrol update PartitionName=gpu MaxTime=60")
    snapshot("demo", None, cluster.ssh_config)
    said = capsys.readouterr().out
    assert "module wavelib/5.4: gone\n  site_docs/page.md:4\n" in said
    assert "partition gpu: max_time was 12h, is 1h\n  site_docs/page.md:8\n" in said

    text = file.read_text()
    guide.site(setup="MODULEPATH=/nowhere")
    with pytest.raises(SiteError, match=r"only 0 of 6 modules(.|\n)*Nothing was saved"):
        snapshot("demo", None, cluster.ssh_config)
    with pytest.raises(GuidecheckError, match="a rehearsal must not replace it"):
        snapshot("demo", "rehearsal")
    assert file.read_text() == text


def test_the_twin_of_a_large_site_counts_all_its_nodes(local_guide, capsys):
    shutil.copy(SAMPLE, local_guide.write("checks/snapshots/demo.json", ""))
    project = Project(local_guide.root)
    asked = ["-N 900 -C rome", "-N 1001", "-p gpu -N 300 --gres=gpu:a100:4", "-p gpu -N 301", "-N 9 --gres=gpu:1"]
    with connected(project, project.site("demo").connected_by("rehearsal")) as access:
        sh = Remote(None, access.route).sh
        tries = "".join(f"echo '#!/bin/sh' | sbatch --test-only {each}; echo $?\n" for each in asked)
        assert sh(tries).split() == ["0", "1", "0", "1", "1"]
        loaded = sh("module load wavelib 'c++tools/1.0~rc,(é)'; echo $LOADEDMODULES; srun -N2 printenv SLURM_NODELIST")
    assert loaded.split() == ["gcc/12.2:StdEnv:wavelib/5.1:c++tools/1.0~rc,(é)", "node[01-02]", "node[01-02]"]
    assert "8 of the site's 3300 nodes run jobs; dry runs count all" in capsys.readouterr().err


def test_only_a_twin_has_the_folders_that_the_site_file_names(local_guide):
    isolate = ["/scratch/$USER", "/data/{{ project }}/${USER}", "/proj/$GROUP/x", "$WORK", "/usr/x", "~/x"]
    local_guide.site(isolate=isolate, workspace="/work/{{ user }}/checks", vars={"project": "p1"})
    wanted = ["/scratch/student", "/data/p1/student", "/proj", "/work/student/checks"]
    for has_snapshot in (False, True):
        if has_snapshot:
            shutil.copy(SAMPLE, local_guide.write("checks/snapshots/demo.json", ""))
        project = Project(local_guide.root)
        with connected(project, project.site("demo").connected_by("rehearsal")) as access:
            found = Remote(None, access.route).sh(f"for f in {' '.join(wanted)}; do ! test -w $f || echo $f; done")
        assert found.split() == wanted * has_snapshot
