import shlex

import pytest

from guidecheck.sites.templates import TemplateError, holds, render, resolve


def test_shell_text_around_a_template_is_kept():
    assert render("echo ${#a[@]} {{ n }} <&>\n", {"n": 2}) == "echo ${#a[@]} 2 <&>\n"


def test_quote():
    assert shlex.split(render("ls {{ f | quote }}", {"f": "it's; $x"})) == ["ls", "it's; $x"]


@pytest.mark.parametrize("text", ["{{ project }}", "{{ project | quote }}", "{{ [project] }}", "{{ project.x }}"])
def test_an_undefined_variable_is_named_with_its_cure(text):
    with pytest.raises(TemplateError, match=r"'project' has no value.*local\.yml.*--site-var project="):
        render(text, {})


@pytest.mark.parametrize(
    ("text", "says"), [("{{ a", "bad template"), ("{{ 1 / 0 }}", "by zero"), ("{{ ''.__class__ }}", "unsafe")]
)
def test_other_faults(text, says):
    with pytest.raises(TemplateError, match=says):
        render(text, {})


def test_variables_use_each_other_in_any_order():
    variables = {"all": [{"at": "{{ home }}/x"}, 3], "home": "/p/{{ user }}", "user": "ada"}
    assert resolve(variables) == {"all": [{"at": "/p/ada/x"}, 3], "home": "/p/ada", "user": "ada"}


def test_a_circle_of_variables():
    with pytest.raises(TemplateError, match="a -> b -> a"):
        resolve({"a": "{{ b }}", "b": "{{ a }}"})


@pytest.mark.parametrize("word", ["off", "No", "0"])
def test_a_search_that_finds_something_holds_whatever_it_finds(word):
    assert holds(f"out | regex_search('{word}')", {"out": f"ECC: {word}"})
    assert not holds(f"out | regex_search('{word}')", {"out": "ECC: on"})
    assert not holds(f"out | regex_search('{word}') | bool", {"out": f"ECC: {word}"})
