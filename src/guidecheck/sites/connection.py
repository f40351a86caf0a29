"""Parse a site's `connect` value, which says how the site is reached."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from guidecheck.regex import lazy_regex

_FORMS = "ssh://[user@]host[:port], local:// or rehearsal"
# Not urlsplit: it lowers the host's case, and an alias in ssh's config must keep it.
_SSH = lazy_regex(r"(?:(?P<user>[\w.@+-]+)@)?(?:(?P<host>[\w.+-]+)|\[(?P<ipv6>[0-9A-Fa-f:.]+)\])(?::(?P<port>\d+))?/?")


@dataclass(frozen=True)
class Connection:
    """Hold the parts of a `connect` value. A part that is None is left to ssh's config."""

    kind: Literal["rehearsal", "ssh", "local"]
    host: str | None = None
    user: str | None = None
    port: int | None = None


@cache
def parse_connection(url: str) -> Connection:
    """Return the URL's parts. Raises ValueError, whose text never repeats the URL: it may hold a password."""
    scheme, _, rest = url.strip().partition("://")
    match scheme.lower(), rest:
        case "rehearsal", "":
            return Connection("rehearsal")
        case "local", "":
            return Connection("local")
        case "ssh", _:
            return _parse_ssh(rest)
    raise ValueError(f"not a connection. Write {_FORMS}")


def _parse_ssh(address: str) -> Connection:
    if ":" in address.rpartition("@")[0]:
        raise ValueError("a connection may not hold a password. Use a key, or an open ssh ControlMaster")
    if not (found := _SSH.fullmatch(address)):
        raise ValueError("not of the form ssh://[user@]host[:port]. Put any other option in ssh's config")
    host, user = found["host"] or found["ipv6"], found["user"]
    if host.startswith("-") or (user or "").startswith("-"):
        raise ValueError("ssh would take a host or user that starts with '-' for an option. Remove the '-'")
    port = int(found["port"]) if found["port"] else None
    if port is not None and not 0 < port < 65536:
        raise ValueError(f"there is no port {port}. Give one from 1 to 65535")
    return Connection("ssh", host, user, port)
