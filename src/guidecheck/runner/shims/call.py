"""Talks to a shim (shim.sh), which holds a page's call of sbatch, ssh or the like until it is answered."""

import os
import time
from collections.abc import Sequence

from guidecheck.errors import SiteError
from guidecheck.shell import Done, Shell, quote, write_command

_TIMEOUT = 300


def words(argv: Sequence[str], runner: Sequence[str] = ("real",)) -> str:
    """Return the shell code with which a shim runs the real program, through one of its functions."""
    return " ".join(map(quote, [*runner, *argv]))


class Call:
    def __init__(self, shell: Shell, state: str, name: str) -> None:
        self._shell = shell
        self._folder = quote(f"{state}/calls/{name}")
        self._replies = 0
        self.id = name
        fields = os.fsdecode(self._read("0.out")).split("\0")[:-1]
        # `owner` is the scheduler that the shim has detected, where several have a command of that name.
        self.command, self.owner, self.folder, self.token, count = fields[:5]
        self.arguments = fields[5 : 5 + int(count)]
        self.environment = {
            name: value for name, _, value in (each.partition("=") for each in fields[5 + int(count) :])
        }

    def run(self, code: str) -> Done:
        """Run shell code where the call was made: in its folder, with its environment and its input."""
        number = self._replies + 1
        self.reply(f'(eval {quote(code)}) >"$call/{number}.out" 2>"$call/{number}.err"')
        deadline = time.monotonic() + _TIMEOUT
        calls = self._shell.calls
        while not (mark := next((each for each in calls if each.startswith(f"{self.id} {number} ")), None)):
            if self._shell.lost_depth is not None or not self._shell.is_open:
                raise SiteError(f"The shell ended while {self.command} ran in it.")
            if time.monotonic() > deadline:
                raise SiteError(f"{self.command} did not answer for {_TIMEOUT} s.")
            self._shell.relay.pump(1)
        calls.remove(mark)
        # Most are empty, and need no program to read them.
        out, err = (f"{{ [[ -e {f} && ! -s {f} ]] || cat {f}; }}" for f in (f"{number}.out", f"{number}.err"))
        done = self._shell.relay.run(f"cd {self._folder} && {out} && {err} >&2")
        return Done(int(mark.rpartition(" ")[2]), done.stdout_bytes, done.stderr_bytes)

    def has_input(self) -> bool:
        """Return whether the caller feeds the command from a pipe, a file or a here-document."""
        # 248 is the step's own input, which shell/session.sh opens.
        return not self.run("[[ (-p /dev/stdin || -s /dev/stdin) && ! /dev/stdin -ef /dev/fd/248 ]]").status

    def ask(self, argv: Sequence[str]) -> Done:
        return self.run(f"{words(argv)} </dev/null")

    def reply(self, code: str) -> None:
        """Have the shim run this on its own streams. Unless it exits, the shim then calls again."""
        self._replies += 1
        # The shim waits for the second file, so it never reads half of the first.
        stem = f"{self._folder}/{self._replies}"
        command = f"{write_command(f'{stem}.sh', code)} && : >|{stem}.ready"
        self._shell.relay.check(command, "write in the workspace")

    def let_through(self, arguments: Sequence[str] | None = None) -> None:
        self.reply(f"{words([self.command, *(self.arguments if arguments is None else arguments)])}; exit")

    def finish(self, done: Done) -> None:
        """End the call as if it had printed this."""
        self.reply(
            f"printf %s {quote(done.stderr_bytes)} >&2; printf %s {quote(done.stdout_bytes)}; exit {done.status}"
        )

    def _read(self, name: str) -> bytes:
        done = self._shell.relay.run(f"cat {self._folder}/{name}")
        if done.status:
            raise SiteError(f"The login node cannot see what a session wrote in the workspace: {done.stderr.strip()}")
        return done.stdout_bytes
