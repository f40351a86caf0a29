"""The starter library on three nodes. Each check passes as they are, and fails with a fault planted."""

import pytest

from conftest import started
from guidecheck.runner.actions import Outcome
from guidecheck.runner.tasks.nodes import combine_nodes

from support.checks import as_named, check
from support.harness import Guide

pytestmark = pytest.mark.cluster

HERE = "/scratch/student"
CLUSTER = {
    "partitions": {"short": {"nodes": 3, "cpus": 1, "memory": "2G"}, "boastful": {"cpus": 1024, "memory": "16T"}},
    "modules": {
        "gcc/13": {},
        "fftw/3": {"requires": "gcc/13"},
        "python/3": {"python": True},
        "PyTorch/2": {"loads": "python/3", "packages": ["torch==2.13.0", "numpy"]},
    },
    "folders": ["/scratch/$USER"],
    "openmpi": True,
}
ON_THIRD = "[[ $SLURMD_NODENAME == node03 ]]"
# For a header that is put before a C program.
IS_THIRD = """#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#define IS_THIRD (!strcmp(getenv("SLURMD_NODENAME"), "node03"))
"""


class Library:
    """Runs checks of the library, where planted commands come first on PATH."""

    def __init__(self, folder, remote):
        self.remote, self.guide = remote, Guide(folder, remote)
        self.guide.site(setup=f"export PATH={HERE}/bin:$PATH", limits={"step": "5m"})
        remote.sh(f"rm -rf {HERE}/*; mkdir {HERE}/bin")

    def write(self, name, text):
        path = f"{HERE}/{name}"
        self.remote.sh(f"mkdir -p $(dirname {path}); cat >{path} <<'END'\n{text}\nEND\nchmod +x {path}")
        return path

    def plant(self, command, text):
        self.write(f"bin/{command}", f"#!/bin/bash\n{text}")

    def __call__(self, name, **variables):
        self.results = check(self.guide, f"- {{include_tasks: guidecheck.{name}, vars: {variables}}}")
        return self.results[-1]

    def passes(self, name, **variables):
        result = self(name, **variables)
        assert set(self.results.statuses) == {"passed"}, self.results.messages
        return result

    def names_third(self, name, words, **variables):
        result = self(name, **variables)
        nodes = result.details.get("nodes", {})
        assert [each["status"] for each in nodes.values()] == ["passed", "passed", "failed"], result.message
        assert result.status == "failed" and words in nodes["node03"]["message"], result.message
        return result

    def fails(self, name, words, **variables):
        result = self(name, **variables)
        assert result.status == "failed" and words in result.message, result.message
        return result


@pytest.fixture(scope="module")
def three_nodes():
    with started(CLUSTER) as remote:
        yield remote


@pytest.fixture
def library(tmp_path, three_nodes):
    return Library(tmp_path, three_nodes)


def test_a_figures_limits_may_be_templates(local_guide):
    found = as_named(
        local_guide,
        """
        - {name: passed within, shell: echo 5, metric: {name: n, reference: "{{ least }}", tolerance: 1}}
        - {name: failed below, shell: echo 5, metrics: [{name: n, min: "{{ least }}"}]}
        - {name: failed no number, shell: echo 5, metric: {name: n, max: "{{ user }}"}}
        """,
        head="  vars: {least: 6}\n",
    )
    assert found["below"].bounds["n"]["min"] == 6


def test_nodes_that_leave_by_one_exit_are_grouped_by_their_faults():
    faults = {"n1": "/tmp is 97% full.", "n2": "/tmp is 98% full.", "n3": "/apps is missing."}
    said = combine_nodes({name: Outcome(f"It gave status 1.\n{fault}") for name, fault in faults.items()}).failure
    assert "n[1-2]" in said and "/apps is missing" in said


def test_mounts(library):
    mounts = [{"path": "/proc", "type": "proc", "options": "ro"}]
    library.remote.sh(f'mkdir {HERE}/"it\'s here"')
    library.passes("mounts", folders=f"{HERE}/it's here", max_used=100)
    library.plant("stat", f'{ON_THIRD} && [[ $* == */scratch/student/. ]] && exec sleep 9\nexec /usr/bin/stat "$@"')
    library.names_third("mounts", "does not answer", folders=[HERE], max_used=100, mount_timeout=1)
    mounts += [f"{HERE}/bin", "/nowhere", {"path": "/dev", "type": "lustre"}]
    library.plant("stat", '[[ $* == */full/. ]] && exec echo 4096 1000 30 10 1000 5\nexec /usr/bin/stat "$@"')
    library("mounts", mounts=mounts, folders=["/full"], min_free_gb=1)
    assert library.results.statuses == ["failed", "failed"]
    faults = ["without ro", "Nothing is mounted on /scratch/student/bin", "/nowhere is missing", "not lustre"]
    faults += ["/full is more than 95% full", "/full has too little", "95% of its inodes"]
    assert [each for each in faults if each not in library.results[0].output] == []


