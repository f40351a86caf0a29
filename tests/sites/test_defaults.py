import pytest

from guidecheck.sites import Site


@pytest.mark.parametrize("section", ["submit", "limits", "lint", "rehearsal"])
def test_a_section_that_is_left_out_is_the_same_as_an_empty_one(section):
    left_out, empty = (getattr(Site(connect="local://", **given), section) for given in ({}, {section: {}}))
    assert left_out == empty
    assert left_out.model_dump() == empty.model_dump()


def test_a_rehearsals_own_defaults_are_the_same_as_empty_sections():
    given = {"pip": {}, "partitions": {"batch": {}}}
    left_out, empty = (Site(connect="rehearsal", rehearsal=each).rehearsal for each in ({}, given))
    assert left_out.model_dump() == empty.model_dump()
