"""Lists the options of Grid Engine's qsub, whose names have one dash however long they are."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.forms import YES_NO, Form, form
from guidecheck.schedulers.size import Size, count
from guidecheck.syntax.maybe_placeholders import is_marked, stands_for_choice, stands_for_number
from guidecheck.syntax.options import Option, Options

_FLAGS = "clear cwd h hard help inherit noshell nostdin notify soft terse V verbose verify"
_ONE_VALUE = """@ a A ac ar b bgio binding c C ckpt dc display dl e hold_jid hold_jid_ad i j jc js jsv l m M masterl
masterq mbind N now o ot p P par petask pty q r R rdi rou S sc scope shell si sync t tc tcon u umask v w wd xd
xd_run_as_image_user xdv"""
# How many words follow each option.
_COUNTS = (
    dict.fromkeys(_FLAGS.split(), 0)
    | dict.fromkeys(_ONE_VALUE.split(), 1)
    | {"pe": 2, "clearp": 1, "clears": 2, "adds": 3, "mods": 3}
)


class _QsubOptions(Options):
    """Read qsub's options. An unknown one takes the next word, unless that is an option."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        super().__init__(" ".join(name + "=" * bool(count) for name, count in counts.items()))
        self._counts = counts

    def lacks_value(self, option: Option) -> bool:
        return len(option.words) <= self._counts.get(option.name, 0)

    def parse(self, words: Sequence[str], permute: bool = False, guess: bool = True) -> tuple[list[Option], list[str]]:
        options: list[Option] = []
        operands: list[str] = []
        rest = list(words)
        while rest:
            word = rest.pop(0)
            if not word.startswith("-") or word == "-":
                operands.append(word)
                if not permute:
                    break
                continue
            name = word[1:]
            count = self._counts.get(name, int(bool(rest) and not rest[0].startswith("-")))
            if name == "binding" and rest[:1] in (["env"], ["pe"], ["set"]):
                count = 2
            values, rest = rest[:count], rest[count:]
            options.append(Option(name, " ".join(values) if values else None, (word, *values), name in self._counts))
        return options, operands + rest


def is_grid_engine(words: Sequence[str]) -> bool:
    """Return whether a qsub line has an option, a resource or a value that PBS's qsub lacks."""
    return any(
        (word[:1] == "-" and len(word) > 2 and word[1:] in _COUNTS) or re.match(r"[hs]_\w+=|(y|yes|no)$", word)
        for word in words
    )


def _stands_for_slots(value: str) -> bool:
    return " " not in value or is_marked(value) or stands_for_number(value.partition(" ")[2])


def _is_name(value: str) -> bool:
    return not re.search(r"^\d|[/:@\\*?]|^(?i:none|all|template)$", value)


