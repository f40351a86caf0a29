"""Confinement on nodes that lack a mechanism, and with a scheduler whose clients are setuid."""

import ctypes
import os
import platform
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.errors import InputError
from guidecheck.runner.workspace.confinement import confine, stopped
from guidecheck.schedulers import DIALECTS
from guidecheck.sites import Project

from support.harness import block

LANDLOCK, UNSHARE = 444, {"x86_64": 272, "aarch64": 97}.get(platform.machine())


def without(*calls):
    """Gives a function that makes a process, and all that it starts, see a kernel which lacks these system calls."""

    def restrict():
        rows = [(0x20, 0, 0, 0)]
        for call in calls:
            rows += [(0x15, 0, 1, call), (0x06, 0, 0, 0x50000 | 38)]  # If it is this call, ENOSYS.
        code = ctypes.create_string_buffer(
            b"".join(struct.pack("HBBI", *row) for row in [*rows, (6, 0, 0, 0x7FFF0000)])
        )
        prctl = ctypes.CDLL(None).prctl
        prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_ulong]
        assert prctl(38, 1, None, 0, 0) == 0
        assert prctl(22, 2, struct.pack("HP", len(rows) + 1, ctypes.addressof(code)), 0, 0) == 0

    return restrict


@pytest.mark.parametrize(
    ("lacks", "says"),
    [
        ((), "passed     confine    The login node confines a page with Landlock"),
        ((LANDLOCK,), "passed     confine    The login node confines a page with a mount namespace"),
        ((LANDLOCK, UNSHARE), "unchecked  confine    The login node cannot confine a page (landlock: not in this"),
    ],
)
def test_doctor_and_each_result_say_what_a_node_offers(local_guide, lacks, says):
    local_guide.site(confine=True, scheduler="none")
    local_guide.page(block("true"), block("false"))
    done = local_guide.cli("doctor", "--site=demo", preexec_fn=without(*lacks))
    assert done.returncode == 0 and says in done.stdout, done.stdout
    run = local_guide.finish(local_guide.start(preexec_fn=without(*lacks)))
    assert run.statuses == ["passed", "failed"]
    assert ["ran unconfined on the login node" in str(each["adaptations"]) for each in run.results] == [
        len(lacks) == 2
    ] * 2


def test_doctor_asks_a_compute_node_and_looks_at_writable(guide):
    guide.site(confine=True, writable=["/scratch/$USER/missing"])
    guide.page(block("true"))
    done = guide.cli("doctor", "--site=demo", "--job", f"--ssh-config={guide.remote.cluster.ssh_config}")
    assert "The compute node node01 confines a page with Landlock" in done.stdout, done.stdout
    assert done.returncode == 1 and "`writable` names /scratch/student/missing" in done.stdout


def test_a_job_on_a_node_that_offers_neither_runs_and_says_so(guide):
    guide.site(confine=True)
    # The launcher on that node is told to use a mechanism that there is not.
    results = guide.follow(
        block("sed -i 's/ mechanism= / mechanism=other /' $GUIDECHECK_STATE/confinement/launch"),
        block("sbatch --wrap true"),
        block("srun true"),
    )
    assert results.statuses == ["passed"] * 3, results.messages
    assert ["ran unconfined on" in str(result.adaptations) for result in results] == [False, True, True]


# Like PBS's, each command asks a setuid program who is calling. A job runs at once, as a new login.
PROVES = (
    '[ "$($top/bin/iff -u)" = "$(stat -c %u $top/bin/iff)" ] && grep -q "NoNewPrivs:.0" /proc/self/status || exit 9'
)
PBS = {
    "qsub": "echo >>$top/count; n=$(wc -l <$top/count); for s; do :; done; folder=$PWD; cd $top\n"
    'env -i PATH=$top/bin:/usr/bin:/bin HOME=$top PBS_JOBID=$n.head "$s" >$folder/job.sh.o$n 2>&1\n'
    'printf "Job Id: $n.head\\n    job_state = F\\n    Exit_status = $?\\n    Join_Path = oe\\n" >$top/job.$n\n'
    'printf "    Output_Path = head:$folder/job.sh.o$n\\n\\n" >>$top/job.$n; echo $n.head',
    "qstat": 'case $* in --version) echo pbs_version = 23.06 ;; "-f -t"*) cat $top/job.* ;;\n'
    '"") echo "$SEEN $PWD"; cat; exit 3 ;; esac',
    "qselect": ":",
    "qdel": ":",
}


