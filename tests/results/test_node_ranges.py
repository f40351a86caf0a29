import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.results.nodes.ranges import expand, in_ranges


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ([f"n{number:03}" for number in range(1, 251)], "n[001-250]"),
        (["n10", "n9", "n1", "gpu1", "login"], "gpu1,login,n[1,9-10]"),
        (["n1", "n02", "n03"], "n[1,02-03]"),
        (["r1n1.hpc", "r1n2.hpc", "r2n1.hpc"], "r1n[1-2].hpc,r2n1.hpc"),
    ],
)
def test_names_are_joined(names, text):
    assert in_ranges(names) == text
    assert sorted(expand(text)) == sorted(names)


def test_two_ranges_in_one_name_multiply():
    assert expand("r[1-2]n[08-09]") == ["r1n08", "r1n09", "r2n08", "r2n09"]


@pytest.mark.parametrize(
    "text", ["", "n[1-", "n[4-1]", "n[a]", "n1,", "n1 n2", "n[]", "n[1-9999999999]", "[1-9999][1-9999]"]
)
def test_what_is_no_list_is_refused(text):
    with pytest.raises(ValueError, match=r"\. (Write|Check)"):
        expand(text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sets(st.text("n019-.", min_size=1, max_size=5), min_size=1))
def test_any_names_are_read_back(names):
    assert sorted(expand(in_ranges(names))) == sorted(names)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("n01[]-, ٣", max_size=9))
def test_any_text_gives_names_or_a_message(text):
    try:
        assert all(name and "[" not in name for name in expand(text))
    except ValueError as error:
        assert ". Write it like" in str(error)
