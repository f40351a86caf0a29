"""Which node a sweep in pairs blames, with made-up jobs."""

from itertools import combinations

import pytest

from guidecheck.results import Status
from guidecheck.runner.actions import Outcome
from guidecheck.runner.actions.sweep.pairs import in_pairs


def swept(names, outcome_of, proven=""):
    """Each letter is a node. Gives the verdicts, and the pairs of each round."""
    rounds = []

    def run(pairs):
        rounds.append(["".join(pair) for pair in pairs])
        return {pair: outcome_of("".join(pair)) for pair in pairs}

    return in_pairs([list(names)], proven, run), rounds


def failed(verdicts):
    return "".join(name for name, each in verdicts.items() if each.failure)


@pytest.mark.parametrize("count", range(2, 9))
def test_a_bad_node_never_passes_and_is_named_if_most_are_good(count):
    names = "abcdefgh"[:count]
    for bad in ("".join(each) for size in range(count + 1) for each in combinations(names, size)):
        verdicts, _ = swept(names, lambda pair, bad=bad: Outcome("wrong" if {*pair} & {*bad} else ""))
        assert list(verdicts) == list(names)
        assert {*failed(verdicts)} >= {*bad}
        assert failed(verdicts) == bad or len(bad) * 2 >= count, bad


def test_good_nodes_take_one_round_and_an_odd_one_gets_a_partner():
    assert swept("abcde", lambda pair: Outcome())[1] == [["ab", "cd", "de"]]


def test_a_bad_link_fails_both_ends():
    verdicts, _ = swept("abcd", lambda pair: Outcome("slow" if pair == "ab" else ""))
    assert failed(verdicts) == "ab"
    assert verdicts["a"].failure.startswith("Only with b")


def test_a_busy_node_costs_its_partner_nothing():
    verdicts, _ = swept("abcd", lambda pair: Outcome("busy", unseen=Status.UNCHECKED) if "a" in pair else Outcome())
    assert (failed(verdicts), verdicts["a"].unseen) == ("a", Status.UNCHECKED)


def test_nodes_that_passed_before_only_serve_as_partners():
    verdicts, rounds = swept("abcdef", lambda pair: Outcome("wrong" * ("c" in pair)), proven="abdef")
    assert (list(verdicts), failed(verdicts), rounds) == (["c"], "c", [["cd"], ["ac"]])
