"""The result of a finished command."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Done:
    """Hold a command's status, with its two streams apart."""

    status: int
    stdout_bytes: bytes
    stderr_bytes: bytes

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")
