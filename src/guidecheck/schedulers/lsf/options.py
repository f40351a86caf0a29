"""Lists the options of bsub, whose names have one dash however long they are, and the forms of their values."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.forms import COUNT, Fault, Form, form, rises
from guidecheck.schedulers.size import Size, count
from guidecheck.syntax.maybe_placeholders import is_marked, stands_for_choice, stands_for_number
from guidecheck.syntax.options import Option, Options, last_values

INTERACTIVE = ("I", "Ip", "Is", "IS", "ISp", "ISs", "IX")
#: The options that name a file which holds the request.
FROM_FILE = ("json", "yaml", "jsdl", "jsdl_strict", "pack")
_FLAGS = "ar B datachk H h help hl K N Ne r rn ti tty ul V x XF Zs"
_VALUED = """a alloc_flags app b C c clusters cn_cu cn_mem core_isolation csm cwd D data datagrp E e eo env Ep eptl ext
extsched F f freq G g gpu hostfile i is J Jd jobaff jsm k L ln_mem ln_slots Lp M m mig n network nnodes notify o oo
outdir P p ptl Q q R rcacct rnc S s sla smt sp stage step_cgroup T t U u v W w wa We wt"""
_TAKES_VALUE = dict.fromkeys([*_VALUED.split(), *FROM_FILE], True) | dict.fromkeys(
    [*_FLAGS.split(), *INTERACTIVE], False
)
_NUMERIC = "bcCDFMnpStTvW"
_LONG = [name for name in _TAKES_VALUE if len(name) > 2]
#: A job array's name, its indices, and how many may run at once.
ARRAY = lazy_regex(r"([^\[]*)\[([^\]]*)\](%\d+)?")


class DashOptions(Options):
    """Read options such as `-oo FILE` and `-n4`. An unknown one takes the next word, unless that is an option."""

    def parse(self, words: Sequence[str], permute: bool = False, guess: bool = True) -> tuple[list[Option], list[str]]:
        options: list[Option] = []
        operands: list[str] = []
        rest = list(words)
        while rest and (permute or not operands):
            word = rest.pop(0)
            if word.startswith("-") and word != "-":
                options.append(self._option(word, rest, guess))
            else:
                operands.append(word)
        return options, operands + rest

    def _option(self, word: str, rest: list[str], guess: bool) -> Option:
        name = word[1:]
        is_known = name in self.values
        may_be_value = not (name[0] in _NUMERIC and name[1:2].isalpha())
        if not is_known and self.values.get(name[0]) and may_be_value and not get_close_matches(name, _LONG, 1, 0.8):
            return Option(name[0], name[1:], (word,))
        takes_value = self.values[name] if is_known else guess and rest and rest[0][:1] != "-" and "=" not in word
        if not (takes_value and rest):
            return Option(name, None, (word,), is_known)
        value = rest.pop(0)
        # Other packages part a list of queues at its commas.
        return Option(name, ",".join(value.split()) if name == "q" else value, (word, value), is_known)


BSUB = DashOptions(" ".join(name + "=" * takes for name, takes in _TAKES_VALUE.items()))


def parse_time(text: str) -> float | None:
    """Return the seconds in `[HOURS:]MINUTES[/HOST]`, or None if it is no such time, or zero."""
    found = re.fullmatch(r"(?:(\d{1,9}):)?(\d{1,9})(?:/\S+)?", text)
    return (int(found[1] or 0) * 3600 + int(found[2]) * 60 or None) if found else None


def _is_job_name(value: str) -> bool:
    span = r"0*[1-9]\d*(-\d+(:0*[1-9]\d*)?)?"
    found = ARRAY.match(value)
    return "[" not in value or bool(found and rises(rf"{span}(,{span})*")(found[2].replace(" ", "")))


def _stands_for_indices(value: str) -> bool:
    return is_marked(value) or stands_for_number(value.partition("[")[2])


def _is_paired(value: str) -> bool:
    return all(value.count(left) == value.count(right) for left, right in ("[]", "()", "{}"))


def _is_gpu_request(value: str) -> bool:
    """Return whether it is `-` or settings. Each release adds some, so only the oldest two are looked into."""
    forms = {"num": r"\d+(/(task|host))?", "mode": "shared|exclusive_process"}
    settings = (each.strip().partition("=") for each in value.split(":") if each.strip())
    return value == "-" or all(re.fullmatch(forms.get(key, ".+"), text, re.IGNORECASE) for key, _, text in settings)


def _stands_for_gpus(value: str) -> bool:
    rest = re.sub(r"\w+=|shared|exclusive\w*|yes|no", "", value)
    return stands_for_choice(rest) or stands_for_number(rest)


_TIME = form(r"(\d+:)?\d+(/\S+)?", "minutes or HOURS:MINUTES, such as 90 or 1:30")
_SIZE = form(r"\d+(\.\d+)? ?([KMGTPEZ]B?)?!?", "a number, with or without a unit, such as 4GB")
FORMS = {
    **dict.fromkeys(("W", "We", "c"), _TIME),
    **dict.fromkeys(("M", "v"), _SIZE),
    "n": form(r"\d+( ?, ?\d+)?", "a number of tasks, or LEAST,MOST"),
    "nnodes": COUNT,
    "J": Form(_is_job_name, "an array's indices from 1 up, such as name[1-9]", _stands_for_indices),
    "gpu": Form(_is_gpu_request, "`-`, or settings such as num=1:mode=shared", _stands_for_gpus),
}
_CONFLICTS = [(("K",), INTERACTIVE), (("N",), ("Ne",)), (("yaml",), ("json", "jsdl", "jsdl_strict"))]


def faults(options: Sequence[Option], is_header: bool) -> Iterator[Fault]:
    """Yield the brackets that are left open, and the pairs of options that IBM's reference lists as conflicting."""
    for option in options:
        if option.name in ("R", "w") and not _is_paired(value := option.value or "") and not re.search(r"[$`]", value):
            yield Fault(option, f"`{value}` has a bracket with no partner. Close it, and put the value in quotes.")
    for groups in _CONFLICTS:
        pair = [found for names in groups if (found := next((each for each in options if each.name in names), None))]
        if len(pair) == 2:
            first, second = sorted(pair, key=options.index)
            yield Fault(second, f"`-{second.name}` is refused beside `-{first.name}`. Keep one of them.", first)


def size(options: Sequence[Option]) -> Size:
    """Return how many tasks or whole nodes these options ask for."""
    values = last_values(options)
    nodes = count(values.get("nnodes"))
    # With `affinity`, a task may have several cores.
    is_elastic = bool({"x", "nnodes"} & values.keys()) or any("affinity" in (each.value or "") for each in options)
    return Size(nodes, nodes, count(values.get("n", "").rpartition(",")[2]), is_elastic=is_elastic)


VARIABLE_MEANINGS = {
    "LSB_JOBID": "id",
    "LSB_JOBNAME": "name",
    "LS_SUBCWD": "folder",
    "LSB_DJOB_NUMPROC": "tasks",
    "LSB_JOBINDEX": "index",
    "LSB_DJOB_HOSTFILE": "nodes",
}
