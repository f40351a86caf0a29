"""Rewrites the commands that need a terminal so that they run without one, or says why they cannot."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile

from guidecheck.blocks.writes import braced
from guidecheck.plan.containers import entry
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS, SPECS, Role, commands_for, dialect_of, dialects_for
from guidecheck.syntax import remote
from guidecheck.syntax.containers import PROGRAMS, read_container
from guidecheck.syntax.options import Options, words_of
from guidecheck.syntax.statements import Edit, ShellCall, apply, calls, input_of, is_fed, source

EDITORS = {"nano", "pico", "vi", "vim", "nvim", "emacs", "gedit", "micro", "$EDITOR", "${EDITOR}"}
_FULL_SCREEN = {"htop", "btop", "nvtop", "nvitop", "mc", "ncdu", "passwd", "chsh", "mosh", *commands_for(Role.SCREEN)}
_CRON = {"crontab", *commands_for(Role.CRON)}
_ALLOCATES, _LAUNCHES, _SUBMITS = map(dialects_for, (Role.ALLOCATE, Role.LAUNCH, Role.BATCH))
_UNSUPPORTED = [spec for spec in SPECS.values() if not spec.backend]
_UNSUPPORTED_SESSIONS = {name for spec in _UNSUPPORTED for name in spec.named(Role.SESSION)}
_UNSUPPORTED_FLAGS = {each.command: set(each.session_flags) for spec in _UNSUPPORTED for each in spec.dialects}
# With no operand these give a prompt. On empty input they would end at once, with status 0.
_PROMPTS = {"ipython", "ipython3", "R", "julia", "octave", "gnuplot", "gdb", "zsh", "csh", "tcsh", "ksh", "fish", "su"}
_WATCH = Options("n:interval= d:differences? q:equexit= x:exec t:no-title c:color b:beep e:errexit g:chgexit p:precise")
_TAIL = Options("n:lines= c:bytes= f:follow? F s:sleep-interval= pid= retry q:quiet v:verbose")
_PROMPT = '"$GUIDECHECK_STATE/prompt.py"'
_PYTHON = lazy_regex(r"python[\d.]*")
_PYTHON_FLAGS = {"-i", "-q", "-u"}
_SHELL = lazy_regex(r"(ba|da|z|k|t?c|fi)?sh|\$SHELL|\$\{SHELL\}")
_SHELL_OPTIONS = Options("rcfile= init-file= o= O=")


@dataclass
class Adapted:
    text: str
    adaptations: list[str] = field(default_factory=list)
    #: Why it cannot be run at all.
    unchecked: str = ""
    #: The kind of that, as a key of `results.reasons.REASONS`.
    reason: str = "terminal"
    edits_file: str = ""
    follows: bool = False
    opens_python: bool = False
    #: It asks the scheduler for a shell or a prompt.
    opens_session: bool = False
    #: It opens a shell in a container, of this image if that is known.
    opens_container: bool = False
    image: str = ""
    #: What it prints is a greeting, which no page is held to.
    greets: bool = False


def adapt(text: str, hosts: Collection[str]) -> Adapted:
    """Return a statement as it can run with no terminal, with what was changed, or why it cannot run."""
    adapted = Adapted(text)
    edits = []
    whole_words = braced(text)
    for call in calls(whole_words):
        if (replacement := _replacement(call, adapted, hosts)) is not None:
            edits.append(Edit(call.start, call.end, replacement))
    adapted.text = apply(whole_words, edits) if edits else text
    return adapted


def _replacement(call: ShellCall, adapted: Adapted, hosts: Collection[str]) -> str | None:
    """Return the text to run in one command's place, or None to keep it. What is learnt is noted in `adapted`."""
    name = call.name
    files = [place for place, word in enumerate(call.words) if place and word[:1] not in ("-", "+")]
    asks_for_help = bool({"--version", "--help", "-V"} & set(call.args))
    if name in remote.OPTIONS:
        _check_hosts(call, adapted, hosts)
    elif name == "watch":
        return _watch(call, adapted)
    elif name in _SUBMITS:
        dialect = dialect_of(name, call.args)
        options, operands = dialect.options.parse(call.args)
        is_interactive = any(option.words[0] in dialect.session_flags for option in options)
        runs_a_program = dialect.reads_script_from_input and not _is_prompt(operands)
        adapted.greets = adapted.opens_session = is_interactive and not (runs_a_program or is_fed(call))
    elif _is_unsupported_session(name, call.args):
        # Its shim refuses it, and what the page types next must not run on the login node.
        adapted.opens_session = True
    elif asks_for_help:
        pass
    elif (entered := _container(call, adapted)) is not None:
        return entered or None
    elif name in EDITORS and files:
        adapted.edits_file = call.words[files[-1]]
        return f"__gc_edit {call.sources[files[-1]]}"
    elif name in EDITORS or (_needs_a_person(name, call.args) and _reads_keys(call)):
        adapted.unchecked = f"`{name}` needs a person at a terminal."
    elif name in _CRON and "-l" not in call.args:
        adapted.unchecked = f"`{name}` would change the account's own timetable."
    elif name == "ssh-keygen" and not any(re.match(r"-[a-z]*f", word) for word in call.args):
        adapted.unchecked = "Without -f, `ssh-keygen` works on the account's own keys, whatever $HOME is."
    elif name == "ssh-keyscan":
        adapted.unchecked = "`ssh-keyscan` would dial a host."
    elif name == "tail":
        return _tail(call, adapted)
    elif name == "top" and not any(re.match(r"-\w*b", word) for word in call.args):
        adapted.adaptations.append("top runs once")
        return " ".join(["top -b -n 1", *call.sources[1:]])
    elif _PYTHON.fullmatch(name) and set(call.args) <= _PYTHON_FLAGS and _reads_keys(call):
        adapted.opens_python = adapted.greets = True
        return f"{call.sources[0]} -u {_PROMPT}"
    elif _PYTHON.fullmatch(name) and _reads_keys(call) and call.args[0] == "-i" and call.args[1][:1] != "-":
        adapted.opens_python = True
        return " ".join([call.sources[0], "-u", _PROMPT, *call.sources[2:]])
    elif name in ("bash", "sh", "$SHELL", "${SHELL}") and set(call.args) <= {"-i", "-l", "-li", "-il", "--login"}:
        if _reads_keys(call):
            flags = "-li" if "l" in "".join(call.args) else "-i"
            return f'bash "$GUIDECHECK_STATE/nest.sh" {flags} <&"$__gc_commands"'
    elif name in _ALLOCATES or _terminal_flag(name, call.args) or (name in _LAUNCHES and _LAUNCHES[name].opens_shell):
        return _allocation(call, adapted)
    return None


