"""Why something did not pass."""

from guidecheck.results import Status


class Trouble(Exception):
    """`code` is the exit status, where a command or a job ran and failed: the kind that `exit=` can expect."""

    def __init__(
        self, status: Status, message: str, line: int | None = None, command: str = "", code: int | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.line = line
        self.command = command
        self.code = code


def last_lines(output: str, count: int = 8) -> str:
    """The end of some output, to follow a message."""
    lines = [line.rstrip()[:300] for line in output.rsplit("\n", 4 * count) if line.strip()][-count:]
    return "".join(f"\n{line}" for line in lines)
