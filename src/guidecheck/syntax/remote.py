"""Finds the hosts that a call of ssh, scp, sftp or rsync names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from guidecheck.regex import lazy_regex
from guidecheck.syntax.options import Option, Options

_SHARED = "c= F= i= J= l= o= "
OPTIONS = {
    "ssh": Options(
        _SHARED + "B= b= D= E= e= I= L= m= O= P= p= Q= R= S= W= w= 4 6 A a C f G g K k M N n q s T t V v X x Y y"
    ),
    "scp": Options(_SHARED + "D= P= S= X= 3 4 6 A B C O p q R r s T v"),
    "sftp": Options(_SHARED + "B= b= D= P= R= S= s= X= 4 6 A a C f N p q r v"),
    "ssh-copy-id": Options("i= p= o= F= t= f n s"),
    "rsync": Options(
        "e:rsh= f:filter= B:block-size= T:temp-dir= M:remote-option= exclude= include= exclude-from= include-from= "
        "files-from= rsync-path= bwlimit= chmod= port= timeout= log-file= max-size= min-size= partial-dir= partial "
        "backup-dir= backup link-dest= info= a v z r h P p t l u n c q g o D H A X L S R x W i m b d k K E O J"
    ),
}
_HOST = r"(?:[^/:@]+@)*(?P<host>\[[\w:]+\]|[^/:@\s]{2,})"
_PLACE = lazy_regex(rf"{_HOST}:(?P<path>.*)", re.DOTALL)
_ADDRESS = lazy_regex(rf"(?:scp|rsync)://{_HOST}(?::\d+)?/(?P<path>.*)", re.DOTALL)


@dataclass(frozen=True)
class Place:
    """Holds an operand of a copy. `host` is None on the reader's own machine."""

    host: str | None
    path: str


@dataclass(frozen=True)
class Remote:
    options: tuple[Option, ...]
    hosts: tuple[str, ...]
    places: tuple[Place, ...] = ()  # of scp and rsync
    command: tuple[str, ...] = ()  # of ssh


def read_remote(name: str, arguments: Sequence[str]) -> Remote:
    table = OPTIONS[name]
    if name in ("scp", "rsync"):
        options, operands = table.parse(arguments, permute=True, guess=False)
        places = tuple(_place(operand) for operand in operands)
        return Remote(tuple(options), tuple(place.host for place in places if place.host), places)
    options, operands = table.parse(arguments)
    if not operands:
        return Remote(tuple(options), ())
    # ssh takes options after the host too.
    more, command = table.parse(operands[1:])
    host = operands[0].removeprefix("ssh://").rpartition("@")[2].partition(":")[0]
    return Remote((*options, *more), (host.lower(),), command=tuple(command))


def _place(operand: str) -> Place:
    """Split an operand into its host and its path. A host of one letter is a Windows drive."""
    found = _ADDRESS.fullmatch(operand) or _PLACE.fullmatch(operand)
    return Place(found["host"].lower(), found["path"]) if found else Place(None, operand)
