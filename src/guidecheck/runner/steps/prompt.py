"""Stands in for Python's prompt. This file runs on the cluster, in whichever Python 3 the page starts.

It speaks as shell/session.sh does. Its lines begin with `#`, so they are harmless if Python has gone.
"""

import code
import os
import signal
import sys
import types
from pathlib import Path


class Prompt(code.InteractiveConsole):
    failed = False

    def showtraceback(self) -> None:
        self.failed = True
        super().showtraceback()

    def showsyntaxerror(self, *args, **kwargs) -> None:  # type: ignore[no-untyped-def]
        self.failed = True
        super().showsyntaxerror(*args, **kwargs)

    def type_in(self, lines: "list[str]") -> "int | None":
        """Run the lines, and return the index of that on which a failing statement began, if one did."""
        start = 0
        self.failed = False
        for index, line in enumerate([*lines, ""]):
            # A page often leaves out the empty line that ends an indented block.
            if self.buffer and line[:1].strip() and self._is_whole() and not line.startswith(_GOES_ON):
                self.push("")
            if not self.failed:
                start = start if self.buffer else index
                self.push(line)
            if self.failed:
                return start
        if self.buffer:
            sys.stderr.write("SyntaxError: the statement is not complete\n")
            self.resetbuffer()
            return start
        return None

    def _is_whole(self) -> bool:
        try:
            return code.compile_command("\n".join([*self.buffer, ""])) is not None
        except (SyntaxError, ValueError):
            return False


_GOES_ON = ("else", "elif", "except", "finally", "#")


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["--in-job"]:
        # srun carries only the standard streams. As with --pty, the first task alone is the prompt.
        if os.environ.get("SLURM_PROCID", "0") != "0":
            return
        token, marks, commands, arguments = arguments[1], str(os.dup(1)), str(os.dup(0)), arguments[2:]
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(1, 2)
    else:
        token, _, marks, commands = os.environ["GUIDECHECK_MARKS"].split()
    # A timeout ends Python, where a reader's Ctrl-C would end one statement.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def mark(text: str) -> None:
        os.write(int(marks), os.fsencode("\036" + token + " " + text + "\n"))

    sys.modules["__prompt__"] = sys.modules["__main__"]
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.path[0], sys.argv = "", [""]
    prompt = Prompt(vars(module), "<stdin>")
    if arguments:
        # `python3 -i SCRIPT`
        sys.path[0], sys.argv = str(Path(arguments[0]).resolve().parent), arguments
        module.__file__ = arguments[0]
        exec(compile(Path(arguments[0]).read_bytes(), arguments[0], "exec"), vars(module))
    mark("hello python")
    # Unbuffered: whatever follows the last line is the shell's.
    for request in os.fdopen(int(commands), "rb", 0, closefd=False):
        words = request.decode().split()
        if words[:1] == ["#@"]:
            token = words[1]
        elif words[:1] == ["#>"]:
            mark("begin " + words[1])
            try:
                index = prompt.type_in(bytes.fromhex("".join(words[3:])).decode().split("\n"))
            except SystemExit as end:
                mark("ended " + str(end.code if isinstance(end.code, int) else int(end.code is not None)))
                raise
            if index is not None:
                mark("failed " + words[1] + " 1 " + str(int(words[2]) + index))
            mark("end " + words[1] + " " + str(int(index is not None)) + " whole " + os.environ.get("PWD", ""))


if __name__ == "__main__":
    main()
