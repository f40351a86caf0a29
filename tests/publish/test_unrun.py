"""A script that was only saved, or a probe that has failed since, keeps a page from being verified."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from guidecheck.cli import app
from guidecheck.pages import read_page
from guidecheck.plan.probes.planner import plan_probes
from guidecheck.publish.guide import CheckedGuide

from support.harness import block
from support.published import Published
from support.records import result, write_record

SCRIPT = "#!/bin/bash\n#SBATCH -p nosuch\nmodule load gone/1\npython train.py"
JOB, TRAIN = block(SCRIPT, title="job.sh"), block("import model", label="python", title="train.py")
HERE = block(f"cat > job.sh <<'END'\n{SCRIPT}\nEND")


def check(guide):
    return CheckedGuide(guide.root).report(guide.root / "site_docs/page.md").checks[0]


def status(guide):
    return json.loads((guide.root / "site/status/demo.json").read_text())


@pytest.mark.parametrize(
    ("page", "unrun"),
    [
        (JOB + block("sbatch -t 5 ./job.sh"), 0),
        (JOB + block("id=$(qsub job.sh)"), 0),
        (JOB + block("sbatch < job.sh"), 0),
        (JOB + block("cat job.sh | sbatch"), 0),
        (JOB + block("chmod +x job.sh; ./job.sh"), 0),
        (JOB + block('for f in *.sh; do sbatch "$f"; done'), 0),
        (JOB + block("cp job.sh mine.sh\nsbatch mine.sh"), 0),
        (JOB + block("sbatch job.sh", title="all.sh") + block("bash all.sh"), 0),
        (JOB + '<!-- guidecheck: hidden="sbatch job.sh" -->\n', 0),
        (JOB + block("sbatch job.sh") + block(SCRIPT, label="text"), 0),
        (block("x = 1", label="python", title="model.py") + TRAIN + JOB + block("sbatch job.sh"), 0),
        (HERE + block("sbatch job.sh"), 0),
        (block("a: 1", label="yaml", title="env.yml") + block("export A=1", title="~/.bashrc"), 0),
        (JOB, 1),
        (HERE, 1),
        (TRAIN, 1),
        (TRAIN + block("x = 1  # see train.py", label="python", title="a.py") + block("python a.py"), 1),
        (TRAIN + JOB, 2),
        (JOB + block("cat job.sh; chmod +x job.sh; echo sbatch job.sh  # sbatch job.sh"), 1),
        (JOB + block("bash -n job.sh; sbatch --test-only job.sh"), 1),
        (JOB + block("sbatch other-job.sh"), 1),
        (JOB + block("f=other.sh; sbatch $f"), 1),
        (JOB + block("sbatch job.sh", 'skip="slow"'), 1),
        (JOB + block("sbatch job.sh", title="all.sh"), 2),
        (JOB + JOB + block("sbatch job.sh"), 1),
        (block("sbatch job.sh || true") + JOB, 1),
        (block(SCRIPT, title="a/job.sh") + block(SCRIPT, title="b/job.sh") + block("sbatch a/job.sh"), 1),
        (block(SCRIPT) + block("true"), 1),
        (block(SCRIPT, label="slurm") + block("true"), 1),
    ],
    ids=lambda value: "" if isinstance(value, str) else None,
)
def test_only_a_script_that_a_step_uses_is_verified(tmp_path, page, unrun):
    guide = Published(tmp_path, page)
    guide.record(**{"step-2": {"status": "unchecked"}} if "skip" in page else {})
    found = check(guide)
    assert (len(found.unrun), found.status.label) == (unrun, "Verified in part" if unrun else "Verified")


def test_the_guide_its_status_and_steps_say_which_scripts_were_not_run(tmp_path):
    guide = Published(tmp_path, "# Page\n\n" + JOB + block("#SBATCH -t 5\nhostname") + block("true"))
    guide.record()
    page = guide.build()
    banner = page.select_one(".gc-standing").text
    assert "Verified in part" in banner and "1 of 3 code blocks checked" in banner
    assert [each.text for each in page.select(".gc-word")] == [
        "!The script was saved but never submitted",
        "!The job script was never saved or submitted",
        "✓Passed",
    ]
    (row,) = status(guide)["pages"]
    assert (row["label"], row["checked"], row["total"]) == ("Verified in part", 1, 2)
    assert status(guide)["summary"] == "1 of 1 pages verified, 1 in part"
    assert "Verified in part" in (tmp_path / "site/status/index.html").read_text()
    saved, nameless, run = CliRunner().invoke(app, ["steps", str(tmp_path / "site_docs/page.md")]).stdout.splitlines()
    assert "saved but never submitted" in saved and "never saved or submitted" in nameless and "never" not in run


def probe(guide, days_ago, status, target="live", **changes):
    probes = plan_probes(read_page(guide.root / "site_docs/page.md"), check(guide).site)
    fields = {"kind": "probe", "target": target, "message": "No module wave/1"}
    results = [result(each.name, status, **{"digest": each.digest, **fields, **changes}) for each in probes]
    write_record(guide.root / ".guidecheck/results", datetime.now(UTC) - timedelta(days=days_ago), results, whole=False)


def test_a_newer_failed_probe_is_shown_everywhere(tmp_path):
    guide = Published(tmp_path, "# Page\n\n" + block("module load wave/1"))
    guide.record(3)
    probe(guide, 2, "failed")
    page = guide.build()
    assert page.select_one(".gc-standing").text.startswith("✗Failing on Demo since")
    assert page.select_one(page.select_one(".gc-standing a")["href"]).span.text == "✗Modules: Failed"
    assert status(guide)["state"] == status(guide)["pages"][0]["state"] == "failing"
    assert "No module wave/1" in (tmp_path / "site/status/index.html").read_text()


@pytest.mark.parametrize(
    ("events", "label", "words"),
    [
        ("run failed passed", "bash", "Verified"),
        ("run failed run", "bash", "Verified"),
        ("run failed error", "bash", "Failing"),
        ("run failed outage", "bash", "Failing"),
        ("run failed run failed", "bash", "Failing"),
        ("failed", "bash", "Failing"),
        ("run rehearsed", "bash", "Verified"),
        ("run other-text", "bash", "Verified"),
        ("run failed run", "text", "Verified in part"),  # No run tries that block.
        ("run failed run passed", "text", "Verified"),
    ],
)
def test_a_failed_probe_stands_until_it_is_seen_mended(tmp_path, events, label, words):
    guide = Published(tmp_path, block("module load wave/1", label=label) + block("true"))
    odd = {"rehearsed": {"target": "rehearsal"}, "other-text": {"digest": "old"}}
    for place, event in enumerate(events.split()):
        if event in ("run", "outage"):
            guide.record(5 - place, **{name: {"status": "error"} for name in ("step", "step-2") if event == "outage"})
        else:
            probe(guide, 5 - place, "failed" if event in odd else event, **odd.get(event, {}))
    assert check(guide).status.label == words
