"""Defines the actions `pause` and `wait_for`."""

import re
import time
from datetime import datetime
from typing import Literal

from pydantic import Field, model_validator

from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, Pattern, cause_in, expanded, failed, look, passed
from guidecheck.shell import quote
from guidecheck.sites.fields import Text

_LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "localhost", "::1": "::1", "0.0.0.0": "127.0.0.1"}
_ABSENT = 3


def _sleep(context: Context, seconds: float) -> None:
    """Sleep, but raise TimedOut when the task's time is up."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, context.timer.check()))


class Pause(AnsibleModule):
    """A wait. With no time given there is none, as nobody is there to answer a prompt."""

    seconds: float | None = Field(default=None, allow_inf_nan=False, description="How long.")
    minutes: float | None = Field(default=None, allow_inf_nan=False, description="How long.")
    prompt: str = Field(default="", description="A message.")
    echo: bool = Field(default=True, description="Ignored.")

    @model_validator(mode="after")
    def _has_one_time(self) -> "Pause":
        if self.seconds is not None and self.minutes is not None:
            raise ValueError("seconds and minutes are two ways to give the time. Keep one")
        return self

    def run(self, context: Context) -> Outcome:
        start = datetime.now()
        if self.seconds is not None or self.minutes is not None:
            _sleep(context, max(1, int(self.seconds or 0) + 60 * int(self.minutes or 0)))
        stop = datetime.now()
        seconds = (stop - start).total_seconds()
        said = f"{seconds:.2f} seconds" if self.seconds is not None else f"{seconds / 60:.2f} minutes"
        times = {"start": str(start), "stop": str(stop), "delta": int(seconds)}
        return passed(self.prompt, rc=0, stdout=f"Paused for {said}", stderr="", echo=self.echo, user_input="", **times)


class WaitFor(AnsibleModule):
    """A path, or a port of the machine itself, that must appear or go in time."""

    path: Text | None = Field(default=None, description="The path.")
    port: int | None = Field(default=None, gt=0, lt=65536, description="The TCP port.")
    host: str = Field(default="127.0.0.1", description="The machine itself: by its own name, or on loopback.")
    state: Literal["started", "present", "stopped", "absent"] = Field(
        default="started", description="Whether it must appear or go."
    )
    search_regex: Pattern | None = Field(default=None, description="What the file, or the port's greeting, must hold.")
    timeout: int = Field(
        default=300, ge=0, description="The most seconds to wait. With no path or port, it waits so long."
    )
    delay: int = Field(default=0, ge=0, description="The seconds before the first look.")
    sleep: int = Field(default=1, ge=0, description="The seconds between looks.")
    connect_timeout: int = Field(default=5, gt=0, description="The most seconds for one connection.")
    msg: str = Field(default="", description="What to say if the time runs out.")

    @model_validator(mode="after")
    def _waits_for_one_thing(self) -> "WaitFor":
        if self.path and self.port:
            raise ValueError("path and port are two things to wait for. Make it two tasks")
        return self

    def run(self, context: Context) -> Outcome:
        if self.port and self.host not in _LOOPBACK and self.host not in _own_names(context):
            message = f"`wait_for` looks only at the machine that it runs on, and {self.host} is another."
            return Outcome(f"{message} Run the task there, or ask with `shell`.", is_final=True)
        start, must_go = time.monotonic(), self.state in ("stopped", "absent")
        _sleep(context, self.delay if self.path or self.port else self.delay + self.timeout)
        found: re.Match[str] | None = None
        while self.path or self.port:
            done = look(context, self._script())
            if done.status not in (0, _ABSENT):
                return failed(f"Cannot look at {self.path or self.port}: {cause_in(done)}.")
            found = re.search(self.search_regex or "", done.stdout, re.MULTILINE) if not done.status else None
            if bool(found) != must_go:
                break
            if time.monotonic() - start + self.sleep > self.timeout:
                return failed(self.msg or self._timeout_message(must_go), elapsed=int(time.monotonic() - start))
            _sleep(context, max(self.sleep, 0.05))
        return passed(
            **self.model_dump(include={"path", "port", "state", "search_regex"}),
            elapsed=int(time.monotonic() - start),
            match_groups=list(found.groups()) if found else [],
            match_groupdict=found.groupdict() if found else {},
        )

    def _script(self) -> str:
        if self.path:
            return (
                f'p={expanded(self.path)}; said=$(stat -L -- "$p" 2>&1) || '
                f'{{ [[ $said != *": No such file or directory" ]] || exit {_ABSENT}; echo "$said" >&2; exit 1; }}\n'
            ) + 'cat <"$p"' * bool(self.search_regex)
        address = quote(f"/dev/tcp/{_LOOPBACK.get(self.host, self.host)}/{self.port}")
        connect = f"exec 3<>{address} || exit {_ABSENT}" + "; timeout 1 head -c 65536 <&3; :" * bool(self.search_regex)
        limit = self.connect_timeout + bool(self.search_regex)
        return f'timeout {limit} "$BASH" --norc -c {quote(connect)}; s=$?; exit $((s == 124 ? {_ABSENT} : s))'

    def _timeout_message(self, must_go: bool) -> str:
        what = self.path or f"{self.host}:{self.port}"
        if must_go:
            return f"Timeout when waiting for {what} to {'be absent' if self.path else 'stop'}."
        if self.search_regex:
            return f"Timeout when waiting for search string {self.search_regex} in {what}"
        return f"Timeout when waiting for {'file ' * bool(self.path)}{what}"


def _own_names(context: Context) -> list[str]:
    return look(context, 'n=$(uname -n); echo "$n" "${n%%.*}"; hostname -f; hostname -I').stdout.split()
