"""Full disks, odd accounts and crowds."""

import errno
import shutil
from contextlib import ExitStack, closing

from guidecheck.rehearsal import host, parts
from guidecheck.runner import Access, Run, ledger
from guidecheck.runner.jobs import queue
from guidecheck.shell import Route, logged_in
from guidecheck.sites import Project

from support.harness import Guide, Remote, block

FILL = "cat /dev/zero >filler || true"
NOISE = "printf 'Welcome, with no newline'; sh -c 'printf Warning >&2'\n"


def test_a_full_disk_on_the_site_is_an_error(tmp_path, own_cluster):
    guide = Guide(tmp_path, own_cluster())
    guide.site(workspace="/run/work", limits={"keep": 0})  # the rehearsal's one small file system
    pages = [
        [block(FILL), block("echo data >file")],
        [block(FILL), block("print(1)", label="python", title="a.py")],
        [block(FILL), block("echo data >file", "exit=nonzero")],
        [block(FILL), block("sbatch --wrap true")],
        [block(f"#!/bin/bash\n{FILL}\necho data >file\ntrue", title="job.sh"), block("sbatch job.sh")],
    ]
    for page in pages:
        results = guide.follow(*page)
        assert results.statuses == ["passed", "error"], results.messages
        assert "No space left" in results[1].message
    guide.remote.sh("cat /dev/zero >/run/filler", check=False)
    results = guide.follow(block("true"))
    assert results.statuses == ["error"], results.messages
    assert guide.remote.sh("squeue -h -t PD,R") == ""


def test_a_full_disk_here_is_an_error_and_leaves_no_job(guide, monkeypatch):
    def write_whole(path, text):
        if (guide.remote.cluster.root / "tmp/disk-is-full").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, text)

    real = queue.write_whole
    monkeypatch.setattr(queue, "write_whole", write_whole)
    monkeypatch.setattr(ledger, "write_whole", write_whole)
    submit = "sbatch -J full-here --wrap 'sleep 300'"
    results = guide.follow(block(submit, "wait=false"), block("touch /tmp/disk-is-full"), block(submit))
    assert results.statuses == ["passed", "passed", "error", "blocked"], results.messages
    assert "No space left" in results[2].message
    assert guide.remote.sh("squeue -h -t all -n full-here -o %T").split() in (["CANCELLED"], ["COMPLETING"])


def test_any_login_shell_will_do_however_noisy(tmp_path, own_cluster):
    cluster = own_cluster().cluster
    root = cluster.root
    tree = parts.unpacked(host.cache(), ("tcsh", "zsh"))
    accounts = (root / "etc/passwd").read_text()
    for name, profile in (("bash", ".bashrc"), ("tcsh", ".cshrc"), ("zsh", ".zshenv")):
        shutil.copy(shutil.which(name, path=f"{tree}/usr/bin:/usr/bin"), root / "tmp")
        (root / "etc/passwd").write_text(accounts.replace("/bin/bash", f"/tmp/{name}"))
        (root / "home" / cluster.user / profile).write_text(f"touch /tmp/read-{name}\n{NOISE}")
        with logged_in(Route(cluster.host, ("-F", str(cluster.ssh_config)))) as route:
            results = Guide(tmp_path, Remote(cluster, route)).follow(
                block("$ X='a!b'; echo \"$X\"\na!b", "reject=Welcome reject=Warning", label="console"),
                block("#!/bin/bash\necho ran\nfalse\necho", title="job.sh"),
                block("sbatch job.sh"),
            )
        assert results.statuses == ["passed", "passed", "failed"], results.messages
        assert results[2].command == "false"
        assert (root / f"tmp/read-{name}").exists()


def test_more_shells_than_sshd_allows_on_one_connection(tmp_path, own_cluster):
    remote = own_cluster()
    guide = Guide(tmp_path, remote)
    access = Access(Run(Run.new_id(), tmp_path, tmp_path), Project(tmp_path).site("demo"), remote.route)
    with ExitStack() as stack:
        relays = [stack.enter_context(closing(access.connect())) for _ in range(12)]
        results = guide.follow(block("sbatch --wrap 'echo ran'", "expect=ran"))
        assert results.statuses == ["passed"], results.messages
        assert [relay.run("echo here").stdout for relay in relays] == ["here\n"] * 12
    assert "no more sessions" in remote.cluster.log("sshd")


def test_two_runs_at_once_leave_each_other_alone(guide):
    # The first run's job is still running when the second has cancelled all its jobs and cleared up.
    wait = "touch /tmp/first-began; until test -e /tmp/second-ended; do sleep 0.1; done"
    guide.page(block(f"sbatch --wrap '{wait}'"), name="first.md")
    guide.page(
        block("until test -e /tmp/first-began; do sleep 0.1; done"),
        block("sbatch --wrap 'sleep 300'", "wait=false"),
        block("scancel --me"),
        name="second.md",
    )
    first = guide.start("site_docs/first.md")
    second = guide.pytest("site_docs/second.md")
    (guide.remote.cluster.root / "tmp/second-ended").touch()
    first = guide.finish(first)
    assert (first.statuses, second.statuses) == (["passed"], ["passed"] * 4), first.output + second.output
    assert len(list(guide.root.glob(".guidecheck/results/**/*.json"))) == 2
    assert not list(guide.root.glob(".guidecheck/ledger/*.json"))
