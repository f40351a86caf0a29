"""Adds a test case for each node of a sweep to the JUnit file that pytest has written."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import pytest

from guidecheck.files import write_whole
from guidecheck.regex import lazy_regex
from guidecheck.results import Result, Status
from guidecheck.results.result import node_verdicts

_COUNTERS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_NOT_IN_XML = lazy_regex("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def add_nodes(config: pytest.Config, results: Sequence[Result]) -> None:
    """Add the cases, if --junitxml was given. Raises OSError."""
    given, prefix = config.getoption("xmlpath", None), config.getoption("junitprefix", None)
    if not given or not (cases := [case for each in results for case in _cases(each, prefix)]):
        return
    path = config.invocation_params.dir / Path(os.path.expandvars(given)).expanduser()
    if not path.is_file():
        return
    root = ElementTree.parse(path).getroot()
    suite = next(root.iter("testsuite"))
    suite.extend(cases)
    added = {name: sum(case.find(tag) is not None for case in cases) for tag, name in _COUNTERS.items()}
    for name, count in {"tests": len(cases), **added}.items():
        suite.set(name, str(int(suite.get(name, 0)) + count))
    write_whole(path.resolve(), ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _cases(result: Result, prefix: str | None) -> Iterator[ElementTree.Element]:
    group = ".".join(filter(None, [prefix, result.path.replace("/", "."), result.site]))
    for name, node in node_verdicts(result).items():
        case = ElementTree.Element("testcase", classname=_legal(group), name=_legal(f"{result.name}[{name}]"), time="0")
        if result.target == "rehearsal":
            ElementTree.SubElement(
                ElementTree.SubElement(case, "properties"), "property", name="target", value="rehearsal"
            )
        failed = "skipped" if result.status is Status.KNOWN else "failure"
        tag = {Status.PASSED: "", Status.FAILED: failed, Status.ERROR: "error"}.get(Status(node["status"]), "skipped")
        if tag:
            message = _legal(f"{name}: {node.get('message', '')}")
            ElementTree.SubElement(case, tag, message=message.partition("\n")[0]).text = message
        yield case


def _legal(text: str) -> str:
    return _NOT_IN_XML.sub("?", text)
