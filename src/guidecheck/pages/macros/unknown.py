"""Define stand-ins for what only the docs' build knows. Using one raises Unresolved, so none counts as false."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from guidecheck.pages.markup.includes import Unresolved


def _refuse(*_: object) -> NoReturn:
    raise Unresolved


class _Unknown:
    __str__ = __repr__ = __bool__ = __len__ = __iter__ = __contains__ = __getitem__ = __hash__ = _refuse
    __eq__ = __ne__ = __int__ = __float__ = _refuse


UNKNOWN: Any = _Unknown()


class Partial(Mapping[str, Any]):
    """Stand for a mapping to which the build adds keys of its own. Each of `late` is computed when it is read."""

    def __init__(self, known: Mapping[str, Any], **late: Callable[[], Any]) -> None:
        self.known, self._late = known, late

    def __getitem__(self, key: str) -> Any:
        if key in self._late:
            return self._late[key]()
        return self.known[key] if key in self.known else _refuse()

    def __bool__(self) -> bool:
        return True

    __iter__ = __len__ = __repr__ = _refuse
