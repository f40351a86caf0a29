"""Looks up paths, commands and names on a real cluster, and then in its snapshot."""

import json

import pytest

from support.harness import Guide, block

SITE = r"""
cd {root} && mkdir -p apps/mesh/bin apps/closed apps/licensed apps/fixed modules/mesh modules/helper
printf '#!/bin/sh\ntouch {root}/ran\n' >apps/mesh/bin/mesher && chmod +x apps/mesh/bin/mesher
echo "prepend_path('PATH', '{root}/apps/mesh/bin')" >modules/mesh/2.lua
echo "setenv('MESH_DIR', '{root}/apps/fixed') setenv('MESH_KEY', 'hush')" >>modules/mesh/2.lua
echo "set_shell_function('mesher_omp', 'true', 'true')" >modules/helper/1.lua
touch apps/fixed/genome.1.idx apps/input.dat apps/closed/a apps/licensed/a && ln -s /nowhere/at/all apps/link
chmod 0 apps/closed && chmod 050 apps/licensed && chmod 555 apps/fixed
"""

# Each page, with the statuses of its look-ups and what a failure says. Lint's errors are just those that fail,
# and it warns of one that is unchecked and has something to say.
PAGES = {
    "found": (block("cat {root}/apps/input.dat\nexport PATH={root}/apps/mesh/bin:$PATH"), "passed", ""),
    "gone": (block("source {root}/apps/mesh-1/env.sh"), "failed", "apps has no mesh-1"),
    "closed": (block("cat {root}/apps/closed/a"), "failed", "only its owner may open"),
    "licensed": (block("cat {root}/apps/licensed/a"), "unchecked", ""),
    "link": (block("cat {root}/apps/link/a"), "unchecked", ""),
    "elsewhere": (block("cat /other/cluster/a"), "unchecked", ""),
    "output": (block("solve -o {root}/apps/out"), "unchecked", ""),
    "input": (block("solve {root}/apps/fixed/in"), "failed", "fixed/in does not exist"),
    "index": (block("solve -db {root}/apps/fixed/genome"), "passed", ""),
    "brought": (block("ml mesh/2\nmesher a"), "passed passed", ""),
    "function": (block("ml mesh/2 helper\nmesher_omp a"), "passed passed", ""),
    "renamed": (block("ml mesh/2\nsrun mesher_mpi a"), "passed passed failed", "mesh/2 has mesher"),
    "purged": (block("ml mesh/2") + block("ml purge\nml wavelib\nmesher a"), "passed passed failed", "line 8 unloads"),
    "apart": (block("ml mesh/2") + block("ml purge\nml wavelib") + block("mesher a"), "passed passed unchecked", ""),
    "own": (block("ml mesh/2\nmesher a\nsolve a"), "passed unchecked", ""),
    "idle": (block("ml mesh/2\nsolve a"), "passed unchecked", "mesh/2 has mesher"),
    "example": ("Give it a grid, for example `{root}/apps/fixed/grid`.", "", "fixed/grid does not exist"),
    "variable": (block("ml mesh/2\ncat $MESH_DIR/genome.1.idx $MESH_KEY/a"), "passed", ""),
    "below": (block("ml mesh/2\ncat $MESH_DIR/old/a"), "passed", "fixed has no old"),
    "unset": (block("ml mesh/2\ncat $MESH_ROOT/a"), "passed", "$MESH_ROOT is not set"),
    "text": ("Use `ml latticer/2` and `{root}/apps/input.dat` for jobs in the `gpu` partition.", "passed " * 3, ""),
    "module": ("Run `module load wavelib/3.2`.", "failed", "wavelib/5.4"),
    "partition": ("Add `--partition=gpus`.", "failed", "There is no partition gpus"),
    "qos": ("Use the `debug` QoS, or the `owned` QoS.", "passed passed", ""),
    "no-qos": ("Add `#SBATCH --qos=debugging`.", "failed", "There is no QoS debugging"),
    "version": (block("module load wavelib/{{{{ latest }}}}"), "unchecked", ""),
    "no-version": (block("module load tidelib/{{{{ latest }}}}"), "failed", "There is no module tidelib"),
    "advised": ("If you do not need a GPU, use the `cpus` partition.", "failed", "There is no partition cpus"),
    "late": ("Run `module load mine/1`.\n\nLater, run `module use ~/mine`.", "failed", "There is no module mine"),
    "early": ("Run `module use ~/mine`.\n\nRun `module load mine/1`.", "unchecked", "mine/1"),
    "installed": ("Run `module load mine/1`.\n\nFirst run `eb mine-1.eb`.", "unchecked", "mine/1"),
    "guess": ("Load the `tidelib` module.", "unchecked", "There is no module tidelib"),
    "unloaded": (block("ml wavelib\nmesher a"), "passed unchecked", "comes with mesh/2"),
    "wrapper": (block("sinteractive -t 5\nsinteractive -p gone"), "passed failed", "gone"),
}


