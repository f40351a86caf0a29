"""Reads a play's `hosts`, a pattern of the site's groups."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from guidecheck.errors import GuidecheckError
from guidecheck.regex import lazy_regex
from guidecheck.sites import Site

#: The login node's name as a host.
LOGIN = "localhost"
LOGIN_NAMES = (LOGIN, "127.0.0.1")
_TERM = lazy_regex(r"([!&]?)([\w.-]+)(?:\[(-?\d+)\])?")


class UnknownHosts(GuidecheckError):
    """A pattern names something other than the site's groups."""


class _Term(NamedTuple):
    sign: str
    group: str
    place: str | None


def _terms(patterns: Sequence[str]) -> list[_Term]:
    words = [word.strip() for pattern in patterns for word in re.split(r"[,:](?![^[]*\])", pattern) if word.strip()]
    found = [_TERM.fullmatch(word) for word in words]
    if not words or None in found:
        wrong = words[found.index(None)] if words else ""
        raise UnknownHosts(f"hosts cannot be '{wrong}'. Write groups, as in a:b, a:!b, a:&b or a[0].")
    return [_Term(*each.groups()) for each in found if each]


def check_hosts(patterns: Sequence[str], site: Site) -> None:
    """Raise UnknownHosts unless the pattern names only groups that the site has."""
    for term in _terms(patterns):
        if term.group not in ("all", *LOGIN_NAMES, *site.groups):
            raise UnknownHosts(
                f"the site {site.name} has no group '{term.group}'. In its file, write "
                f"`groups: {{{term.group}: login}}` or `groups: {{{term.group}: {{partition: NAME}}}}`."
            )


def hosts_of(patterns: Sequence[str], site: Site, members: Callable[[str], list[str]]) -> list[str]:
    """Return the hosts that a pattern names. `all` is the login node, and every host only where others narrow it."""
    terms = _terms(patterns or [LOGIN])
    is_narrowed = any(term.sign for term in terms)

    def named(term: _Term) -> list[str]:
        is_login = term.group in LOGIN_NAMES or (term.group == "all" and not is_narrowed)
        hosts = [LOGIN] if is_login else members(term.group)
        return hosts if term.place is None else hosts[int(term.place) :][:1]

    plain = [term for term in terms if not term.sign] or [_Term("", "all", None)]
    hosts = list(dict.fromkeys(host for term in plain for host in named(term)))
    for term in (term for term in terms if term.sign):
        others = set(named(term))
        hosts = [host for host in hosts if (host in others) == (term.sign == "&")]
    return hosts


def groups_in(patterns: Sequence[str]) -> list[str]:
    """Return the groups whose hosts a pattern adds."""
    return [term.group for term in _terms(patterns or [LOGIN]) if not term.sign]


def is_for_nodes(patterns: Sequence[str], site: Site) -> bool:
    """Return whether the pattern may name a compute node."""
    terms = _terms(patterns or [LOGIN])
    return any(term.sign or site.groups.get(term.group, "login") != "login" for term in terms)
