"""Defines the actions `pause` and `wait_for`."""

import base64
import re
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field, model_validator

from guidecheck.errors import SiteError
from guidecheck.files import script
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, Pattern, cause_in, expanded, failed, look, passed
from guidecheck.shell import quote
from guidecheck.sites.fields import Text

_LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "localhost", "::1": "::1", "0.0.0.0": "127.0.0.1"}
_ABSENT = 3


def _sleep(context: Context, seconds: int) -> None:
    """Sleep on the machine, so that the pause has its place among a node's commands."""
    if (done := look(context, f"sleep {seconds}")).status:
        raise SiteError(f"The pause was cut short: {cause_in(done)}.")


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
        is_timed = self.seconds is not None or self.minutes is not None
        if seconds := max(1, int(self.seconds or 0) + 60 * int(self.minutes or 0)) * is_timed:
            _sleep(context, seconds)
        stop = datetime.now()
        start = stop - timedelta(seconds=seconds)
        said = f"{seconds:.2f} seconds" if self.seconds is not None else f"{seconds / 60:.2f} minutes"
        times = {"start": str(start), "stop": str(stop), "delta": seconds}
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
        elapsed, found = self.delay + self.timeout, None
        if self.path or self.port:
            done = look(context, self._script())
            seconds, _, text = done.stdout.partition("\n")
            if done.status not in (0, _ABSENT):
                return failed(f"Cannot look at {self.path or self.port}: {cause_in(done)}.")
            elapsed, text = int(seconds), base64.b64decode(text).decode(errors="replace")
            found = None if done.status else re.search(self.search_regex or "", text, re.MULTILINE)
            if bool(found) == self._must_go:
                return failed(self.msg or self._timeout_message(), elapsed=elapsed)
        else:
            _sleep(context, elapsed)
        return passed(
            **self.model_dump(include={"path", "port", "state", "search_regex"}),
            elapsed=elapsed,
            match_groups=list(found.groups()) if found else [],
            match_groupdict=found.groupdict() if found else {},
        )

    @property
    def _must_go(self) -> bool:
        return self.state in ("stopped", "absent")

    def _script(self) -> str:
        settings = self.model_dump(include={"delay", "timeout", "connect_timeout"}) | {
            "path": expanded(self.path or ""),
            "address": quote(f"/dev/tcp/{_LOOPBACK.get(self.host, self.host)}/{self.port}"),
            "pattern": quote(self.search_regex or ""),
            "pause": self.sleep or 0.1,
            "must_go": int(self._must_go),
        }
        source = script("runner.actions.modules", "wait_for.sh")
        return "".join(f"{name}={value}\n" for name, value in settings.items()) + source

    def _timeout_message(self) -> str:
        what = self.path or f"{self.host}:{self.port}"
        if self._must_go:
            return f"Timeout when waiting for {what} to {'be absent' if self.path else 'stop'}."
        if self.search_regex:
            return f"Timeout when waiting for search string {self.search_regex} in {what}"
        return f"Timeout when waiting for {'file ' * bool(self.path)}{what}"


def _own_names(context: Context) -> list[str]:
    return look(context, 'n=$(uname -n); echo "$n" "${n%%.*}"; hostname -f; hostname -I').stdout.split()
