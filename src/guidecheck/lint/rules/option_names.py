"""Checks options' names, and how they are joined to their values."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import lru_cache

from guidecheck.blocks.model import JobRequest
from guidecheck.lint.finding import Correction, Flaw, Severity, error_if
from guidecheck.lint.registry import rule
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, PREFIXES, SHIMMED, Role, owner_of
from guidecheck.schedulers.spec import Dialect
from guidecheck.syntax.maybe_placeholders import is_marked
from guidecheck.syntax.options import Option

# Those of widespread plugins, and of versions of Slurm that the tables leave out.
_ELSEWHERE = lazy_regex(r"(no-)?container-.*|x11|mem_bind|ntasks-per-board")
_GENERIC = lazy_regex(r"(?i)(.*[-_])?(options?|flags?|param(eter)?s?|args?|foo|key)([-_\d].*)?")
_DECLARE = "If it is the site's own, add it to `options` under `lint:`."


@rule("unknown-option", "option-syntax", given="names")
def unknown_names(request: JobRequest, own: Collection[str]) -> Iterator[Flaw]:
    for option in request.options:
        typed, line = option.words[0].partition("=")[0], option.line or 0
        name = typed.lstrip("-")
        cure = "" if option.known else request.dialect.misspelling(option.words[0])
        if option.known or name in own or option.name in own or not name or "[" in name or ("$" in name and not cure):
            continue
        if is_marked(name) or _GENERIC.fullmatch(name) or _ELSEWHERE.fullmatch(name) or _long_name(request, option):
            continue
        if cure:
            yield Flaw(line, "option-syntax", "error", f"`{option.words[0]}` is refused. {cure}")
        elif not request.dialect.has_long_options:
            yield from _unknown_short(request, typed, line)
        elif found := re.fullmatch(r"(--[\w-]+):(.*)", option.words[0]):
            right = f"{found[1]}={found[2].replace('=', ':')}"
            message = f"`{found[0]}` has a colon where `=` belongs. Write `{right}`."
            is_known = found[1][2:] in request.dialect.options.values
            yield Flaw(line, "option-syntax", "error", message, Correction(found[0], right) if is_known else None)
        else:
            severity, cure, meant = _advice(request.dialect, typed)
            message = f"{request.dialect.command} has no option `{typed}`. {cure}"
            correction, doubt = Correction(typed, meant) if meant else None, typed * (severity == "warning")
            yield Flaw(line, "unknown-option", severity, message, correction, doubt)


@lru_cache(maxsize=512)
def _advice(dialect: Dialect, typed: str) -> tuple[Severity, str, str | None]:
    """Return an unknown option's severity, its cure, and the option that is certainly meant, if one is."""
    program, table, name = dialect.command, dialect.options, typed.lstrip("-")
    if not typed.startswith("--"):  # a plugin can add only long options
        return "error", f"See `{program} --help`.", None
    if name in table.letters:
        return "error", f"Write `-{name}` or `--{table.letters[name]}`.", None
    if (plain := name.lower().replace("_", "-")) in table.values:
        return "error", f"Write `--{plain}`.", f"--{plain}"
    if starts := sorted((known for known in table.values if known.startswith(plain)), key=len):
        return "error", f"Spell it out: {', '.join(f'`--{known}`' for known in starts[:4])}.", None
    if owners := [other.command for other in OWNERS[dialect].dialects if name in other.options.values]:
        # Sites wrap srun and salloc, and their options have moved between versions.
        return error_if(dialect.role is Role.BATCH), f"It belongs to {owners[0]}: give it there.", None
    if name in dialect.renamed:
        return error_if(name != "share"), f"Write `--{dialect.renamed[name]}`.", None
    swapped = [known for known in table.values if sorted(known) == sorted(plain)]
    if near := swapped or get_close_matches(plain, table.values, 1, 0.85):
        return "error", f"Did you mean `--{_meant(plain, near[0], dialect)}`?", None
    near = get_close_matches(plain, table.values, 1, 0.75)
    return "warning", f"Did you mean `--{_meant(plain, near[0], dialect)}`? {_DECLARE}" if near else _DECLARE, None