def _is_unsupported_session(name: str, args: Sequence[str]) -> bool:
    is_named = name in _UNSUPPORTED_SESSIONS or " ".join([name, *args[:1]]) in _UNSUPPORTED_SESSIONS
    return is_named or not _UNSUPPORTED_FLAGS.get(name, set()).isdisjoint(args)


def _terminal_flag(name: str, args: Sequence[str]) -> str:
    """Return the option with which a launcher such as srun asks for a terminal, or ""."""
    return next((word for word in args if word in _LAUNCHES[name].session_flags), "") if name in _LAUNCHES else ""


def _needs_a_person(name: str, args: Sequence[str]) -> bool:
    if name in ("tmux", "screen"):
        is_detached = any(re.fullmatch(r"-(dm?S?|md|ls|list|X|wipe)", word) for word in args)
        return not is_detached and (name == "screen" or not args or bool(re.match(r"new|a(t|$)", args[0])))
    if (found := read_container([name, *args])) and found.action == "exec" and (inner := args[found.image_place :]):
        return _needs_a_person(_name_of(inner), inner[1:])
    return name in (*_FULL_SCREEN, "newgrp") or (name in _PROMPTS and set(args) <= {"-", "-i", "-l", "-q", "--quiet"})


def _container(call: ShellCall, adapted: Adapted) -> str | None:
    """Adapt a command that opens a container's prompt, also under srun. Return "" if it cannot be, None for others."""
    start, place, dialect = [], 0, _LAUNCHES.get(call.name)
    if dialect:
        options, program = dialect.options.parse(call.sources[1:])
        start = [call.sources[0], *words_of(options, without=dialect.terminal_options), *dialect.pipe_flags]
        place = len(call.words) - len(program)
    if not (found := entry(call.words[place:], call.sources[place:])):
        return None
    if is_fed(call) and not input_of(call) and not found.is_python:
        adapted.unchecked = "Commands that are piped to a container's shell cannot be watched. Use a here-document."
        return ""
    if not _reads_keys(call):
        return None
    adapted.greets, adapted.opens_session = True, bool(dialect)
    adapted.opens_python, adapted.opens_container, adapted.image = found.is_python, not found.is_python, found.image
    if not found.text or source(call.node).startswith("sudo"):
        adapted.unchecked = "A container's shell that is started in this way needs a person at a terminal."
        return ""
    adapted.adaptations.append("the container's prompt runs without a terminal")
    return " ".join([*start, found.text])