def test_a_site_and_its_snapshot_say_the_same(own_cluster, tmp_path):
    remote = own_cluster(
        folders=["/site/tree"], accounts={"demo": {"QOS": "normal,debug"}}, qos={"debug": {}, "owned": {}}
    )
    guide, root = Guide(tmp_path, remote), "/site/tree"
    remote.sh(SITE.format(root=root))
    keys = {
        "run": [],
        "probe": ["*.md"],
        "setup": f"module use {root}/modules",
        "wrappers": {"sinteractive": "srun --pty"},
    }
    guide.site(**keys, snapshot_mentions=True)
    for name, (text, _, _) in PAGES.items():
        guide.page(text.format(root=root), name=f"{name}.md")
    done = guide.pytest()
    snapshot = ("snapshot", "--site", "demo", f"--ssh-config={remote.cluster.ssh_config}")
    assert guide.cli(*snapshot).returncode == 0
    findings = json.loads(guide.cli("lint", "site_docs", "--site", "demo", "--format", "json").stdout)
    for name, (_, statuses, said) in PAGES.items():
        own = [each for each in done.results if each["id"].startswith(f"site_docs/{name}.md")]
        assert [each["status"] for each in own] == statuses.split(), (name, [each["message"] for each in own])
        live = [(each["line"], said in each["message"]) for each in own if each["status"] == "failed"]
        offline = [each for each in findings if each["path"] == f"site_docs/{name}.md"]
        assert live == [(each["line"], True) for each in offline if each["severity"] == "error"], (name, offline)
        assert all(said in each["message"] for each in offline) and len(offline) == bool(said), (name, offline)
    assert remote.sh(f"ls {root}; squeue -h -t all").split() == ["apps", "modules"]
    saved = guide.root / "checks/snapshots/demo.json"
    assert json.loads(saved.read_text())["variables"] == {"mesh/2": {"MESH_DIR": f"{root}/apps/fixed", "MESH_ROOT": ""}}

    # A page that is written after the snapshot is held to what that knows.
    guide.page(block(f"ml mesh/2\nmesher_gpu a\ncat {root}/apps/mesh-1/a {root}/apps/unasked"), name="new.md")
    findings = json.loads(guide.cli("lint", "site_docs/new.md", "--site", "demo", "--format", "json").stdout)
    assert [(each["rule"], each["severity"]) for each in findings] == [
        ("unknown-command", "warning"),
        ("unknown-path", "error"),
    ]
    remote.sh(f"rm {root}/apps/input.dat {root}/apps/mesh/bin/mesher")
    guide.site(**keys)
    changed = guide.cli(*snapshot).stdout
    assert "MESH_DIR" not in saved.read_text() and "fixed/grid" not in saved.read_text()
    assert f"path {root}/apps/input.dat: was found, is missing\n  site_docs/found.md:4" in changed
    assert "command mesher: gone from mesh/2\n" in changed


def test_fix_mends_a_retired_module_in_a_command_in_the_text(guide, remote):
    text = "Run `module load wavelib/{}` for wavelib/3.2. The `wavelib/3.2` module is fast. Run `ml tidelib/1`.\n"
    page = guide.page(text.format("3.2"))
    done = guide.cli("fix", "--site", "demo", "--write", f"--ssh-config={remote.cluster.ssh_config}")
    assert page.read_text() == "# Guide\n\n" + text.format("5.1"), done.stdout + done.stderr
    assert "wavelib/3.2 is gone. wavelib/5.1 exists in its place." in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("#!/bin/bash\n#SBATCH -t 5\n#SBATCH --name=<your job>", "failed"),
        ("#!/bin/bash\n#SBATCH -t 5\n#SBATCH --prolog=start.sh", "failed"),
        ("#!/bin/bash\n#SBATCH -t 5\n#SBATCH --N=2", "failed"),
        ("salloc -t 5 --pty", "failed"),
        ("#!/bin/bash\n#SBATCH -t 5\n#SBATCH --dependency=afterokay:12", "unchecked"),
        ("salloc -t 5 --output=log", "failed"),
        ("#!/bin/bash\n#SBATCH -t 5 -o log -A <account> --mail-user=<you> --<option>=1", "passed"),
        ("salloc -t 5 --no-shell -D <folder> -w n1 --reservation=course", "passed"),
    ],
)
def test_an_option_that_the_dry_run_leaves_out_must_exist(guide, remote, text, status):
    guide.site(run=[], probe=["*.md"])
    guide.page(block(text))
    before = remote.sh("squeue -h -t all -o %i")
    done = guide.pytest()
    assert done.statuses == [status], done.output
    assert remote.sh("squeue -h -t all -o %i") == before
