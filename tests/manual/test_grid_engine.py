"""The manual's examples of Grid Engine."""

from manual.examples import examples, table

from guidecheck.rehearsal import Cluster
from guidecheck.shell import logged_in
from guidecheck.sites import Project
from guidecheck.sites.rehearsal import GridEngine

from support.harness import Remote, block


@examples("grid-engine.md", script="#$ -cwd", site="grid_engine:")
def test_a_job_on_the_rehearsal_that_is_described(local_guide, script, site):
    local_guide.site(connect="rehearsal", workspace="~/guidecheck", **site.yaml)
    with Cluster.of(Project(local_guide.root).site("demo")) as cluster, logged_in(cluster.route) as route:
        local_guide.remote = Remote(cluster, route)
        results = local_guide.follow(block(script.text, title="job.sh"), block("qsub job.sh", 'expect="from 2 slots"'))
    assert results.statuses == ["passed", "passed"], results.messages


def test_the_table_has_every_key():
    assert [row[0].strip("`") for row in table("grid-engine.md", "On a rehearsal")] == list(GridEngine.model_fields)
