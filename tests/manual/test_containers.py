"""The manual's examples of containers and MPI."""

from manual.examples import examples

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.sites import Project

from support.harness import block


@examples("rehearsal.md", site="apptainer: true")
def test_a_rehearsal_has_its_own_image_in_the_place_of_one_that_is_pulled(local_guide, site):
    local_guide.site(connect="rehearsal", **site.yaml)
    page = read_page(local_guide.page(block("apptainer build python.sif docker://python:3.12")))
    [step] = plan_page(page, Project(local_guide.root).site("demo")).steps
    assert step.commands[0].text == "apptainer build python.sif /rehearsal/base.sif"
