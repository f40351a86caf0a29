"""Describes common commands: when one is whole, what files it needs, and whether it changes anything."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from guidecheck.blocks.model import arguments
from guidecheck.plan.by_hand import EDITORS
from guidecheck.plan.infer.model import Words
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import DIALECTS, SHIMMED, Role, command_pattern, commands_for, dialect_of, dialects_for
from guidecheck.syntax.lexer import ScannedCommand, scan

# How many operands make a command whole.
_OPERANDS = {
    name: count
    for count, names in enumerate(
        (
            "ls ll pwd whoami hostname id groups date env printenv uname nproc lscpu free df du quota tree make exit"
            " logout deactivate nvidia-smi rocm-smi " + " ".join(commands_for(Role.QUEUE | Role.REPORT)),
            "cd mkdir touch cat less more head tail wc file which type echo source . export unset ulimit umask rm rmdir"
            " tar unzip gunzip gzip wget curl bash sh python python3 Rscript julia"
            " perl java gcc g++ gfortran cc CC ftn icc icx ifort ifx clang nvcc hipcc mpicc mpicxx mpic++ mpif90"
            " mpifort cmake mpirun mpiexec virtualenv ml watch time find ldd getfacl kill "
            + " ".join(commands_for(Role.BATCH | Role.CANCEL | Role.JOB_REPORT, supported=True)),
            "cp mv ln chmod chgrp chown grep diff sed awk",
        )
    )
    for name in names.split()
}
# For a command with subcommands, those that are whole alone, and those that need an operand.
_SUBCOMMANDS = {
    "module": ("avail av list li purge reset restore", "load add unload rm swap switch use show display help whatis"
               " spider keyword avail av"),
    "pip": ("list freeze", "install show download search"),
    "conda": ("list info deactivate", "activate create install env search"),
    "git": ("status log pull", "clone checkout submodule config"),
    **dict.fromkeys(commands_for(Role.MANAGE), ("", "show")),
    "spack": ("find", "load info spec install env"),
    "apptainer": ("", "exec run shell pull build inspect"),
    "lfs": ("", "quota getstripe setstripe df"),
}  # fmt: skip
_ALIASES = {"pip3": "pip", "mamba": "conda", "micromamba": "conda", "singularity": "apptainer"}
_LOOKS = lazy_regex(
    r"ls|ll|pwd|whoami|hostname|id|groups|date|printenv|uname|nproc|lscpu|free|df|du|quota|cat|less|more|head|tail|wc"
    rf"|file|which|echo|grep|man|{command_pattern(Role.LOOK)}|(nvidia|rocm)-smi"
)
_LOOKING_SUBCOMMAND = lazy_regex(r"av(ail)?|li(st)?|show|display|help|whatis|spider|keyword|freeze|info|status|quota")
_ASKS = {"--version", "-V", "--help", "-h", "-version"}
_FETCHES = {"wget", "curl", "tar", "unzip", "gunzip", "git", "svn", "scp", "rsync"}
_RUNS = lazy_regex(r"python[\d.]*|Rscript|R|julia|perl|(ba|z)?sh|source|\.|torchrun|octave|node|ruby|chmod")
_COMPILES = lazy_regex(
    r"gcc|g\+\+|gfortran|cc|CC|c\+\+|ftn|i(cc|cx|cpc|cpx|fort|fx)|clang(\+\+)?|nv\w+|hipcc|mpi(?!run|ex)\S+"
)
LAUNCHERS = commands_for(Role.LAUNCH)
PARALLEL_LAUNCHERS = {*LAUNCHERS, "mpirun", "mpiexec", "aprun"}
_LAUNCHES = {*PARALLEL_LAUNCHERS, "apptainer", "singularity", "uv", "timeout"}
_PROGRAM = lazy_regex(r"[^-$=][^=$]*\.(py|[Rr]|jl|pl|sh|bash|m|js|rb)")
_SOURCE = lazy_regex(r"[^-$=][^=$]*\.(c|cc|cpp|cxx|cu|hip|[fF](90|95|03|08)?)")
_LIST = lazy_regex(r"[^-$=][^=$]*\.(ya?ml|txt|def)")
_NEEDS_NONE = {"module", "export", "cd", "ls", "echo", "mkdir"}
_CLOSES = ("done", "fi", "esac")
SUBMITTERS = dialects_for(Role.BATCH)
_SESSION = lazy_regex(rf"interactive|idev|{command_pattern(Role.SESSION)}\w*")


@lru_cache(maxsize=256)
def commands_in(text: str) -> list[Words]:
    """Return the simple commands of some shell text. What `>` writes to is given as a last word, after a `>`."""
    return [words for command in scan(text) if (words := words_of(command)) and words[0] not in _CLOSES]


def words_of(command: ScannedCommand) -> Words:
    """Return a command's words, without the assignments and keywords before it. A submitted input follows a `<`."""
    words = ["sudo"] * (command.words[0].value == "sudo") + arguments(command)
    if words and command.source and words[0] in SUBMITTERS and SUBMITTERS[words[0]].reads_script_from_input:
        words += ["<", command.source]
    return [*words, ">", command.target] if words and command.target else words


def is_known(name: str) -> bool:
    name = _ALIASES.get(name, name)
    return name in _OPERANDS or name in _SUBCOMMANDS or name in DIALECTS


