"""The forms of options' values. Whether a site has what is asked for is a probe's question."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from guidecheck.blocks.model import JobRequest
from guidecheck.lint.finding import Flaw, error_if
from guidecheck.lint.registry import rule
from guidecheck.syntax import pbs, slurm
from guidecheck.syntax.maybe_placeholders import is_marked, stands_for_choice, stands_for_number
from guidecheck.syntax.options import Option


@dataclass(frozen=True)
class Form:
    accepts: Callable[[str], object]
    wanted: str
    is_blank: Callable[[str], bool] = stands_for_number


def _form(pattern: str, wanted: str, is_blank: Callable[[str], bool] = stands_for_number) -> Form:
    return Form(re.compile(pattern, re.IGNORECASE).fullmatch, wanted, is_blank)


def _choice(words: str) -> Form:
    return _form(words.replace(" ", "|"), f"one of {words.replace(' ', ', ')}", stands_for_choice)


def _blank_slots(value: str) -> bool:
    return " " not in value or is_marked(value) or stands_for_number(value.partition(" ")[2])


def _rises(pattern: str) -> Callable[[str], bool]:
    return lambda value: (
        bool(re.fullmatch(pattern, value))
        and all(int(low) <= int(high) for low, high in re.findall(r"(\d{1,18})-(\d{1,18})", value))
    )


_COUNT = _form(r"\+?0*[1-9]\d*", "a whole number from 1 up")
_SIZE = _form(r"\d+([KMGT]B?)?", "a whole number with K, M, G or T, such as 1500M")
_TIME = Form(lambda value: slurm.parse_time(value) is not None, "minutes, H:MM:SS or D-HH:MM, such as 1:00:00")
_GPUS = _form(r"(?!\d+\.\d+$)[\w.+-]+(:[\w.+-]+)*(,[\w.:+-]+)*", "a count, or TYPE:COUNT")
_EVENTS = r"NONE|BEGIN|END|FAIL|REQUEUE|ALL|INVALID_DEPEND|STAGE_OUT|TIME_LIMIT(_[589]0)?|ARRAY_TASKS"
_SPAN = r"\d+(-\d+(:0*[1-9]\d*)?)?"
_AFTER = r"(after(any|ok|notok|corr|burstbuffer)?|expand)(:[\w+]+)+|singleton|\d+"
_LAYOUT = r"\*|block|f?cyclic|arbitrary|plane(=\d+)?|(no)?pack"
_SLURM = {
    **dict.fromkeys(("time", "time-min"), _TIME),
    **dict.fromkeys(("mem", "mem-per-cpu", "mem-per-gpu", "tmp"), _SIZE),
    **dict.fromkeys(("ntasks", "cpus-per-task", "cpus-per-gpu", "tasks-per-node", "threads-per-core"), _COUNT),
    **dict.fromkeys((f"ntasks-per-{part}" for part in ("node", "core", "socket", "gpu")), _COUNT),
    **dict.fromkeys(("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket"), _GPUS),
    "nodes": Form(_rises(r"\d+[kKmM]?(-\d+[kKmM]?(:\d+)?)?(,\d+)*"), "a whole number, or MIN-MAX"),
    "array": Form(_rises(rf"\[?{_SPAN}(,{_SPAN})*,?\]?(%.*)?"), "indexes such as 1-9, 1,3,5 or 1-9:2%4"),
    # sbatch passes over an unknown event if it knows another.
    "mail-type": _form(rf"(.*,)?({_EVENTS})(,.*)?", "events such as BEGIN, END, FAIL or ALL", stands_for_choice),
    "gres": _form(r"[a-z][\w./-]*(:[\w.+-]+)*(,[a-z][\w./-]*(:[\w.+-]+)*)*", "NAME:COUNT, such as gpu:2", is_marked),
    "dependency": _form(rf"({_AFTER})([,?]({_AFTER}))*|", "TYPE:JOB, such as afterok:123", stands_for_choice),
    "distribution": _form(rf"({_LAYOUT})([:,]({_LAYOUT}))*", "a layout such as block:cyclic", stands_for_choice),
    "signal": _form(
        r"([RB]{1,2}:)?\w+(@\d+)?",
        "SIGNAL@SECONDS, such as B:USR1@60",
        lambda value: stands_for_number(value.partition("@")[2]),
    ),
    "hint": _choice("compute_bound memory_bound multithread nomultithread help"),
    "exclusive": _choice("user mcs topo exclusive oversubscribe"),
    "open-mode": _form(r"[at].*", "append or truncate", stands_for_choice),
}
_YES_NO = _form(r"y|yes|n|no|true|false", "y or n", lambda value: "/" in value or stands_for_choice(value))
_QSUB = {
    "pbs": {
        "j": _form(r"oe|eo|n|y", "oe, eo or n", stands_for_choice),
        "m": _form(r"[abefjnps,]+", "letters from abe, or n", stands_for_choice),
        "r": _YES_NO,
        "J": Form(_rises(r"\d+-\d+(:\d+)?(%\d+)?"), "FIRST-LAST, such as 1-9"),
    },
    "grid engine": {
        **dict.fromkeys(("j", "r", "R", "b", "sync", "now"), _YES_NO),
        "m": _form(r"[abens,]+", "letters from beas, or n", stands_for_choice),
        "t": Form(_rises(r"0*[1-9]\d*(-\d+(:\d+)?)?"), "FIRST-LAST from 1 up, such as 1-9"),
        "tc": _COUNT,
        "pe": _form(r"\S+ (\d+|\d*-\d*)(,\d+(-\d+)?)*", "NAME SLOTS, such as smp 4", _blank_slots),
    },
}
_CLOCK = Form(lambda value: pbs.parse_time(value) is not None, "H:MM:SS, such as 1:00:00")
_RESOURCES = {
    **dict.fromkeys(("walltime", "cput"), _CLOCK),
    **dict.fromkeys(("h_rt", "s_rt"), _form(r"\d+|\d*:\d*:\d*|infinity", "seconds or H:MM:SS, such as 1:00:00")),
    **dict.fromkeys(("mem", "pmem", "vmem", "pvmem"), _form(r"\d+(\.\d+)?[kmgtp]?[bw]?", "a size such as 4gb")),
    **dict.fromkeys(("h_vmem", "s_vmem", "mem_free"), _form(r"\d+(\.\d+)?[kmgt]?|infinity", "a size such as 4G")),
    **dict.fromkeys(("ncpus", "ngpus", "mpiprocs", "ompthreads"), _form(r"\d+", "a whole number")),
    "ppn": _form(r"\d+|all|half", "a whole number"),
}
_COMMONEST = {"walltime", "select"}
# qsub itself fills these in, in the names of output files.
_FILLED = re.compile(r"\$\{?(PBS_\w+|HOME|USER|JOB_ID|JOB_NAME|HOSTNAME|TASK_ID)\b")


def _values(request: JobRequest, option: Option) -> Iterator[tuple[str, str, Form | None]]:
    """Each value in an option, with its name and its form."""
    value = option.value or ""
    if request.dialect in slurm.OPTIONS:
        yield f"--{option.name}", value, _SLURM.get(option.name)
    elif option.name != "l":
        yield f"-{option.name}", value, _QSUB[request.dialect].get(option.name)
    else:
        for entry in re.split(r"[,+]|:(?=[A-Za-z_]\w*=)", value):
            name, _, amount = entry.partition("=")
            is_chunk = name in ("ncpus", "ngpus", "ppn", "mem", "mpiprocs")  # a node's properties may follow
            yield name, amount.partition(":")[0] if is_chunk else amount, _RESOURCES.get(name)


@rule("option-value", given="options", rank=7)
def malformed_values(request: JobRequest) -> Iterator[Flaw]:
    for option in request.options:
        if not option.known or option.value is None or option.value.startswith("=") or is_marked(option.value):
            continue
        for name, value, form in _values(request, option):
            if not form or form.accepts(value) or re.search(r"[$`]", value) or form.is_blank(value):
                continue
            if value or (request.directives and request.is_whole):
                cause = f"`{value}` is refused for `{name}`" if value else f"`{name}` lacks a value"
                message = f"{cause}. Write {form.wanted}."
                yield Flaw(option.line or 0, "option-value", "error", message)


@rule("option-value", given="options", rank=8)
def unknown_events(request: JobRequest) -> Iterator[Flaw]:
    for option in request.options:
        for event in (option.value or "").split(",") if option.name == "mail-type" else ():
            if event.isalpha() and not re.fullmatch(_EVENTS, event.upper()) and not stands_for_choice(event):
                message = f"`{event}` is no event, so no mail is sent for it. Write BEGIN, END, FAIL or ALL."
                yield Flaw(option.line or 0, "option-value", "warning", message)


@rule("directive-variable", given="options", rank=6)
def variables(request: JobRequest) -> Iterator[Flaw]:
    for option in () if request.expands else request.options:
        for name, value, form in _values(request, option):
            text = value if request.dialect == "sbatch" else _FILLED.sub("", value)
            if (found := re.search(r"\$(\{\w+\}|\(.*\)|[A-Za-z_]\w*)", text)) and option.name not in ("wrap", "v"):
                message = (
                    f"`{found[0]}` is not expanded in a directive. Write the value, or give `{name}` on submitting."
                )
                yield Flaw(option.line or 0, "directive-variable", error_if(form), message)


@rule("option-syntax", "unknown-option", given="options", rank=3)
def resource_names(request: JobRequest) -> Iterator[Flaw]:
    """A site may define any resource, so only a slip in the commonest is reported."""
    for option in request.options if request.dialect in _QSUB else ():
        for name, _, form in _values(request, option) if option.name == "l" and not is_marked(option.words[-1]) else ():
            if found := re.match(r"(walltime|h_rt|select|nodes|mem):", name):
                message = f"`{name}` has a colon where `=` belongs. Write `{found[1]}={name[found.end() :]}`."
                yield Flaw(option.line or 0, "option-syntax", "error", message)
            elif not form and len(name) < 10 and (near := get_close_matches(name, _COMMONEST - {name}, 1, 0.83)):
                message = f"qsub has no resource `{name}`. Did you mean `{near[0]}`?"
                yield Flaw(option.line or 0, "unknown-option", "error", message)