def _is_priority(value: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d{1,4}", value)) and -1023 <= int(value) <= 1024


_NUMBER = r"(?:\d{1,18}\.?\d{0,18}|\.\d{1,18})"
_TIME = form(rf"{_NUMBER}|{_NUMBER}?:{_NUMBER}?:{_NUMBER}?|infinity", "seconds or H:MM:SS, such as 1:00:00")
_MEMORY = form(rf"{_NUMBER}[kmgt]?|infinity", "a size such as 4G")
_YES_NO = replace(YES_NO, accepts=lambda value: value.lower() in ("y", "yes", "n", "no"))
_WHOLE = form(r"\d+", "a whole number")
_DATE = form(
    r"(\d\d){0,2}(0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d(\.\d\d)?",
    "[[CC]YY]MMDDhhmm, such as 12241800",
    lambda value: bool(re.search("[A-Za-z]{2}", value)),
)
_FROM_ONE = r"0*[1-9]\d*"

QSUB = _QsubOptions(_COUNTS)
#: The commands that change a job differ from qsub in this: their -h names a kind of hold.
QALTER = _QsubOptions(_COUNTS | {"h": 1, "f": 0})
FORMS = {
    **dict.fromkeys(("j", "r", "R", "b", "sync", "now", "shell", "pty"), _YES_NO),
    **dict.fromkeys(("tc", "js", "ar"), _WHOLE),
    **dict.fromkeys(("a", "dl"), _DATE),
    "N": Form(_is_name, "a name that starts with no digit, and has none of / : @ \\ * ?", is_marked),
    "m": Form(lazy_regex("[abens]+").fullmatch, "letters from beas with nothing between them, or n", stands_for_choice),
    "p": Form(_is_priority, "a whole number from -1023 to 1024"),
    "t": form(rf"{_FROM_ONE}(-\d*)?(:{_FROM_ONE})?(,[\d:,-]+)?", "FIRST-LAST from 1 up, such as 1-9"),
    "pe": form(rf"\S+ ({_FROM_ONE}|\d*-\d*)(,\d+(-\d+)?)*", "NAME SLOTS, such as smp 4", _stands_for_slots),
}
#: The resources that every site has. Any other is a site's own, and so is its form.
RESOURCES = {
    **dict.fromkeys(("h_rt", "s_rt", "h_cpu", "s_cpu"), _TIME),
    **{f"{kind}_{name}": _MEMORY for kind in "hs" for name in ("vmem", "rss", "data", "stack", "fsize", "core")},
    **dict.fromkeys(("mem_free", "mem_total", "virtual_free"), _MEMORY),
}
#: Grid Engine fills these in, in the names of a job's files.
FILLED_VARIABLES = r"\$\{?(HOME|USER|JOB_ID|JOB_NAME|HOSTNAME|TASK_ID)\b"


def misspelling(word: str) -> str:
    """Return the cure for a word that is surely a slip for an option, or "". Some vendors have further options."""
    name = word.lstrip("-").partition("=")[0]
    if name in _COUNTS and not word.startswith("--"):
        return f"Write `-{name} VALUE`, with a space." if _COUNTS[name] else f"Write `-{name}`, with no value."
    if meant := next((each for each in (name, name.lower()) if each in _COUNTS), None):
        return f"Write `-{meant}`."
    starts = [each for each, count in _COUNTS.items() if count and word[1:].startswith(each)]
    is_swapped = any(sorted(each) == sorted(name) for each in _COUNTS)
    if starts and not is_swapped and not re.fullmatch(r"-(?!.(yes|true|false)$)[a-z_]{4,}", word):
        return f"Put a space after `-{max(starts, key=len)}`."
    return ""


def is_yes(value: str | None) -> bool:
    return (value or "").lower() in ("y", "yes")


def is_gpu(resource: str) -> bool:
    """Return whether a resource counts GPUs. Each site names its own, so this goes by the usual names."""
    return bool(re.fullmatch(r"(?i)(n|num_?)?gpus?(_?(cards?|slots?|count))?|cuda", resource))


def parse_amount(text: str) -> float | None:
    """Return the number in `1.5G`, `90` or `INFINITY`, or None. A capital counts in 1024s, a small letter in 1000s."""
    if text.lower() == "infinity":
        return math.inf
    if not (found := re.fullmatch(rf"({_NUMBER})([kmgtKMGT]?)B?", text)):
        return None
    return float(float(found[1]) * (1024 if found[2].isupper() else 1000) ** " kmgt".index(found[2].lower() or " "))


def parse_time(text: str) -> float | None:
    """Return the seconds in `1:30:00`, `::90` or `90`, or None."""
    if text.count(":") != 2:
        return parse_amount(text)
    hours, minutes, seconds = (parse_amount(part or "0") for part in text.split(":"))
    return None if hours is None or minutes is None or seconds is None else hours * 3600 + minutes * 60 + seconds


def format_time(seconds: float) -> str:
    minutes, rest = divmod(math.ceil(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def parse_tasks(text: str) -> range:
    """Return the indices in `1-9:2`, or none if it is no range. Grid Engine turns a falling one round."""
    if not (found := re.fullmatch(r"(\d{1,10})(?:-(\d{1,10}))?(?::(\d{1,10}))?", text)):
        return range(0)
    first, last = sorted((int(found[1]), int(found[2] or found[1])))
    return range(first, last + 1, int(found[3] or 1) or 1)


def pairs(text: str) -> dict[str, str]:
    """Return the entries of a list such as `h_rt=60,gpu`. The last of a name wins, and a bare name is "true"."""
    entries = (entry.partition("=") for entry in re.split(r"[, ]", text) if entry)
    return {name: value if equals else "true" for name, equals, value in entries}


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
