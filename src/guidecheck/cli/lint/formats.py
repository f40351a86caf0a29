"""Writes lint's faults for a person, a script, GitHub or GitLab."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from urllib.parse import quote

from guidecheck.cli.lint.findings import Fault
from guidecheck.results.baseline import Entry

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


class LintFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"
    GITLAB = "gitlab"

    @property
    def is_json(self) -> bool:
        return self not in (LintFormat.TEXT, LintFormat.GITHUB)


def formatted(faults: list[Fault], form: LintFormat) -> list[str]:
    """Return the lines to print."""
    if not form.is_json:
        return list(map(_for_github if form is LintFormat.GITHUB else _as_text, faults))
    document = {LintFormat.JSON: _rows, LintFormat.SARIF: _sarif, LintFormat.GITLAB: _code_quality}[form](faults)
    return [json.dumps(document, indent=1)]


def _as_text(fault: Fault) -> str:
    return f"{fault.path}:{fault.line}: {fault.finding.severity}: {fault.message} [{fault.finding.rule}]"


def _for_github(fault: Fault) -> str:
    """Return the fault as a GitHub workflow command, escaping what would end a field or start another command."""
    escapes = {ord(character): f"%{ord(character):02X}" for character in "%\r\n"}
    path = fault.entry(_repository()).page.translate(escapes | {ord(":"): "%3A", ord(","): "%2C"})
    place = f"file={path},line={fault.line},title={fault.finding.rule}"
    return f"::{fault.finding.severity} {place}::{fault.message.translate(escapes)}"


def _rows(faults: list[Fault]) -> object:
    return [
        {"path": str(fault.path), "line": fault.line, "rule": fault.finding.rule, "severity": fault.finding.severity}
        | {"message": fault.message}
        | ({"pages": list(map(str, fault.pages))} if fault.is_included else {})
        for fault in faults
    ]


def _sarif(faults: list[Fault]) -> object:
    from importlib.metadata import version  # slow to load

    results = []
    for fault, entry, fingerprint in _identified(faults):
        place = {"artifactLocation": {"uri": quote(os.fsencode(entry.page))}, "region": {"startLine": fault.line}}
        results.append(
            {
                "ruleId": entry.rule,
                "level": entry.level,
                "message": {"text": fault.message},
                "locations": [{"physicalLocation": place}],
                "partialFingerprints": {"guidecheck/v1": fingerprint},
            }
        )
    rules = [{"id": rule} for rule in sorted({fault.finding.rule for fault in faults})]
    tool = {"driver": {"name": "guidecheck", "version": version("guidecheck"), "rules": rules}}
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [{"tool": tool, "results": results}]}


def _code_quality(faults: list[Fault]) -> object:
    return [
        {
            "description": fault.message,
            "check_name": entry.rule,
            "fingerprint": fingerprint,
            "severity": "major" if entry.level == "error" else "minor",
            "location": {"path": entry.page, "lines": {"begin": fault.line}},
        }
        for fault, entry, fingerprint in _identified(faults)
    ]


def _identified(faults: list[Fault]) -> Iterator[tuple[Fault, Entry, str]]:
    """Yield each fault with its entry from the repository's root, and a fingerprint that holds no line."""
    root, repeats = _repository(), Counter[Entry]()
    for fault in faults:
        repeats[entry := fault.entry(root)] += 1
        yield fault, entry, hashlib.sha256(json.dumps([*entry, repeats[entry]]).encode()).hexdigest()[:32]


def _repository() -> Path:
    """Return the folder from which GitHub and GitLab take paths."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if os.path.lexists(folder / ".git")), here)
