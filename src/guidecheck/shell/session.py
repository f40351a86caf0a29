"""Runs statement after statement in one interactive login shell, and in the sessions nested in it."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from guidecheck.done import Done
from guidecheck.errors import SiteError
from guidecheck.files import script
from guidecheck.shell.history import History
from guidecheck.shell.link import LinkLost, Mark
from guidecheck.shell.output import Output
from guidecheck.shell.quoting import quote
from guidecheck.shell.relay import Relay, SentCommand, relay_source, whole_output
from guidecheck.shell.timer import Timer
from guidecheck.syntax.instrument import Context, Instrumented, instrument

#: Called repeatedly while a statement runs. It returns the seconds until its next call, or raises to end the statement.
Poller = Callable[[], float]
DIED_IDLE = "The login shell was ended while it was idle, and its state is lost. Does the site end idle logins?"
_CUT = '__gc_end "$?" cut'


def watching() -> str:
    """Return the code with which bash detects failures."""
    return "".join(script("shell", name) for name in ("checks.sh", "modules.sh", "watch.sh"))


@lru_cache(maxsize=8)
def _quoted_setup(prelude: str) -> str:
    return quote(f'{watching()}{script("shell", "session.sh")}{prelude}\n__gc_mark prompt "$$" "${{TMOUT:-0}}"')


@dataclass(frozen=True)
class Outcome:
    """Holds the result of one statement."""

    status: int
    #: Whether a command failed unguarded, and on which line if that is known.
    failed: bool = False
    line: int | None = None
    #: Whether it ended the session that it ran in.
    exited: bool = False


@dataclass
class _Statement(SentCommand):
    may_end_false: bool = False
    failure: tuple[int, int] | None = None
    #: The first failure in a script that it ran, or in the background. That is the cause of any other.
    logged: tuple[int, int] | None = None
    cut_short: bool = False
    #: Whether a session that it opened has consumed its closing line, `_CUT`.
    is_cut_consumed: bool = False

    def outcome(self, exited: bool = False) -> Outcome:
        assert self.status is not None
        if failure := self.logged or self.failure:
            return Outcome(failure[0], True, failure[1], exited)
        failed = self.cut_short or (self.status != 0 and (exited or not self.may_end_false))
        return Outcome(self.status, failed, None, exited)


@dataclass
class _Level:
    """Tracks the login shell, or a session inside it. A Python prompt has no relay of its own."""

    token: str
    kind: str = "shell"
    pid: str = ""
    spared: str | None = None
    statement: _Statement | None = None
    ended: int | None = None
    history: History = field(default_factory=History)


@dataclass
class Shell:
    """Keeps a login shell alive between statements. Running one raises LinkLost if the connection is lost."""

    relay: Relay
    #: Run at the start of the login shell, and of every shell nested in it.
    prelude: str = ""
    #: Run before anything of ours.
    settings: str = ""
    cwd: str = ""
    #: The calls that shims have made, for the poller to answer.
    calls: deque[str] = field(default_factory=deque)
    #: Whether a statement, such as `exit`, has ended the login shell.
    was_left: bool = False
    _levels: list[_Level] = field(default_factory=list)
    _numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    _step: int = 0
    _input: str | None = None
    _pending: str = ""
    _hello: str | None = None
    #: What has been printed between statements, once one has put a command in the background.
    _stray: Output | None = None

    def login(self, home: str, through: Iterable[str] = (), meanwhile: Callable[[], None] | None = None) -> None:
        """Start the login shell in the folder `home`, which also becomes $HOME, and `through` any such command.

        `meanwhile` is called while it starts.
        """
        self.relay.listener = self._receive
        self._levels = [_Level(self.relay.token)]
        self.cwd, self.was_left = home, False
        parent = self.relay.parent if self.relay.route.host else ""
        self._start(" ".join(["login", *map(quote, [home, parent, *through])]), meanwhile)

    @property
    def is_open(self) -> bool:
        return bool(self._levels) and self._levels[0].ended is None and self.relay.link.is_open

    @property
    def depth(self) -> int:
        """Return how many sessions are open inside the login shell."""
        return max(len(self._levels) - 1, 0)

    @property
    def in_python(self) -> bool:
        return bool(self._levels) and self._levels[-1].kind == "python"

    @property
    def in_container(self) -> bool:
        return any(level.kind == "container" for level in self._levels)

    def begin_step(self, stdin: str | None = None) -> None:
        """Start a new step. Its statements read `stdin`, and its processes are ended together on a timeout."""
        self._step += 1
        for level in self._levels:
            level.spared = None
        if stdin is not None or self._input is not None:
            self._pending = f"__gc_input {quote(stdin) if stdin is not None else ''}; "
        self._input = stdin

    def drop_errexit(self) -> None:
        """Turn `set -e` off from the next statement on. Unlike `set +e`, this keeps `$?`."""
        self._pending += "__gc_options=${__gc_options//e}; "

    def enter(self, text: str) -> str:
        """Return a statement that a reader types, with its references to history expanded. Raises ExpansionFailed."""
        history = self._levels[-1].history
        text = history.enter(text, self.capture)
        self._pending += history.for_listing(text)
        return text

    def run(
        self,
        text: str,
        output: Output,
        attendant: Poller,
        line: int = 1,
        strict: bool = True,
        context: Context | None = None,
        code: Instrumented | None = None,
    ) -> Outcome:
        """Run what a reader would type. If it opens a session, the statements that follow go there.

        `code` is the text with its checks, if the caller has put them in.
        """
        if self.in_python:
            statement = self._open(output)
            self._send(f"#> {statement.number} {line} {text.encode().hex()}", self.depth)
        else:
            statement = self._send_statement(code or instrument(text, line, context), output, line, strict)
        return self._finish(statement, attendant)

    def capture(self, command: str, timeout: float = 120, attendant: Poller | None = None) -> Done:
        """Run a command in a subshell: it sees the shell's state, and changes none of it."""
        code = Instrumented(f"__gc_apart {quote(command)}")
        statement = self._send_statement(code, whole_output(), 1, False)
        self._finish(statement, attendant or Timer(timeout).check)
        return statement.done()

    def linger(self, output: Output, attendant: Poller) -> Outcome:
        """Wait up to a second for the commands in the background, and return the failure of any that has ended."""
        return self._finish(self._send_statement(Instrumented("__gc_linger"), output, 1, True), attendant)

    def ping(self) -> None:
        """Wait for the shell to answer. Nothing in it changes, and it starts no process."""
        statement = self._send_statement(Instrumented("__gc_before=$__gc_status"), whole_output(), 1, False)
        self._finish(statement, Timer(120).check)

    def leave(self, output: Output, attendant: Poller) -> None:
        """End the innermost nested session, as `exit` would."""
        self.run("raise SystemExit" if self.in_python else "exit 0", output, attendant)

    def _send(self, line: str, relays: int, *more: str) -> None:
        """Send a line through that many nested relays, with any `more` lines in the same packet."""
        self.relay.send("#> " * relays + line + "".join(f"\n{'#> ' * (relays - 1)}{each}" for each in more))

    def _start(self, command: str, meanwhile: Callable[[], None] | None = None) -> None:
        level, depth = self._levels[-1], self.depth
        level.statement = greeting = _Statement(0, Output(keep=2000))
        greeting.target = greeting.output
        self._send(f"#! start {command}", depth)
        start, setup = f"__gc_token={level.token}; eval {quote(self.settings)}", _quoted_setup(self.prelude)
        if depth:
            self._send(start + setup, depth + 1)
        else:
            self.relay.send(f"#! tell {quote(start)} {self.relay.kept(setup)}")
        if meanwhile:
            meanwhile()
        self.relay.wait(lambda: level.pid or level.ended is not None, 120)
        level.statement = None
        if not level.pid:
            self._levels.clear()
            raise SiteError(
                "The login shell did not get as far as its prompt. The site's profile must not ask a question, "
                f"exit or start another shell. It printed: {str(greeting.output).strip()}"
            )

    def _open(self, output: Output) -> _Statement:
        self._levels[-1].statement = statement = _Statement(next(self._numbers), output)
        return statement

    def _send_statement(self, code: Instrumented, output: Output, line: int, strict: bool) -> _Statement:
        statement = self._open(output)
        statement.may_end_false = code.may_end_false
        if strict and (self._stray or code.has_background):
            statement.output.write(bytes(self._stray or b""))
            self._stray, statement.target = Output(keep=8000), statement.output
        # One group, so that an error in an expansion skips the end too. The empty line ends a trailing backslash.
        end = '{ __gc_end "$?" whole "$_" "${PIPESTATUS[@]}"; } 2>/dev/null'
        resume = f'{{ {{ __gc_resume {line} "$__gc_last" && : "$_"; }} 2>/dev/null; '
        pipeline = '"$(__gc_last_pipeline)"' * ("PIPESTATUS" in code.text)
        group = quote(resume) + pipeline + quote(f"{code.text}\n\n{end}; }}")
        lists = (quote(" ".join(map(str, each))) for each in (code.unchecked, code.functions))
        begin = " ".join([str(statement.number), str(self._step), "1" if strict else "''", *lists])
        self._send(f'{self._pending}__gc_begin {begin}; builtin eval {group} <&"$__gc_in"', self.depth + 1, _CUT)
        self._pending = ""
        self.relay.link.expect_answer()
        return statement

    def _finish(self, statement: _Statement, poll: Poller) -> Outcome:
        level = self._levels[-1]
        try:
            while statement.status is None and level.ended is None:
                if self._hello:
                    self._enter(self._hello)
                    return Outcome(0)
                if self.lost_depth is not None:
                    raise SessionLost(self._drop_lost())
                self.relay.pump(min(poll(), self._end_failed_openers()))
            if level.ended is not None:
                return self._exit(statement, poll)
        except (LinkLost, SessionLost):
            raise
        except BaseException:
            self._interrupt()
            raise
        finally:
            statement.output.flush()
        return statement.outcome()

    def _end_failed_openers(self) -> float:
        """Resend the closing line of each failed statement whose nested session consumed it.

        Return the seconds until this should be repeated, since a dying srun may consume the line again.
        """
        for depth, level in enumerate(self._levels):
            if (each := level.statement) and each.is_cut_consumed and each.failure and each.status is None:
                self._send(_CUT, depth + 1)
                return 0.3
        return 3600

    def _enter(self, hello: str) -> None:
        """Set up a nested session: a shell or Python that has taken over the input and announced itself."""
        kind, _, command = hello.partition(" ")
        self._hello = None
        outer = self._levels[-1].statement
        assert outer
        outer.is_cut_consumed = True
        outer.output.flush()
        outer.target = outer.output = Output(keep=2000)
        self._levels.append(level := _Level(self.relay.link.new_token(), kind))
        if kind == "python":
            self._send(f"#@ {level.token}", self.depth)
        else:
            self._send(f"#@ {relay_source(level.token)}", self.depth)
            self._start(f'"$BASH" --noediting {command}')

    def _exit(self, statement: _Statement, poll: Poller) -> Outcome:
        """Handle the end of the innermost session, and let the statement that opened it finish."""
        level = self._levels[-1]
        statement.status, statement.cut_short = level.ended, False
        outcome = statement.outcome(exited=True)
        if not self.depth:
            if not statement.has_begun:
                raise SiteError(DIED_IDLE)
            self.was_left = True
            return outcome
        if level.kind != "python":
            self._send("#! exit 0", self.depth)
        self._levels.pop()
        outer = self._levels[-1].statement
        assert outer
        outer.target = outer.output = statement.output
        self._finish(outer, poll)
        if not statement.has_begun:
            raise SessionLost(f"{level.kind}\n")
        if outer.failure and not outcome.failed:
            return outer.outcome(exited=True)
        return outcome

    @property
    def lost_depth(self) -> int | None:
        """Return the depth whose statement has returned although the session that it opened never ended, if any."""
        for depth, level in enumerate(self._levels[:-1]):
            if level.ended is not None or (level.statement and level.statement.status is not None):
                return depth
        return None

    def _drop_lost(self) -> str:
        depth = self.lost_depth
        assert depth is not None
        kind, statement = self._levels[depth + 1].kind, self._levels[depth].statement
        del self._levels[depth + 1 :]
        return f"{kind}\n{statement.output if statement else ''}"

    def _interrupt(self) -> None:
        """End the step's processes. If the shell itself will not stop, close the connection."""
        if was_python := self.in_python:
            self._levels.pop()
        level = self._levels[-1]
        statement = level.statement
        assert statement
        tree = f"GUIDECHECK_STEP={level.token}.{self._step} {level.pid}"

        def is_over() -> bool:
            return statement.status is not None or level.ended is not None

        try:
            self.relay.wait(lambda: was_python or level.spared is not None or is_over(), 2)
            for signal, grace in (("INT", 1.0), ("TERM", 2.0), ("KILL", 5.0)):
                # The shell's signal is sent once more only while it is busy: at its prompt, it would drop a line.
                self._send(f"#! interrupt {signal} {int(not is_over())} {tree} {level.spared or ''}", self.depth)
                if was_python:
                    # Python has consumed the statement's closing line.
                    self._send(_CUT, self.depth + 1)
                self.relay.wait(is_over, grace)
            # An answer from the relay shows that the signals have been sent.
            self.relay.run(":")
            if not is_over():
                self.relay.close()
        except LinkLost:
            self.relay.close()

    def _receive(self, event: bytes | Mark) -> None:
        if isinstance(event, bytes):
            statements = (level.statement for level in reversed(self._levels))
            if target := next((each.target for each in statements if each and each.target), None):
                target.write(event)
            elif self._stray:
                self._stray.write(event)
        elif level := next((each for each in self._levels if each.token == event.token), None):
            self._receive_mark(level, event)

    def _receive_mark(self, level: _Level, mark: Mark) -> None:
        statement = level.statement
        match mark.kind:
            case "call":
                self.calls.append(mark.rest)
            case "hello":
                self._hello = mark.rest
            case "ended":
                level.ended = int(mark.rest)
            case "prompt":
                level.pid, idle_limit = mark.fields(2)
                if idle_limit.isdigit() and int(idle_limit):
                    self._send(f"#! beat={int(idle_limit) / 3:.2f}", self._levels.index(level))
            case _ if statement is None or not statement.take(mark):
                pass
            case "begin" if level.spared is None:
                level.spared = mark.rest.partition(" ")[2]
            case "logged" if not statement.logged:
                _, status, line = mark.fields(3)
                statement.logged = (int(status), int(line))
            case "failed" | "exit" if not statement.failure:
                _, status, line = mark.fields(3)
                statement.failure = (int(status), int(line))
            case "end":
                _, _, how, self.cwd = mark.fields(4)
                statement.cut_short = how == "cut"


class SessionLost(SiteError):
    """Raised when a nested session ends without being asked to."""

    def __init__(self, report: str) -> None:
        self.kind, _, output = report.partition("\n")
        name = "Python" if self.kind == "python" else "The interactive session"
        super().__init__(f"{name} ended early. {output.strip()}".strip())