def _meant(typed: str, nearest: str, dialect: Dialect) -> str:
    """Return the option to suggest. `cpus` and `cores` are spelt like `gpus` and `tres`, but mean another thing."""
    is_astray = typed.startswith(("cpus-per-", "cores-per-")) and nearest.startswith(("gpus-", "tres-"))
    return "cpus-per-task" if is_astray and "cpus-per-task" in dialect.options.values else nearest


def _unknown_short(request: JobRequest, typed: str, line: int) -> Iterator[Flaw]:
    # A qsub line does not say whose qsub it is.
    dialect, command = request.dialect, request.dialect.command
    if not request.directives and len(SHIMMED.get(command, ())) > 1 and owner_of(command) is OWNERS[dialect]:
        return
    names, name = dialect.options.values, typed.lstrip("-")
    owners = [OWNERS[each] for each in PREFIXES.values() if each.has_long_options and name in each.options.values]
    near = [known for known in names if sorted(known) == sorted(name)] or get_close_matches(name, names, 1, 0.75)
    if typed.startswith("--") and owners:
        message = f"`{typed}` is {owners[0].title}'s option. Write {command}'s: see `man {command}`."
        yield Flaw(line, "unknown-option", "error", message)
    else:
        cure = f"Did you mean `-{near[0]}`?" if near else _DECLARE
        yield Flaw(line, "unknown-option", error_if(near), f"{command} has no option `{typed}`. {cure}")


def _long_name(request: JobRequest, option: Option) -> str | None:
    """Return the name of the long option that was typed with one dash, if it is one."""
    name = option.words[0].partition("=")[0][1:]
    is_long = request.dialect.has_long_options and len(name) > 2 and name in request.dialect.options.values
    return name if is_long else None


@rule("option-syntax", given="options", rank=1)
def one_dash(request: JobRequest) -> Iterator[Flaw]:
    for option in request.options:
        if name := _long_name(request, option):
            message = f"with one dash, `-{name}` is read as `-{name[0]} {name[1:]}`. Write `--{name}`."
            yield Flaw(option.line or 0, "option-syntax", "error", message, Correction(f" -{name}", f" --{name}"))


@rule("option-syntax", given="options", rank=2)
def misplaced_equals(request: JobRequest) -> Iterator[Flaw]:
    for option in request.options:
        typed, value, line = option.words[0], option.value, option.line or 0
        after = next((each.operands for each in request.directives if each.line == line), [])
        if not option.known or value is None:
            continue
        if request.dialect.has_long_options and not request.dialect.options.values[option.name]:
            yield Flaw(line, "option-syntax", "error", f"`--{option.name}` takes no value. Remove `={value}`.")
        elif len(option.words) > 1 and value.startswith("="):
            old, joint = f"{typed} =" + " " * (value == "="), "=" if typed.startswith("--") else " "
            message = f"`{typed}` takes the `=` after the space for its value. Write `{typed}{joint}VALUE`."
            yield Flaw(line, "option-syntax", "error", message, Correction(old, typed + joint))
        elif not value and typed.endswith("=") and (after or len(request.operands) > 1):
            message = f"the space after `{typed}` leaves it empty, and its value astray. Remove the space."
            correction = Correction(f"{typed} {after[0]}", typed + after[0]) if len(after) == 1 else None
            yield Flaw(line, "option-syntax", "error", message, correction)
        elif value.startswith("=") and not typed.startswith("--"):
            message = f"a one-letter option takes no `=`: its value here is `{value}`. Write `{typed[:2]} {value[1:]}`."
            yield Flaw(line, "option-syntax", "error", message, Correction(typed[:3], f"{typed[:2]} "))
        elif value.startswith("="):
            message = f"the value of `--{option.name}` is `{value}`, with the second `=`. Remove one."
            yield Flaw(line, "option-syntax", "warning", message)


@rule("option-value", given="options", rank=5)
def missing_value(request: JobRequest) -> Iterator[Flaw]:
    """Report an option that lacks its value. Outside a whole script, such an option is only being named."""
    for option in request.options if request.directives and request.is_whole else ():
        if request.dialect.options.lacks_value(option):
            yield Flaw(option.line or 0, "option-value", "error", f"`{' '.join(option.words)}` lacks a value. Add it.")
