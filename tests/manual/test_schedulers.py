"""The manual's pages on LSF and on all the schedulers."""

import pytest
from manual.examples import code, examples, table
from schedulers.test_lsf_stand_in import Site

from guidecheck.schedulers import SPECS, SUPPORTED
from guidecheck.sites import Project

from support.harness import block


@pytest.mark.cluster
@examples("lsf.md", script="#BSUB")
def test_an_lsf_job_on_the_stand_in(tmp_path, script):
    results = Site(tmp_path).follow(block(script.text, title="job.lsf"), block("bsub < job.lsf", 'expect="Hello from"'))
    assert results.statuses == ["passed", "passed"], results.messages


@examples("schedulers.md", key="scheduler:")
def test_a_site_file_names_its_scheduler(tmp_path, key):
    (tmp_path / "checks/sites").mkdir(parents=True)
    (tmp_path / "checks/sites/demo.yml").write_text(f"connect: local://\n{key.text}")
    assert Project(tmp_path).site("demo").scheduler == "lsf"


def test_the_table_has_each_scheduler_and_says_which_are_linted():
    rows = table("schedulers.md", "Schedulers")
    assert {name for row in rows for name in code(row[1])} == set(SUPPORTED)
    for spec in SPECS.values():
        linted = {row[2] for row in rows if code(row[1]) == [spec.name] or row[0] == spec.title}
        assert linted == {"Yes" if spec.dialects[0].options.values else "No"}
