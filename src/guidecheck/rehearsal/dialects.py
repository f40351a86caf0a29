"""How each module system spells a modulefile."""

import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    suffix: str
    header: tuple[str, ...]
    call: Callable[..., str]  # takes a function, as Lmod names it, and its arguments
    variables: dict[str, str]  # set at login


def _lua(function: str, *arguments: str) -> str:
    """Decimal escapes keep any text a string, in every version of Lua."""
    texts = (
        "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03}" for byte in text.encode())
        for text in arguments
    )
    return function + '("' + '", "'.join(texts) + '")'


def tcl(function: str, *arguments: str) -> str:
    texts = (re.sub(r'[][{}"$\\]', r"\\\g<0>", text) for text in arguments)
    return function.replace("_", "-") + ' "' + '" "'.join(texts) + '"'


DIALECTS = {
    "lmod": Dialect(".lua", (), _lua, {"BASH_ENV": "/usr/share/lmod/lmod/init/bash"}),
    "environment-modules": Dialect("", ("#%Module",), tcl, {"BASH_ENV": "/usr/share/modules/init/bash"}),
}
