"""Tell a failure in the parts that a reader needs: the command, the cause, the cure, and what the tool said."""

from dataclasses import asdict, dataclass
from typing import Any

from guidecheck.results.result import Result


@dataclass(frozen=True)
class Diagnosis:
    """Holds plain text, in which backticks mark code. `command` and `detail` are to be shown as they are."""

    #: The command or directive at fault, as the page shows it, if there is one.
    command: str = ""
    #: One short sentence.
    cause: str = ""
    #: One sentence, if a cure is known.
    cure: str = ""
    #: The rest of the message, which is mostly what the tool printed. It may have several lines.
    detail: str = ""

    def as_details(self) -> dict[str, dict[str, Any]]:
        """Return what a result's `details` must hold for `diagnose` to give this. An empty command is the result's."""
        return {"diagnosis": asdict(self)}


def diagnose(result: Result) -> Diagnosis:
    """Return why a result did not pass. Where no cause was stored, the first line of its message stands for one."""
    match stored := result.details.get("diagnosis", {}):
        case {"cause": str(cause), "cure": str(cure), "detail": str(detail)}:
            return Diagnosis(str(stored.get("command") or result.command), cause, cure, detail)
    cause, _, detail = result.message.partition("\n")
    return Diagnosis(result.command, cause, detail=detail)
