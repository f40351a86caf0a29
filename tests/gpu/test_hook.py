import ast
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck import gpu
from guidecheck.errors import GuidecheckError

SHOW = "import sys; print(__doc__, sys._getframe().f_lineno, sorted(globals()), ascii('é'))\n"
OPENINGS = [
    "",
    "\n",
    "#!/usr/bin/env python3\n",
    "  # a comment\n",
    '"""Café.\n\nMore."""  # a comment\n',
    '("doc");\n',
    '"""Doc."""\nfrom __future__ import (\n    annotations,\n)\n',
    "try:\n\timport nothing_of_that_name\nexcept ImportError:\n\tpass\n",
    "try:\n    def f(): pass\nfinally:\n    pass\n",
    "@staticmethod\ndef f():\n    'doc'\nclass C: pass\n",
    "if (x := 0) if 'é' else 1:\n    print('wrong')\n",
    "if(\n0): print('wrong')\n",
    "for x in 1, 2: print(x)\n",
    "while 0: pass\n",
    "with open(__file__) as f: pass\n",
    "match 1, 2:\n    case (1, y): print(y)\n",
    "(x) = 1\n",
]
SAVED = [
    *(f"{opening}{SHOW}".encode() for opening in OPENINGS),
    f'"""Doc."""\n\n{SHOW}'.replace("\n", "\r\n").encode("utf-8-sig"),
    SHOW.encode("utf-8-sig"),
    f"# a comment\n# -*- coding: latin-1 -*-\n{SHOW}".encode("latin-1"),
    b"",
    b"def f(): pass",
]


@pytest.mark.parametrize("source", SAVED)
def test_the_hook_runs_and_the_script_does_as_before(bench, source):
    before = bench.plain(source, ["-S"])
    assert before[0] == 0
    assert bench.run(source, ["-S"]) == before
    assert len(bench.texts()) == 1


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(OPENINGS), max_size=4), st.sampled_from(["\n", "\r\n"]), st.text())
def test_no_line_moves(openings, newline, path):
    source = "".join([*openings, SHOW]).replace("\n", newline).encode()
    result = gpu.hooked(source, path, path)
    changed = [old != new for old, new in zip(source.splitlines(), result.splitlines(), strict=True)]
    assert sum(changed) == 1
    assert ast.get_docstring(ast.parse(result)) == ast.get_docstring(ast.parse(source))


@pytest.mark.parametrize("source", [b"#!/bin/bash\npython train.py\n", b"x = '\xff'", b"\0", b"# coding: nonsense\n"])
def test_what_is_not_python_is_refused(source):
    with pytest.raises(GuidecheckError, match="must name the Python file"):
        gpu.hooked(source, "check.py", "answers")


@pytest.mark.parametrize("gone", ["answers", "check"])
def test_the_script_outlives_our_files(bench, gone):
    shutil.rmtree(bench.answers if gone == "answers" else bench.check.parent)
    assert bench.run("print('hello'); raise SystemExit(3)") == (3, "hello\n", "")


def test_the_check_is_python_3_8_and_imports_nothing_of_ours():
    tree = ast.parse(gpu.check_source(), feature_version=(3, 8))
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports
    assert not [line for line in imports if "guidecheck" in line or "torch" in line]
