"""Recognises commands whose output changes by the hour, so that what a page shows of it is only an example."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from guidecheck.schedulers import Role, commands_for, dialects_for
from guidecheck.syntax import remote
from guidecheck.syntax.statements import calls

_ALWAYS = {
    *commands_for(Role.LOOK, supported=True),
    *("nvidia-smi", "rocm-smi", "top", "uptime", "date", "df", "quota"),
    *("wget", "scp", "rsync", "watch"),
}
_RUNS_A_PROGRAM, _MANAGERS = dialects_for(Role.LAUNCH | Role.ALLOCATE), commands_for(Role.MANAGE)
_INSTALLS = {"install", "create", "update", "upgrade", "download", "uninstall", "remove", "clone", "pull", "build"}
_INSTALLER = re.compile(r"pip[\d.]*|pipx|uv|(micro)?mamba|conda|spack|git|apptainer|singularity|npm|cargo")


def is_listing(statement: str) -> bool:
    """Return whether the statement's last pipeline holds such a command, as `cd lab && ls -l | head` does."""
    found = calls(statement)
    data = statement.encode()
    for call, following in reversed(list(zip_longest(found, found[1:]))):
        if following and re.search(rb"&&|;|\n|\|\|", data[call.end : following.start]):
            break
        if _changes(call.words):
            return True
    return False


def _changes(command: Sequence[str]) -> bool:
    name, args = command[0].rpartition("/")[2], tuple(command[1:])
    if name in _RUNS_A_PROGRAM:
        program = _RUNS_A_PROGRAM[name].options.parse(args)[1]
        return bool(program) and _changes(program)
    if name == "ssh":
        return is_listing(" ".join(remote.read_remote(name, args).command))
    if name.startswith("python") and args[:1] == ("-m",) and args[1:]:
        name, args = args[1], args[2:]
    words = [arg for arg in args if not arg.startswith("-")]
    if name in ("module", "ml"):
        return words[:1] in (["av"], ["avail"], ["overview"])
    if name == "ls":
        return any(re.fullmatch(r"-[A-Za-z]*l[A-Za-z]*", arg) for arg in args)
    if name in ("bash", "sh"):
        return any(re.search(r"(?i)(mini|ana)(conda|forge)|install", word) for word in words[:1])
    if name in _MANAGERS:
        return words[:1] == ["show"]
    return name in _ALWAYS or name == "ll" or bool(_INSTALLER.fullmatch(name) and _INSTALLS & set(words[:2]))
