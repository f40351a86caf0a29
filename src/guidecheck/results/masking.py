"""Remove what is private from results, since records are published."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from guidecheck.results.result import Result
from guidecheck.secrecy import MASK, pattern_for, secrets_pattern

#: A node's status under `nodes: each`, an earlier step's name and digest, and the baseline's note are our own words.
_OURS = ("status", "earlier", "baseline")


class Mask:
    """Mask secrets, user names and workspaces. A workspace is in one of `parents`, and named after the id `run`."""

    def __init__(
        self, secrets: Iterable[str] = (), users: Iterable[str] = (), parents: Iterable[str] = (), run: str = ""
    ) -> None:
        self._secrets = secrets_pattern(frozenset(secrets))
        rules = {}
        if run:
            own = rf"{re.escape(run)}-[0-9a-f]{{4}}"
            # Where links lead elsewhere, a scheduler reports a parent that nobody has named.
            start = rf"""(?:{pattern_for(parents) or "(?!)"}|(?<![\w/.~-])~?(?:/[^\s/:;,='"`()<>]+)*?)"""
            rules["workspace"] = rf"{start}/{own}-[A-Za-z0-9-]*(?:/home(?![\w.-]))?"
            rules["run"] = rf"guidecheck-{own}"
        if names := pattern_for(users):
            rules["user"] = rf"(?:(?<![^\W_])|(?<=\[[0-9]m)|(?<=[0-9]{{2}}m))(?:{names})(?![^\W_])"
        self._others = "|".join(f"(?P<{name}>{pattern})" for name, pattern in rules.items())

    def text(self, text: str) -> str:
        """Return the text masked. Secrets go first, as one may hold a user's name; no mask is masked again."""
        parts = re.split(self._secrets, text) if self._secrets else [text]
        if self._others:
            parts = [re.sub(self._others, lambda found: f"<{found.lastgroup}>", part) for part in parts]
        return MASK.join(parts)

    def result(self, result: Result) -> Result:
        """Return the result masked. Its id, path, digest and metrics' names stay, since history depends on them."""
        if not self._secrets and not self._others:
            return result
        return replace(
            result,
            message=self.text(result.message),
            output=self.text(result.output),
            command=self.text(result.command),
            workspace=self.text(result.workspace),
            adaptations=tuple(map(self.text, result.adaptations)),
            jobs=tuple(replace(job, log=self.text(job.log), node=self.text(job.node)) for job in result.jobs),
            details=self._data(result.details),
        )

    def _data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in _OURS else self._data(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._data(each) for each in value]
        return self.text(value) if isinstance(value, str) else value