def is_whole(words: Words) -> bool:
    """Return whether a known command has all that it needs. `pip install` alone only names the command."""
    name = _ALIASES.get(words[0], words[0])
    operands = [word for word in words[1:] if not word.startswith("-")]
    if _ASKS.intersection(words):
        return True
    if name in _SUBCOMMANDS:
        return bool(operands) and operands[0] in _SUBCOMMANDS[name][len(operands) > 1].split()
    if (dialect := DIALECTS.get(name)) and dialect.has_long_options:
        options, program = dialect.options.parse(words[1:])
        is_wrapped = any(option.name == "wrap" and option.value for option in options)
        only_allocates = dialect.role is Role.ALLOCATE and bool(options) and all(each.value for each in options)
        return bool(program) or is_wrapped or only_allocates
    if name.startswith("python") and words[1:2] == ["-m"]:
        return len(operands) > 1 and (operands[0] != "pip" or is_whole(words[2:]))
    if name == "ml" and operands[:1] in (["load"], ["spider"], ["show"], ["unload"]):
        return len(operands) > 1
    if name == "export":
        return all(re.match(r"\w+=.", word) for word in operands) and bool(operands)
    # These options are nothing without a value.
    lacks_value = words[-1].endswith("=") or (name[0] in "sq" and words[-1] in ("-u", "-j", "-p", "-o", "-A"))
    return len(operands) >= _OPERANDS.get(name, 1) and not lacks_value


def only_asks(words: Words) -> bool:
    """Return whether the command asks for its help or its version."""
    return len(words) == 2 and words[1] in _ASKS


def has_subcommands(name: str) -> bool:
    """Return whether the command's first operands may say what it does, and need not be files."""
    return name not in _OPERANDS and name != "module"


def only_looks(words: Words) -> bool:
    """Return whether the command changes nothing, so that no later step can depend on it."""
    if ">" in words:
        return False
    operand = next((word for word in words[1:] if not word.startswith("-")), "")
    is_suite = _ALIASES.get(words[0], words[0]) in (*_SUBCOMMANDS, "ml")
    return only_asks(words) or bool(_LOOKS.fullmatch(words[0]) or (is_suite and _LOOKING_SUBCOMMAND.fullmatch(operand)))


def opens_session(words: Words) -> bool:
    """Return whether the command gives the reader a shell on a compute node."""
    if dialect := DIALECTS.get(words[0]):
        is_bare = dialect.opens_shell and not dialect.options.parse(words[1:])[1]
        return dialect.role is Role.ALLOCATE or is_bare or any(flag in words for flag in dialect.session_flags)
    return bool(_SESSION.fullmatch(words[0]))


def edited(words: Words) -> str:
    """Return the file that the command opens in an editor, or ""."""
    files = [word for word in words[1:] if word[:1] not in "-+"] if words[0] in EDITORS else []
    return files[-1] if files else ""


def brings_files(words: Words) -> bool:
    """Return whether the command may bring files whose names the page does not give."""
    if words[0] in ("cp", "ln", "cd"):
        return any(re.search(r"\*|^-\w*[rRa]|^\$(?!HOME)", word) for word in words[1:])
    return words[0] in _FETCHES


def names_file(text: str, file: str) -> bool:
    """Return whether some code has the file's base name in it, outside its comments."""
    base = posixpath.basename(file)
    return base in text and base in re.findall(r"[\w.+-]+", re.sub(r"#.*", "", text))


def submitted(words: Words) -> str:
    """Return the script that the command submits, or ""."""
    if words[0] not in SUBMITTERS or "--test-only" in words:
        return ""
    dialect = dialect_of(words[0], words[1:])
    if dialect.reads_script_from_input:
        return words[words.index("<") + 1] if "<" in words[:-1] else ""
    options, operands = dialect.options.parse(words[1:])
    if any(option.name == "b" and re.match("[yY]", option.value or "") for option in options):
        # What follows is a command, which need not be a file.
        return _needed(operands) if operands else ""
    # A command that schedulers share may have options that this one lacks, and their values look like operands.
    is_foreign = len(SHIMMED[words[0]]) > 1 and len(operands) > 1 and operands[1] != ">"
    return next((word for word in operands if "." in word or not is_foreign), "").strip(">")


def needed_files(commands: Sequence[Words]) -> Iterator[tuple[str, Words]]:
    """Yield each file that one of the commands runs, submits or builds from, with that command."""
    for words in commands:
        if words[0] not in _NEEDS_NONE and (name := _needed(words[: words.index(">")] if ">" in words[1:] else words)):
            yield name, words


def _needed(words: Words) -> str:
    name = posixpath.basename(words[0])
    if name in SUBMITTERS:
        return submitted(words)
    if words[0].startswith("./") and _PROGRAM.fullmatch(words[0]):
        return words[0]
    if name in _LAUNCHES and "build" not in words:
        starts = (at for at, word in enumerate(words) if at and (_RUNS.fullmatch(word) or word.startswith("./")))
        return _needed(words[at:]) if (at := next(starts, 0)) else ""
    if _RUNS.fullmatch(name):
        pattern = _PROGRAM
    elif _COMPILES.fullmatch(name):
        pattern = _SOURCE
    elif _ALIASES.get(name, name) in ("pip", "conda", "apptainer") and {"-r", "-f", "--file", "build"} & set(words):
        pattern = _LIST
    else:
        return ""
    return next((word for word in words[1:] if pattern.fullmatch(word)), "")
