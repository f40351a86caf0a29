"""Inserts the GPU check into a page's script without changing any line's number."""

import ast
import io
import tokenize
import warnings
from collections.abc import Sequence
from importlib.resources import files
from itertools import accumulate

from guidecheck.errors import GuidecheckError
from guidecheck.gpu.idle import count_transfers
from guidecheck.regex import lazy_regex

# Run in a namespace of its own, so that the script gains no name. Whatever goes wrong, the script goes on.
_LOADER = """try:
 with open(path, 'rb') as file: exec(compile(file.read(), path, 'exec'))
 watch(path, folder, placings)
except Exception: pass"""
_FREE_LINE = lazy_regex(rb"(?!#!|.*coding[:=])[ \t]*(#.*)?[\r\n]+")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

#: A line (from 1), a byte of it, and what to insert there.
_Insertion = tuple[int, int, str]


def check_source() -> str:
    """Return the text of the file that `hooked` expects at `check_path`."""
    return files("guidecheck.gpu").joinpath("check.py").read_text(encoding="utf-8")


def hooked(source: bytes, check_path: str, answers_dir: str) -> bytes:
    """Return the script, changed to leave a `*.json` file in `answers_dir` for each process that runs it."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
        text = source.decode(encoding)
        module = _parse(text)
        transfers = count_transfers(module)
        names = {"__name__": "guidecheck_gpu", "path": check_path, "folder": answers_dir, "placings": transfers}
        hook = f"exec({_LOADER!a}, {names!a})"
        data = text.encode()  # ast counts columns in bytes of UTF-8
        lines = data.splitlines(keepends=True)
        starts = [0, *accumulate(map(len, lines))]
        for line, column, inserted in reversed(_insertions(module, lines, hook)):
            at = starts[line - 1] + column
            data = data[:at] + inserted.encode() + data[at:]
        _parse(data.decode())
        return data.decode().encode(encoding)
    except (SyntaxError, ValueError, LookupError, RecursionError) as error:
        raise GuidecheckError(
            f"The GPU check cannot be put into this script: {error}. `gpu=` must name the Python file that uses "
            "PyTorch, in a syntax that guidecheck's own Python can read."
        ) from None


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an odd escape in a string is the script's own business
        return ast.parse(text, "the script")


def _insertions(module: ast.Module, lines: Sequence[bytes], hook: str) -> list[_Insertion]:
    """Return where to insert the hook. A traceback quotes the failing line, so one that cannot fail is best."""
    heading = module.body[:1] if ast.get_docstring(module) is not None else []
    heading += [node for node in module.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    if heading:  # nothing may come before these
        return [(*_end(heading[-1]), f"; {hook}")]
    for number, line in enumerate(lines, 1):
        if _FREE_LINE.fullmatch(line) and not (number == 1 and b"coding" in b"".join(lines[1:2])):
            return [(number, 0, hook)]
        if not line.lstrip().startswith(b"#") and line.strip():
            break
    return _before(module.body, hook) or [(len(lines) + 1, 0, f"\n{hook}\n")]


def _before(body: Sequence[ast.stmt], hook: str) -> list[_Insertion]:
    """Return insertions that run the hook before the first statement that acts. Empty if they only define."""
    for node in body:
        match node:
            case ast.Try() | ast.TryStar():
                if found := _before(node.body, hook):
                    return found
            case ast.If(test=first) | ast.While(test=first) | ast.For(iter=first) | ast.Match(subject=first):
                return _around(first, hook)
            case ast.With():
                return _around(node.items[0].context_expr, hook)
            case _ if not isinstance(node, _DEFINITIONS):
                return [(node.lineno, node.col_offset, f"{hook}; ")]
    return []


def _around(node: ast.expr, hook: str) -> list[_Insertion]:
    return [(node.lineno, node.col_offset, f"({hook} or ("), (*_end(node), "))")]


def _end(node: ast.stmt | ast.expr) -> tuple[int, int]:
    assert node.end_lineno is not None and node.end_col_offset is not None
    return node.end_lineno, node.end_col_offset