@pytest.mark.parametrize("mechanism", ["landlock", "namespace"])
def test_a_setuid_client_works_in_the_shell_and_in_a_job(local_guide, mechanism):
    if "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("setuid is switched off for the tests themselves")
    top = local_guide.root
    for name, text in PBS.items():
        local_guide.write(f"bin/{name}", f"#!/bin/bash\ntop={top}\n{PROVES}\n{text}\n").chmod(0o755)
    iff = Path(shutil.copy("/usr/bin/id", top / "bin/iff"))
    if os.getuid() == 0 and not os.statvfs(top).f_flag & os.ST_NOSUID:
        os.chown(iff, 65534, 65534)
        iff.chmod(0o4755)
    local_guide.site(confine=mechanism, setup=f"export PATH={top}/bin:$PATH")
    status = "cat /proc/self/uid_map; grep NoNewPrivs /proc/self/status"
    results = local_guide.follow(
        block(f"#!/bin/sh\n#PBS -N job\n{status}\nqstat </dev/null || echo qstat gave $?", title="job.sh"),
        block("qsub job.sh", "expect='qstat gave 3'"),
        block('test "$(echo in | SEEN=yes qstat; echo $?)" = "yes $PWD\nin\n3"'),
        block(f"sh -c {top}/bin/qselect; test $? = 9" if mechanism == "landlock" else "true", "strict=false"),
    )
    assert results.statuses == ["passed"] * 4, results.messages
    log = results[1].jobs[0].log
    assert "NoNewPrivs:\t1" in log if mechanism == "landlock" else "4294967295" not in log
    assert "unconfined" not in str(results[1].adaptations)


@pytest.mark.parametrize(
    ("value", "meant"), [("true", True), ("no", False), ("namespace", "namespace"), ("bwrap", None)]
)
def test_the_key_takes_a_switch_or_a_mechanism(tmp_path, value, meant):
    (tmp_path / "checks/sites").mkdir(parents=True)
    (tmp_path / "checks/sites/demo.yml").write_text(f"connect: rehearsal\nconfine: {value}\n")
    if meant is None:
        with pytest.raises(InputError, match=r"demo.yml:2.*true, false, landlock or namespace"):
            Project(tmp_path).site("demo")
    else:
        assert Project(tmp_path).site("demo").confine == meant


@pytest.mark.parametrize(("entry", "says"), [("cache", "no full path"), ("$NOT_SET/cache", "is not set")])
def test_a_bad_entry_of_writable_is_an_error(local_guide, entry, says):
    local_guide.site(writable=[entry])
    (result,) = local_guide.follow(block("true"))
    assert result.status == "error" and f"`writable` names {entry}" in result.message and says in result.message


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("/usr/bin/rm: cannot remove '/a/b c': Permission denied", "/a/b c"),
        ("mkdir: cannot create directory ‘/a/b’: Read-only file system", "/a/b"),
        ("/spool/slurm_script: line 3: out.txt: Permission denied", "out.txt"),
        ("sh: 1: cannot create /a/b: Permission denied", "/a/b"),
        ("Error: EACCES: permission denied, open '/a/b'", "/a/b"),
        ("java.io.FileNotFoundException: /a/b (Permission denied)", "/a/b"),
        ("open /a/b: permission denied", "/a/b"),
        ('rsync: [receiver] mkstemp "/a/.b.x" failed: Permission denied (13)', "/a/.b.x"),
        ("git@example.org: Permission denied (publickey).", None),
        ("scancel: error: Access/permission denied", None),
    ],
)
def test_a_complaint_gives_its_path(line, path):
    assert [stopped.paths_in(each)[0] for each in stopped.refusals(f"before\n{line}\nafter")] == [path] * bool(path)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("/ab '\":$.{}\n(", max_size=40))
def test_a_path_is_always_taken_from_the_line(text):
    line = f"{text}: Permission denied"
    assert all(path and path in line for path in [*stopped.paths_in(line), *stopped.mentioned(line)])


WORDS = shlex.split("-n 2 -n2 -lv -lN --ntasks --ntasks=2 --exclusive --exclusive=user --job-n -J -K -K1 -- - prog")


@settings(derandomize=True, max_examples=5, deadline=None)
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=6), min_size=40, max_size=40))
def test_the_shell_finds_a_command_where_python_does(lines):
    code = confine._clients_code() + "declare -A given\n"
    code += "".join(
        f'words=({" ".join(words)} prog x) at=0; read_options srun; echo "${{words[*]:at}}"\n' for words in lines
    )
    printed = subprocess.run(["bash"], input=code, text=True, capture_output=True, check=True).stdout
    assert printed.splitlines() == [" ".join(DIALECTS["srun"].options.parse([*each, "prog", "x"])[1]) for each in lines]
