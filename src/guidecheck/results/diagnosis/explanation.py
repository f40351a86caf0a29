"""Hold the cause and the cure of a failure, from where they are found until they are stored in its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from guidecheck.results.diagnosis import Diagnosis

_MOST_NAMES = 8


class Group(NamedTuple):
    """Name a fault that many pages may share, in the few words of the recap: "wavelib/3.2 is gone", "5.1 exists"."""

    cause: str
    cure: str = ""


@dataclass(frozen=True)
class Explanation:
    """Hold a cause that is certain, and its cure. Each is a sentence, or is empty."""

    cause: str = ""
    cure: str = ""
    #: The directive at fault, where the command that failed only submits it.
    command: str = ""
    groups: Sequence[Group] = ()
    #: The lines that say all this at the end of a message, if the two sentences would say less.
    advice: str = ""

    def added_to(self, message: str) -> str:
        """Return the message, with what it does not say yet on a last line."""
        new = self.advice or " ".join(each for each in (self.cause, self.cure) if each not in message)
        return f"{message}\n{new}" if new else message

    def as_details(self, message: str) -> dict[str, Any]:
        """Return what a result with this message stores. Without a cause, the message's first line stands for one."""
        cause = self.cause or message.replace(self.cure, "").partition("\n")[0].strip()
        detail = message.replace(cause, "", 1).replace(self.cure, "", 1).strip()
        details = Diagnosis(self.command, cause, self.cure, detail).as_details()
        details["diagnosis"]["groups"] = [each._asdict() for each in self.groups]
        return details


def in_code(names: Sequence[str], last: str = "or") -> str:
    """Return the first few names as code, in a list such as "`a`, `b` or `c`"."""
    shown = [f"`{name}`" for name in names[:_MOST_NAMES]]
    shown += [f"{len(names) - _MOST_NAMES} more"] * (len(names) > _MOST_NAMES)
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