def test_clock(library):
    # The fields of `chronyc -c tracking`, and of `ntpq -c rv`.
    tracking = "C0000201,192.0.2.1,3,1700000000.5,$offset,0.0001,0.0002,-5.1,0.001,0.02,0.004,0.001,64.2,$leap"
    library.plant("chronyc", f'offset=0.000021 leap=Normal; {ON_THIRD} && offset=-2.5; echo "{tracking}"')
    assert library.names_third("clock", "skew_s").metrics["skew_s.node01"] == 0.003021
    library.plant("chronyc", f'offset=0.0 leap=Normal; {ON_THIRD} && leap="Not synchronised"; echo "{tracking}"')
    library.names_third("clock", "not synchronised")
    library.plant("chronyc", "exit 1")
    said = "leap=00, refid=192.0.2.1, offset=-0.250,\nrootdelay=4.000, rootdisp=20.5"
    library.plant("ntpq", f'{ON_THIRD} && exit 1; echo "{said}"')
    assert library.names_third("clock", "Set time_command").metrics["skew_s.node01"] == 0.02275
    library.plant("date", f'{ON_THIRD} && set -- -d "1 hour" "$@"; exec /bin/date "$@"')
    library.names_third("clock", "skew_s", time_command="/bin/date +%s.%N", max_skew=60)


def test_node_size(library):
    assert library.passes("node_size").metrics["memory_mb.node01"] > 2000
    assert "16777216" in library.fails("node_size", "CPUs of the scheduler's 1024", partition="boastful").message


def test_processes(library):
    # A rehearsal's one user also runs its daemons, and guidecheck's own shells are on the same machine.
    own = [*library.remote.sh("ps -A -o comm=").split(), "bash", "sshd", "cat", "sleep", "squeue", "sbatch", "sh"]
    variables = {"allowed_commands": sorted(set(own)), "first_uid": 1, "min_age": 1}
    library.passes("processes", **variables)
    pid = library.remote.sh(f"cp /bin/sleep {HERE}/miner; setsid {HERE}/miner 99 &>/dev/null & echo $!; sleep 1")
    library.fails("processes", f"Outside any job: miner of student, process {int(pid)}", **variables)
    library.remote.sh(f"kill {pid}")


def test_processes_in_control_groups(library):
    # A rehearsal has none, so these are added to the job's own line.
    rows = ["1 0 0 999 S root - systemd", "4000010 1 0 999 S root 0::/slurmstepd.scope/job_7/step_0/slurm slurmstepd"]
    rows += [f"40000{job}1 1 1001 999 S ada 0::/slurmstepd.scope/job_{job}/step_0/user of job {job}" for job in (7, 8)]
    listing = library.write("listing", "\n".join(rows))
    own = '/bin/ps -A -o pid= -o ppid= | sed "s/$/ 0 0 S root - bash/" | grep -v "^ *1 "'
    library.plant("ps", f"{own}; if {ON_THIRD}; then cat {listing}; else head -n 3 {listing}; fi")
    assert "of job 7" not in library.names_third("processes", "Outside any job: of job 8 of ada").message
    library.plant("ps", own)
    library.fails("processes", "only its own processes")


def third_reads(library, name, text):
    """Have the third node find another text in this file."""
    library.write(f"{name}.third", text)
    library.plant("cat", f'{ON_THIRD} && [[ -e $1.third ]] && set -- "$1.third"\nexec /bin/cat "$@"')


def test_versions(library):
    library.write("sys/module/nvidia/version", "580.65")
    library.passes("versions", sysfs=f"{HERE}/sys")
    third_reads(library, "sys/module/nvidia/version", "550.54")
    library.names_third("versions", "nvidia 550.54. Another node has", sysfs=f"{HERE}/sys")
    library.fails("versions", "The driver lustre is not loaded", sysfs=f"{HERE}/sys", drivers="lustre")


