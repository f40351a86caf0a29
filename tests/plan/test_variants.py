"""`tabs: "*"`."""

import textwrap

from support.harness import block
from support.planning import actions, planned


def tabs(**bodies):
    return "".join(f'=== "{title}"\n\n{textwrap.indent(body, "    ")}' for title, body in bodies.items())


def ways(plan):
    return [actions(each) for each in plan.variants or (plan,)]


def test_sets_that_share_a_label_go_together(tmp_path):
    page = tabs(A=block("a1"), B=block("b1")) + block("both") + tabs(b=block("b2"), a=block("a2"))
    plan = planned(tmp_path, "# Go\n\n" + page, tabs="*")
    assert ways(plan) == [["a1", "both", "a2"], ["b1", "both", "b2"]]
    assert [step.name for step in plan.steps][2:4] == ["go-3", "go[B]"]


def test_every_nested_tab_is_reached(tmp_path):
    page = tabs(A=tabs(X=block("ax"), Y=block("ay")), B=block("b"))
    assert ways(planned(tmp_path, page, tabs="*")) == [["ax"], ["ay"], ["b"]]


def test_a_tab_that_the_site_names_settles_its_set(tmp_path):
    page = tabs(Heron=block("h"), Crane=block("c")) + "Then:\n\n" + tabs(X=block("x"), Y=block("y"))
    assert ways(planned(tmp_path, page, tabs=["Crane", "*"])) == [["c", "x"], ["c", "y"]]


def test_a_tab_with_no_step_is_not_followed(tmp_path):
    page = block("first") + tabs(A=block("a"), B=block("words", label="text"))
    assert ways(planned(tmp_path, page, tabs="*")) == [["first", "a"]]
