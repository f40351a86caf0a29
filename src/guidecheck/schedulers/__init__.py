"""Registers the schedulers. Other packages name no scheduler's commands or directives: they ask here."""

import re
from collections.abc import Iterable, Sequence
from importlib import import_module

from guidecheck.schedulers.spec import Dialect, Patterns, SchedulerSpec
from guidecheck.schedulers.spec import Role as Role

# One line for each folder. Where two share a command's name, the earlier has it, unless the site file or the later's
# `detection` says otherwise.
_FOLDERS = (
    "slurm",
    "pbs",
    "grid_engine",
    "lsf",
    "flux",
)

SPECS: dict[str, SchedulerSpec] = {name: import_module(f"{__name__}.{name}").SPEC for name in _FOLDERS}
#: Those that have a back end, and so can run jobs.
SUPPORTED = {name: spec for name, spec in SPECS.items() if spec.backend}
#: The scheduler of each dialect.
OWNERS: dict[Dialect, SchedulerSpec] = {dialect: spec for spec in SPECS.values() for dialect in spec.dialects}
#: The dialects of the supported schedulers, by command.
DIALECTS = {dialect.command: dialect for dialect, spec in reversed(OWNERS.items()) if spec.backend}
#: All the dialects of the supported schedulers, those that share a command too.
SUPPORTED_DIALECTS = [dialect for dialect, spec in OWNERS.items() if spec.backend]
#: The dialects that have directives, by prefix.
PREFIXES = {dialect.prefix: dialect for dialect in OWNERS if dialect.prefix}
#: The labels of their code blocks, and the suffixes of their scripts.
LABELS = [label for spec in SPECS.values() for label in spec.labels]
SUFFIXES = [suffix for spec in SPECS.values() for suffix in spec.suffixes]
#: What starts the variables that submit commands read, and those that say where a configuration is.
VARIABLE_PREFIXES = tuple(start for spec in SUPPORTED.values() for start in spec.variable_prefixes)
CONFIG_PREFIXES = tuple(start for spec in SUPPORTED.values() for start in spec.config_prefixes)


def _either(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(filter(None, patterns)) or '(?!)'})"


#: Each field matches what that of any scheduler does.
PATTERNS = Patterns(*map(_either, zip(*(spec.patterns for spec in SPECS.values()), strict=True)))


def any_of(words: Iterable[str]) -> str:
    """Return a regular expression for any one of these words. It captures nothing."""
    return _either(map(re.escape, words))


def commands_for(roles: Role, supported: bool = False) -> tuple[str, ...]:
    """Return the commands with one of these roles: those of every scheduler, or only of the supported ones."""
    specs = SUPPORTED if supported else SPECS
    return tuple(dict.fromkeys(name for spec in specs.values() for name in spec.named(roles)))


def command_pattern(roles: Role, supported: bool = False) -> str:
    """Return a regular expression for any one of `commands_for`."""
    return any_of(commands_for(roles, supported))


def dialects_for(roles: Role) -> dict[str, Dialect]:
    """Return those of `DIALECTS` that have one of these roles."""
    return {command: dialect for command, dialect in DIALECTS.items() if dialect.role & roles}


def announces_a_job(output: bytes) -> bool:
    """Return whether some output says that a scheduler has taken a batch job."""
    return bool(re.search(PATTERNS.receipt.encode(), output))


def _shimmed() -> dict[str, list[SchedulerSpec]]:
    found: dict[str, list[SchedulerSpec]] = {}
    programs = {name.split()[0] for spec in SPECS.values() for name in spec.intercepted}
    for spec in SPECS.values():
        for program in dict.fromkeys(name.split()[0] for name in (*spec.intercepted, *spec.named(~Role(0)))):
            if program in programs:
                found.setdefault(program, []).append(spec)
    return found


#: The programs that get a shim, each with the schedulers that have one of that name.
SHIMMED = _shimmed()


def owner_of(program: str, preferred: str | None = None, detected: str = "") -> SchedulerSpec:
    """Return the scheduler of a program in `SHIMMED`. Of several, it is `preferred`, `detected`, or the first."""
    return max(SHIMMED[program], key=lambda spec: (spec.name == preferred, spec.name == detected))


def dialect_of(command: str, arguments: Sequence[str] = (), preferred: str | None = None) -> Dialect:
    """Return the dialect of a command in `DIALECTS`. Of several, it is `preferred`'s, or as the arguments suggest."""
    named = (dialect for dialect in SUPPORTED_DIALECTS if dialect.command == command)
    return max(named, key=lambda dialect: (OWNERS[dialect].name == preferred, dialect.claims(arguments)))


def presence(spec: SchedulerSpec, program: str, preferred: str | None = None) -> str:
    """Return a shell condition that holds if the site has this program of `SHIMMED`, and it is this scheduler's."""
    tests = [f"type -P {program} >/dev/null"]
    if spec.name != preferred:
        others = (each for each in SHIMMED[program] if each.detection and each is not spec)
        tests += [f"{{ {spec.detection}; }}"] if spec.detection else [f"! {{ {each.detection}; }}" for each in others]
    return " && ".join(tests)
