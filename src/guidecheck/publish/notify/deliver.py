"""Reads the addresses to notify, and sends to them. They come only from the environment or a file that it names."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from guidecheck.errors import GuidecheckError, InputError, suggest
from guidecheck.files import line_of, load_yaml, read_text
from guidecheck.publish.notify.state import Notice

DEFAULT, FILE = "GUIDECHECK_NOTIFY", "GUIDECHECK_NOTIFY_FILE"
_KEYS = ("default", "owners")


@dataclass(frozen=True)
class Addresses:
    """Holds the default addresses and each owner's. No message may show one, since most hold a password."""

    default: list[str] = field(default_factory=list)
    owners: dict[str, list[str]] = field(default_factory=dict)

    def of(self, owner: str | None) -> list[str]:
        return self.owners.get((owner or "").strip().casefold(), self.default)


def read_addresses(environment: Mapping[str, str], root: Path) -> Addresses:
    urls = environment.get(DEFAULT, "").split()
    default = _valid_urls(urls, Path(DEFAULT), None) if urls else []
    if not environment.get(FILE):
        return Addresses(default)
    path = Path(environment[FILE]).expanduser().resolve()
    if path.is_relative_to(root):
        raise InputError(path, None, "lies in the project, where a pull request could change it", "Move it outside.")
    data = load_yaml(read_text(path), path) or {}
    if not isinstance(data, dict) or not isinstance(data.get("owners") or {}, dict):
        raise InputError(path, 1, "is not a list of addresses", "Write `default: URL` and `owners: {NAME: URL}`.")
    for key in data:
        if key not in _KEYS:
            raise InputError(path, line_of(data, [key]), "this key is unknown", suggest(str(key), _KEYS))
    if "default" in data:
        default += _valid_urls(data["default"], path, line_of(data, ["default"]))
    owners = {
        str(name).strip().casefold(): _valid_urls(value, path, line_of(data, ["owners", name]))
        for name, value in (data.get("owners") or {}).items()
    }
    return Addresses(default, owners)


def _valid_urls(value: object, path: Path, line: int | None) -> list[str]:
    if not find_spec("apprise"):
        raise GuidecheckError("Notifications need apprise. Run: pip install 'guidecheck[notify]'")
    from apprise import Apprise

    urls = value if isinstance(value, list) and value else [value]
    for number, url in enumerate(urls, 1):
        if not isinstance(url, str) or not Apprise.instantiate(url):
            cure = "Write one such as mailtos://USER:PASSWORD@example.org or jsons://hooks.example.org/path."
            raise InputError(path, line, f"address {number} is not a URL that apprise knows", cure)
    return list(map(str, urls))


def deliver(notices: list[Notice], addresses: Addresses) -> list[Notice]:
    """Send one message to each address, and return the notices that some address has still not received."""
    for url in dict.fromkeys(url for notice in notices for url in addresses.of(notice.owner)):
        due = [each for each in notices if url in addresses.of(each.owner) and _digest(url) not in each.reached]
        title = due[0].title if len(due) == 1 else f"{len(due)} changes in the guide's checks"
        if due and _send(url, title, "\n\n".join(f"{each.title}\n{each.body}" for each in due)):
            for notice in due:
                notice.reached.append(_digest(url))
    return [each for each in notices if any(_digest(url) not in each.reached for url in addresses.of(each.owner))]


def _digest(url: str) -> str:
    """Return a digest that tells addresses apart, and is too short to give a password away."""
    return hashlib.sha256(url.encode()).hexdigest()[:8]


def _send(url: str, title: str, body: str) -> bool:
    from apprise import Apprise, NotifyFormat, OverflowMode

    if not (service := Apprise.instantiate(url)):
        return False
    if service.overflow_mode == OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.SPLIT  # A chat service would refuse a long message every night.
    # Declared as text, so that a step's output is escaped for a service that takes HTML.
    return bool(Apprise(service).notify(body=body, title=title, body_format=NotifyFormat.TEXT))