def test_links(library):
    port, sysfs = "sys/class/infiniband/mlx5_0/ports/1", f"{HERE}/sys"
    library.fails("links", "No link is up", sysfs=sysfs)
    files = {f"{port}/state": "4: ACTIVE", f"{port}/rate": "200 Gb/sec (4X HDR)", f"{port}/link_layer": "InfiniBand"}
    ethernet = {"operstate": "up", "speed": "25000", "type": "1", "device/vendor": "0x15b3"}
    for name, text in (files | {f"sys/class/net/eth0/{name}": text for name, text in ethernet.items()}).items():
        library.write(name, text)
    assert set(library.passes("links", sysfs=sysfs).metrics.values()) == {225}
    third_reads(library, f"{port}/rate", "50 Gb/sec (1X HDR)")
    library.names_third("links", "links_gbit_s is 75", sysfs=sysfs)
    third_reads(library, f"{port}/state", "1: DOWN")
    library.names_third("links", "mlx5_0:1 is missing or down", sysfs=sysfs, links={"eth0": 25, "mlx5_0:1": 200})


def test_modules(library):
    assert library.passes("modules").message == "4 of 4 modules loaded."
    [path] = library.remote.cluster.modules.parent.rglob("fftw/3.lua")
    whole = path.read_text()
    path.write_text(f'{whole}\nload("retired/1")\n')
    try:
        library.fails("modules", "fftw/3 does not load after gcc/13")
        library.passes("modules", skip_modules="fftw")
    finally:
        path.write_text(whole)
    library.fails("modules", "No module matches intel/*", only_modules=["gcc", "intel/*"])


def test_compile(library):
    header = library.write("odd.h", f"{IS_THIRD}#include <math.h>\n#define sqrt(x) (sqrt(x) + IS_THIRD * 1e-5)")
    library.names_third("compile", "pi", cflags=f"-include {header}")
    library.fails("compile", "no job was submitted", setup="module load absent")


def test_memory(library):
    clock = "#define clock_gettime(id, time) ((time)->tv_nsec = 0, (time)->tv_sec = ticks += 1 + 9 * IS_THIRD)"
    header = library.write("slow.h", f"{IS_THIRD}#include <time.h>\nstatic __thread long ticks;\n{clock}")
    library.names_third("memory", "below the median", cflags=f"-O2 -include {header}")
    library.fails("memory", "Set memory_mb", memory_mb=1)


def test_mpi(library):
    flip = "#define MPI_Recv(to, ...) (MPI_Recv(to, __VA_ARGS__), (to)[0] ^= IS_THIRD)"
    header = library.write("flip.h", f"{IS_THIRD}#include <mpi.h>\n{flip}")
    result = library.names_third("mpi", "arrived wrong", cflags=f"-include {header}", peers="99.9%")
    assert result.metrics["mpi_gb_s.node01"] > 0
    library.fails("mpi", "No rank is on a second node", mpirun="mpirun -n 1")


def test_disk(library):
    variables = {"folder": HERE, "file_mb": 2, "min_write_mb_s": 0, "min_read_mb_s": 0}
    assert set(library.passes("disk", **variables).metrics) == {"write_mb_s", "read_mb_s"}
    library.fails("disk", "write_mb_s", **variables | {"min_write_mb_s": 10**6})
    library.plant("dd", '/bin/dd "$@"; [[ $* != *fsync ]] || echo >>"${4#of=}"')
    library.fails("disk", "does not read back", **variables)
    assert library.remote.sh(f"ls {HERE}") == "bin\n"


def torch_with(library, fault):
    """Give the variables with which, on the third node, this code runs before each of the longer tests."""
    test = "os.environ.get('SLURMD_NODENAME') == 'node03' and b'--order' in open('/proc/self/cmdline', 'rb').read()"
    library.write("faulty/sitecustomize.py", f"import os\nif {test}:\n    import torch\n    {fault}")
    return {"device": "cpu", "peers": "99.9%", "torch_setup": f"module load PyTorch; PYTHONPATH+=:{HERE}/faulty"}


def test_gpus(library):
    fault = "real = torch.matmul; torch.matmul = lambda *two, out=None: real(*two, out=out).add_(out is not None)"
    result = library.names_third("gpus", "wrong values in", burn="0.2s", **torch_with(library, fault))
    assert result.metrics["burn_gflops.node01"] > 0


def test_all_reduce(library):
    fault = "group = torch.distributed; real = group.all_reduce; group.all_reduce = lambda own: real(own.add_(1))"
    result = library.names_third("all_reduce", "wrong values on cpu", **torch_with(library, fault))
    assert result.metrics["all_reduce_gb_s.node01"] > 0
