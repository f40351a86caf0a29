"""What a run shows: on a terminal, in a failure's report, and in JUnit."""

from pathlib import Path
from xml.etree import ElementTree

from support.harness import block
from support.processes import on_terminal


def test_a_failure_shows_all_that_a_maintainer_needs(guide):
    script = block("#!/bin/bash\nseq 1000 1100\nls /no/such/place", title="job.sh")
    guide.page(script, block("sbatch job.sh"), block("true"))
    run = guide.pytest()
    assert (run.returncode, run.statuses) == (1, ["passed", "failed", "blocked"])
    report, job = run.output.partition("FAILURES")[2], run.results[1]["jobs"][0]["id"]
    for part in ("site_docs/page.md:6: ", "command\n    ls /no/such/place", f"Submitted batch job {job}"):
        assert part in report
    assert f"job {job}: FAILED" in report and "1100\n" in report and "1001\n" not in report
    assert "Traceback" not in report and ".py:" not in report
    kept = report.partition("workspace kept in\n")[2].split()[0]
    assert "job.sh" in guide.remote.sh(f"ls {kept}")
    assert "demo : passed=1   failed=1   error=0   known=0   blocked=1   unchecked=0" in report


def test_junit_tells_failure_from_error_from_skipped(local_guide):
    local_guide.site(limits={"step": "1s"})
    local_guide.page(block("true", "id=fine"), block("false", "id=wrong"), block("true", "id=after"), name="a.md")
    local_guide.page(block("false", "id=known known=why"), block("sleep 60", "id=capped"), name="b.md")
    run = local_guide.pytest("--junitxml=junit.xml")
    suite = ElementTree.parse(local_guide.root / "junit.xml").find("testsuite")
    assert {case.get("name"): [child.tag for child in case] for case in suite.iter("testcase")} == {
        "fine": [],
        "wrong": ["failure"],
        "after": ["skipped"],
        "known": ["skipped"],
        "capped": ["error"],
    }
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "1", "1", "2"]
    assert Path(run.kept).is_dir()
    assert run.record["whole"]


def test_a_terminal_shows_what_is_running_and_what_is_queued(guide):
    flag = guide.root / "go"
    guide.site("here", connect="local://", workspace=str(guide.root / "work"), run=["b.md"])
    guide.site(run=["a.md"])
    guide.page(block("sbatch -J shown --begin=now+1hour --wrap true", "id=job"), name="a.md")
    guide.page(block(f"until test -e {flag}; do sleep 0.1; done", "id=busy"), name="b.md")
    config = f"--ssh-config={guide.remote.cluster.ssh_config}"
    with on_terminal(guide.root, "pytest", "--site=all", config, "-n2") as terminal:
        terminal.expect("queued   \x1b[0m site_docs/a.md::demo::job")
        terminal.expect("running  \x1b[0m site_docs/b.md::here::busy")
        flag.touch()
        guide.remote.sh("scontrol update job $(squeue -h -n shown -o %i) StartTime=now")
        terminal.expect("2 passed")
        assert terminal.process.wait() == 0
    assert terminal.seen.rfind("\x1b[?25h") > terminal.seen.rfind("\x1b[?25l"), "the cursor stays hidden"
