"""Runs a persistent login shell, over the system's ssh or on this machine."""

from guidecheck.done import Done
from guidecheck.files import script
from guidecheck.shell.link import LinkLost
from guidecheck.shell.output import Output
from guidecheck.shell.quoting import quote, quote_path, write_command
from guidecheck.shell.relay import Relay
from guidecheck.shell.route import LoginRefused, Route, logged_in
from guidecheck.shell.session import Outcome, SessionLost, Shell
from guidecheck.shell.timer import TimedOut, Timer

__all__ = [
    "Done",
    "LinkLost",
    "LoginRefused",
    "Outcome",
    "Output",
    "Relay",
    "Route",
    "SessionLost",
    "Shell",
    "TimedOut",
    "Timer",
    "logged_in",
    "quote",
    "quote_path",
    "script",
    "write_command",
]
