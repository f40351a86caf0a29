"""Lists the options of Grid Engine's qsub, whose names have one dash however long they are."""

import re
from collections.abc import Sequence

from guidecheck.schedulers.forms import COUNT, YES_NO, Form, form, rises
from guidecheck.schedulers.size import Size, count
from guidecheck.syntax.maybe_placeholders import is_marked, stands_for_choice, stands_for_number
from guidecheck.syntax.options import Option, Options

_FLAGS = "clear cwd h hard help inherit noshell nostdin notify soft terse V verbose verify"
_ONE_VALUE = """@ a A ac ar b bgio binding c C ckpt dc display dl e hold_jid hold_jid_ad i j jc js jsv l m M masterl
masterq mbind N now o ot p P par petask pty q r R rdi rou S sc scope shell si sync t tc tcon umask v w wd xd
xd_run_as_image_user xdv"""
# How many words follow each option.
_COUNTS = (
    dict.fromkeys(_FLAGS.split(), 0)
    | dict.fromkeys(_ONE_VALUE.split(), 1)
    | {"pe": 2, "clearp": 1, "clears": 2, "adds": 3, "mods": 3}
)


class _QsubOptions(Options):
    """Read qsub's options. An unknown one takes the next word, unless that is an option."""

    def lacks_value(self, option: Option) -> bool:
        return len(option.words) <= _COUNTS.get(option.name, 0)

    def parse(self, words: Sequence[str], permute: bool = False, guess: bool = True) -> tuple[list[Option], list[str]]:
        options: list[Option] = []
        operands: list[str] = []
        rest = list(words)
        while rest:
            word = rest.pop(0)
            if not word.startswith("-"):
                operands.append(word)
                if not permute:
                    break
                continue
            name = word[1:]
            count = _COUNTS.get(name, int(bool(rest) and not rest[0].startswith("-")))
            if name == "binding" and rest[:1] in (["env"], ["pe"], ["set"]):
                count = 2
            values, rest = rest[:count], rest[count:]
            options.append(Option(name, " ".join(values) if values else None, (word, *values), name in _COUNTS))
        return options, operands + rest


def is_grid_engine(words: Sequence[str]) -> bool:
    """Return whether a qsub line has an option, a resource or a value that PBS's qsub lacks."""
    return any(
        (word[:1] == "-" and len(word) > 2 and word[1:] in _COUNTS) or re.match(r"[hs]_\w+=|(y|yes|no)$", word)
        for word in words
    )


def _stands_for_slots(value: str) -> bool:
    return " " not in value or is_marked(value) or stands_for_number(value.partition(" ")[2])


QSUB = _QsubOptions(" ".join(name + "=" * bool(count) for name, count in _COUNTS.items()))
FORMS = {
    **dict.fromkeys(("j", "r", "R", "b", "sync", "now"), YES_NO),
    "m": form(r"[abens,]+", "letters from beas, or n", stands_for_choice),
    "t": Form(rises(r"0*[1-9]\d*(-\d+(:\d+)?)?"), "FIRST-LAST from 1 up, such as 1-9"),
    "tc": COUNT,
    "pe": form(r"\S+ (\d+|\d*-\d*)(,\d+(-\d+)?)*", "NAME SLOTS, such as smp 4", _stands_for_slots),
}


def size(options: Sequence[Option]) -> Size:
    """Return how many slots these options ask for, each as a task."""
    slots = [option.value or "" for option in options if option.name == "pe"]
    is_whole = any("excl" in (option.value or "") for option in options if option.name == "l")
    return Size(tasks=count(re.split(r"[ -]", slots[-1])[-1]) if slots else None, is_elastic=is_whole)


_VARIABLES = """ACCOUNT ARCH BINARY_PATH BINDING CELL CLUSTER_NAME CWD_PATH JOB_SPOOL_DIR O_HOME O_HOST O_LOGNAME O_MAIL
    O_PATH O_SHELL O_TZ O_WORKDIR ROOT STDERR_PATH STDIN_PATH STDOUT_PATH TASK_FIRST TASK_ID TASK_LAST TASK_STEPSIZE"""
VARIABLES = frozenset(["NSLOTS", *(f"SGE_{name}" for name in _VARIABLES.split())])
VARIABLE_MEANINGS = {
    "JOB_ID": "id",
    "JOB_NAME": "name",
    "SGE_O_WORKDIR": "folder",
    "NSLOTS": "tasks",
    "SGE_TASK_ID": "index",
    "PE_HOSTFILE": "nodes",
}
