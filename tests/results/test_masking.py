import getpass
import json
from pathlib import Path

import pytest

from guidecheck.results import JobResult
from guidecheck.results.masking import Mask

from support.harness import block
from support.records import result

RUN = "20260101-020000-ab12"
MASK = Mask(["it's ann+1", "one\ntwo-lines", " "], ["ann", "user"], ["/my home/ann/gc"], RUN)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("ann@login /scratch/ann/x ann_1 \x1b[32mann", "<user>@login /scratch/<user>/x <user>_1 \x1b[32m<user>"),
        ("cannot annotate ann2 joann", "cannot annotate ann2 joann"),
        (f"in /my home/ann/gc/{RUN}-00ff-my-page/home/env.", "in <workspace>/env."),
        (f"PATH=/bin:/gpfs/ann/{RUN}-00ff-p/state/bin", "PATH=/bin:<workspace>/state/bin"),
        (f"/scratch/ann/guidecheck-{RUN}-00ff/x", "/scratch/<user>/<run>/x"),
        ("it's ann+1, 'it'\"'\"'s ann+1', it%27s%20ann%2B1", "<secret>, '<secret>', <secret>"),
        ("two-lines", "<secret>"),
    ],
)
def test_what_is_masked(text, masked):
    assert MASK.text(text) == masked


def test_every_text_is_masked_but_what_history_goes_by():
    texts = dict.fromkeys(("message", "output", "command", "workspace"), "ann")
    more = {"adaptations": ("ann",), "jobs": (JobResult("1", "FAILED", log="ann"),), "details": {"a": [{"b": "ann"}]}}
    masked = MASK.result(result("ann", path="ann/ann.md", **texts, **more))
    assert {key for key, value in vars(masked).items() if "ann" in repr(value)} == {"id", "path", "digest"}


def test_a_run_shows_no_secret_and_records_no_account(local_guide):
    local_guide.site(secrets=["token"], replace={"<TOKEN>": "{{ token }}"})
    local_guide.page(block('id -un; pwd; echo "<TOKEN>"; ls "/<TOKEN>"'))
    local_guide.write(
        "checks/test_it.py", "def test_it(host):\n    print(word := 'hun' + 'ter2')\n    assert not word\n"
    )
    run = local_guide.pytest("--junitxml=junit.xml", "--site-var=token=hunter2", "site_docs/page.md::demo", "checks")
    (stored,) = (local_guide.root / ".guidecheck/results").glob("*.json")
    assert (run.statuses, run.record["whole"]) == (["failed", "failed"], False)
    assert json.loads(stored.read_text()) == run.record
    for text in (run.output, (local_guide.root / "junit.xml").read_text(), stored.read_text()):
        assert "hunter2" not in text
        assert "secret" in text
    assert run.results[1]["output"].startswith("<user>\n<workspace>\n<secret>\n")
    assert (run.results[1]["workspace"], Path(run.kept).is_dir()) == ("<workspace>", True)
    assert f"\n    {getpass.getuser()}\n" in run.output


def test_a_misspelt_secret_stops_the_run(local_guide):
    local_guide.site(secrets=["tokn"], vars={"token": "x"})
    local_guide.page(block("true"))
    run = local_guide.pytest()
    assert (run.returncode, run.record) == (4, {})
    assert "Did you mean 'token'?" in run.output
