"""The manual's examples of containers and MPI."""

from manual.examples import examples

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Project

from support.harness import Guide, block


@examples("rehearsal.md", site="apptainer: true")
def test_a_rehearsal_has_its_own_image_in_the_place_of_one_that_is_pulled(local_guide, site):
    local_guide.site(connect="rehearsal", **site.yaml)
    page = read_page(local_guide.page(block("apptainer build python.sif docker://python:3.12")))
    [step] = plan_page(page, Project(local_guide.root).site("demo")).steps
    assert step.commands[0].text == "apptainer build python.sif /rehearsal/base.sif"


@examples("containers.md", session="Apptainer> exit")
def test_a_session_in_a_container(tmp_path, own_cluster, session):
    guide = Guide(tmp_path, own_cluster(apptainer=True, openmpi=True, images=["/apps/images/python.sif"]))
    results = guide.follow(block(session.text, label="console"))
    assert results.statuses == ["passed"], results.messages
