import getopt

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from guidecheck.syntax.options import Options, last_values, words_of

TABLE = Options("t:time= H:hold v:verbose test-only")
NAMES = {"t": "time", "H": "hold", "v": "verbose"}
WORDS = ["-t", "-t5", "-Hv", "-vt", "--time", "--time=", "--ti=1", "--hold", "--te", "--", "-", "a b", "job.sh"]
seeded = settings(derandomize=True, max_examples=300, deadline=None)


@seeded
@given(st.lists(st.sampled_from(WORDS), max_size=6), st.booleans())
def test_it_agrees_with_getopt(words, permute):
    try:
        read = getopt.gnu_getopt if permute else getopt.getopt
        pairs, operands = read(words, "t:Hv", ["time=", "hold", "verbose", "test-only"])
    except getopt.GetoptError:
        assume(False)
    options, rest = TABLE.parse(words, permute)
    assert [(each.name, each.value or "") for each in options] == [(NAMES.get(k[1:], k[2:]), v) for k, v in pairs]
    assert rest == operands
    assert last_values(TABLE.parse(words_of(options))[0]) == last_values(options)


@pytest.mark.parametrize(
    ("words", "operands"), [("--ours a job.sh", ["job.sh"]), ("--ours job.sh a", ["job.sh", "a"]), ("--ours a", ["a"])]
)
def test_an_unknown_option_never_takes_the_program(words, operands):
    assert TABLE.parse(words.split())[1] == operands