def _allocation(call: ShellCall, adapted: Adapted) -> str | None:
    """Adapt a program that takes the terminal under srun or salloc. A shell there is left to the shims."""
    dialect = DIALECTS[call.name]
    options, program = dialect.options.parse(call.sources[1:])
    name, is_shell = _name_of(program), _is_shell(program)
    innermost = program
    for launcher, inner in _LAUNCHES.items():
        if flag := _terminal_flag(launcher, program):
            innermost = inner.options.parse(program[program.index(flag) :])[1]
    adapted.greets = adapted.opens_session = _is_prompt(innermost) and not is_fed(call)
    if _terminal_flag(call.name, call.args) and _ends_at_another_prompt(innermost):
        adapted.opens_session = True
        adapted.unchecked = "A shell that is started in this way needs a person at a terminal."
    elif _needs_a_person(name, program[1:]) and not is_shell:
        adapted.unchecked = f"`{name}` needs a person at a terminal."
    elif call.name in _ALLOCATES and _terminal_flag(name, program):
        # The inner srun is a call of the page's too.
        marks = 'GUIDECHECK_MARKS="$GUIDECHECK_MARKS"'
        return " ".join([*call.sources[: -len(program)], "env", marks, *program])
    elif call.name in _ALLOCATES and program and is_shell:
        # A shell that is asked for by name stays on the login node (see nest.sh).
        return " ".join(["env GUIDECHECK_STAY=1", *call.sources])
    elif call.name in _LAUNCHES and _PYTHON.fullmatch(name) and adapted.opens_session:
        adapted.opens_python = True
        kept = words_of(options, without=dialect.terminal_options)
        prompt = f'{program[0]} -u {_PROMPT} --in-job "$__gc_token" <&"$__gc_commands"'
        return " ".join([call.sources[0], *kept, *dialect.pipe_flags, prompt])
    return None


def _ends_at_another_prompt(program: Sequence[str]) -> bool:
    """Return whether the program leads to a shell's prompt, other than by the shell's name and its plain flags."""
    if _name_of(program) in PROGRAMS:
        return "shell" in program[1:3] or bool(_SHELL.fullmatch(_name_of(program[-1:])))
    if _name_of(program) == "env":
        rest = list(dropwhile(lambda word: "=" in word or word.startswith("-"), program[1:]))
        return bool(rest) and (_ends_at_another_prompt(rest) or (_is_shell(rest) and _is_prompt(rest)))
    if not _SHELL.fullmatch(_name_of(program)):
        return False
    if any(re.fullmatch(r"-\w*c", word) for word in program):
        return any(_is_shell(each.words) and _is_prompt(each.words) for each in calls(program[-1].strip("\"'"))[-1:])
    return _is_prompt(program) and not all(
        re.fullmatch(r"-[il]+|--(login|norc|noprofile)", word) for word in program[1:]
    )


def _name_of(program: Sequence[str]) -> str:
    return program[0].strip("\"'").rpartition("/")[2] if program else ""


def _is_shell(program: Sequence[str]) -> bool:
    return not program or (bool(_SHELL.fullmatch(_name_of(program))) and "-c" not in program)


def _is_prompt(program: Sequence[str]) -> bool:
    """Return whether the program waits for commands, and does not run a script and end."""
    if _PYTHON.fullmatch(_name_of(program)):
        return set(program[1:]) <= _PYTHON_FLAGS
    return _is_shell(program) and not _SHELL_OPTIONS.parse(program[1:], guess=False)[1]


def _reads_keys(call: ShellCall) -> bool:
    """Return whether the command's input is the terminal, and not a pipe, a file or a here-document."""
    parent = call.node.parent
    return parent is not None and parent.type in ("program", "list") and not call.node.child_by_field_name("redirect")


def _check_hosts(call: ShellCall, adapted: Adapted, hosts: Collection[str]) -> None:
    found = remote.read_remote(call.name, call.args)
    adapted.greets = call.name == "ssh" and not found.command
    # A host in a variable is known only when the command runs.
    if others := [host for host in found.hosts if host not in hosts and not re.search(r"[$`]", host)]:
        adapted.unchecked, adapted.reason = foreign_host(others[0]), "host"
    elif found.hosts and call.name in ("sftp", "ssh-copy-id"):
        adapted.unchecked = f"`{call.name}` is not followed: it needs a person, or changes the account's keys."


def foreign_host(host: str) -> str:
    return f"{host} is not among the site's `hosts`, and no other host is dialled."


def _watch(call: ShellCall, adapted: Adapted) -> str | None:
    options, watched = _WATCH.parse(call.args, guess=False)
    if not watched:
        return None
    adapted.adaptations.append("watch runs its command once")
    words = " ".join(call.sources[-len(watched) :])
    # watch joins its words and gives them to sh, which knows none of the shell's aliases.
    return f"env {words}" if any(option.name == "exec" for option in options) else f"sh -c 'eval \"$*\"' watch {words}"


def _tail(call: ShellCall, adapted: Adapted) -> str | None:
    # `-20f` is the old way to write `-n 20 -f`, and `-f` takes no value though `--follow` may.
    words = [part for word in call.sources[1:] for part in _old_tail(word)]
    options, files = _TAIL.parse(words, permute=True, guess=False)
    if not {"follow", "F"} & {option.name for option in options}:
        return None
    adapted.follows = True
    adapted.adaptations.append("tail -f reads the whole file, once the page's jobs have ended")
    kept = words_of(options, without=["follow", "F", "lines", "bytes", "sleep-interval", "pid", "retry"])
    return " ".join(["tail -n +1", *kept, *files])


def _old_tail(word: str) -> list[str]:
    if found := re.fullmatch(r"-(\d+)(f?)", word):
        return ["-n", found[1], *(["-f"] if found[2] else [])]
    return ["-f", f"-{word[2:]}"] if re.fullmatch(r"-f\w+", word) else [word]
