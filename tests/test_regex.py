"""Patterns that are compiled when they are first used."""

import importlib
import re
from pathlib import Path

import pytest

import guidecheck
from guidecheck import regex


def test_a_lazy_pattern_serves_as_a_compiled_one():
    pattern = regex.lazy_regex(r"(?P<word>a+)", re.IGNORECASE)
    assert pattern.search("bAa")["word"] == "Aa"
    assert re.sub(pattern, "-", "bAab") == "b-b"
    assert (pattern.pattern, pattern.groups, pattern.flags & re.IGNORECASE) == ("(?P<word>a+)", 1, re.IGNORECASE)


def test_it_is_not_compiled_before_its_use():
    pattern = regex.lazy_regex("(")
    with pytest.raises(re.error):
        pattern.match("")


def test_every_pattern_of_the_source_compiles():
    top, patterns = Path(guidecheck.__file__).parent, []
    for path in top.rglob("*.py"):
        if "lazy_regex(" in path.read_text():
            name = ".".join(path.relative_to(top.parent).with_suffix("").parts).removesuffix(".__init__")
            patterns += _patterns_in(vars(importlib.import_module(name)).values(), depth=4)
    assert len(patterns) > 600
    assert all(pattern.groups >= 0 for pattern in patterns)


def _patterns_in(values, depth):
    for value in values:
        if isinstance(value, re.Pattern):
            yield value
        elif depth and isinstance(value, dict | list | tuple):
            yield from _patterns_in([*value.items()] if isinstance(value, dict) else value, depth - 1)
