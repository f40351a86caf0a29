"""Runs the examples of docs/ansible.md."""

from manual.examples import examples


@examples("ansible.md", play="Sign off the compute nodes", groups="groups:")
def test_the_play_passes_on_each_node_and_its_rescue_names_a_fault(guide, play, groups):
    guide.site(run=[], **groups.yaml)
    guide.write("checks/good.yml", play.text)
    guide.write("checks/wrong.yml", play.text.replace("wavelib/5.4", "wavelib/9").replace("=/scratch", "=/absent"))

    run = guide.pytest("checks")

    assert run.statuses == ["passed"] * 5 + ["failed"] * 3, run.output
    assert all("2 of 2 nodes passed" in each["message"] for each in run.results[:5])
    assert "node01 has no /scratch" in run.results[5]["message"]
    assert "Rebuild it: " in run.results[7]["message"]
