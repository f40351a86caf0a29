"""How much of a guide was followed, and `--site-depth run PATH`."""

import pytest

from support.harness import block

JOB = "#!/bin/bash\n#SBATCH -t 5\ndate"


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_the_recap_and_the_record_rank_what_was_not_followed(guide, workers):
    guide.site(run=["page.md"], probe=["probed.md"])
    tabs = "".join(f'=== "{name}"\n\n    ```bash\n    true\n    ```\n\n' for name in "AB")
    guide.page(block(JOB, title="j.sh"), block("sbatch j.sh"), block(JOB + " -u"), tabs, block("x", "skip=why"))
    guide.page(block("module load wavelib"), name="probed.md")
    guide.page(block("true"), block(JOB), block("print(1)", label="python"), name="unlisted.md")
    run = guide.pytest(*workers)
    assert run.record["sites"]["demo"]["coverage"] == {
        "commands": 6,
        "commands_followed": 2,
        "scripts": 3,
        "scripts_followed": 1,
        "reasons": {"not-run": 3, "skipped": 1, "not-inferred": 1, "tab": 1},
    }
    assert "followed: 2 of 6 commands and 1 of 3 job scripts (33%)" in run.output
    assert "3  the page is not followed; cure: guidecheck adopt PAGE --site demo" in run.output


def test_a_script_is_not_followed_unless_its_submission_passes(guide):
    guide.page(block(JOB + "; false", title="j.sh"), block("sbatch j.sh"))
    coverage = guide.pytest().record["sites"]["demo"]["coverage"]
    assert (coverage["scripts_followed"], coverage["reasons"]) == (0, {"failed": 2})


def test_depth_run_follows_the_pages_named_with_inference(local_guide):
    local_guide.site(run=["page.md", "!more/draft.md"])
    local_guide.page(block("false"))
    for name in ("more/a.md", "more/draft.md"):
        local_guide.page("Type `echo hello`.", name=name)
    assert "--site-depth run" in local_guide.pytest("site_docs/more/a.md").output
    for path, page in (("more", "more/a.md"), ("more/draft.md", "more/draft.md")):
        run = local_guide.pytest("--site-depth", "run", f"site_docs/{path}")
        assert [(each["path"], each["output"].strip()) for each in run.results] == [(f"site_docs/{page}", "hello")]
        assert "followed: 1 of 1 commands" in run.output
    assert local_guide.pytest("--site-depth", "run").statuses == ["failed"]
