"""Tracks what a page's earlier lines change for a later one: its host, and the scheduler's variables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from guidecheck.blocks.commands import as_written
from guidecheck.blocks.model import Script, SimpleCommand
from guidecheck.plan.probes.requests import HeaderRequest
from guidecheck.regex import lazy_regex
from guidecheck.syntax.options import Option
from guidecheck.syntax.remote import read_remote

_NAMES = ("partition", "qos", "reservation", "clusters", "constraint", "gres", "gpus", "gpus-per-node")
# The option that each variable stands for, by what follows the scheduler's prefix in its name.
_OPTIONS = {"TIMELIMIT": "time"} | {name.upper().replace("-", "_"): name for name in _NAMES}
_SETS = lazy_regex(r"(?:^|[;&])\s*(?:export|unset)\s+([^;&|#]*)")
# With these, ssh gives no shell.
_NO_LOGIN = {"N", "f", "T", "W", "O", "G", "V", "Q"}


@dataclass(frozen=True)
class Assignment:
    """Holds a variable's new value. An empty one unsets it."""

    line: int
    name: str
    value: str


def exports(script: Script) -> Iterator[Assignment]:
    for text, line in zip(script.lines, script.page_lines, strict=True):
        for found in _SETS.finditer(re.sub(r"(^|\s)#.*", "", text)):
            words = (word for word in found[1].split() if "=" in word or "unset" in found[0])
            yield from assigned(words, line)


def assigned(words: Iterable[str], line: int) -> list[Assignment]:
    parts = (word.partition("=") for word in words)
    return [Assignment(line, name, value.strip("\"'")) for name, _, value in parts]


def with_settings(asked: HeaderRequest, settings: Sequence[Assignment]) -> HeaderRequest:
    """Return the request with the options that the variables stand for, where it has none of its own."""
    if not asked.dialect.variable_prefix:
        return asked
    full = replace(
        asked,
        options=[*asked.options],
        left_out=[*asked.left_out],
        adaptations=[*asked.adaptations],
        withheld=[*asked.withheld],
    )
    latest = {setting.name: setting for setting in settings}
    for suffix, name in _OPTIONS.items():
        setting = latest.get(asked.dialect.variable_prefix + suffix)
        if setting and setting.value and not asked.has(name) and name not in asked.left_out:
            word = f"--{name}={setting.value}"
            full.adaptations.append(f"{setting.name} on line {setting.line} is taken as `{as_written([word])}`")
            full.add(Option(name, setting.value, (word,), line=setting.line))
    return full


class Logins:
    """Tells which of a block's lines are typed on a host that is not the site's. With no `hosts`, none is."""

    def __init__(self, commands: Iterable[SimpleCommand], hosts: Sequence[str]) -> None:
        own, logins = {host.lower() for host in hosts}, list[str]()
        self._moves: list[tuple[int, str]] = []
        for typed in commands if own else ():
            if typed.words[0] in ("exit", "logout") and not typed.is_guarded:
                del logins[-1:]
            elif host := _login(typed):
                logins.append("" if host in own else host)
            else:
                continue
            self._moves.append((typed.lines[-1], "".join(logins[-1:])))

    def why_elsewhere(self, line: int) -> str:
        host = next((host for start, host in reversed(self._moves) if start < line), "")
        return host and f"It follows a login to {host}, which is not among the site's `hosts`."


def _login(typed: SimpleCommand) -> str:
    if typed.words[0] != "ssh":
        return ""
    remote = read_remote("ssh", typed.words[1:])
    if remote.command or not remote.hosts or _NO_LOGIN.intersection(option.name for option in remote.options):
        return ""
    # A placeholder may well stand for this site.
    return "" if re.search(r"[$`]", remote.hosts[0]) else remote.hosts[0]
