"""Finds what qsub refuses in the wording of a request, whatever the site's queues and limits are."""

import re
from collections.abc import Iterator, Mapping, Sequence

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.forms import Fault, Form, choice, form
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import OPENPBS, Flavour
from guidecheck.schedulers.pbs.resources import OF_CHUNKS, TIMES
from guidecheck.syntax.maybe_placeholders import is_marked, stands_for_choice, stands_for_number
from guidecheck.syntax.options import Option, last_values

_WHOLE_SIZE = form(r"\d+[kmgtp]?[bw]?", "a whole number with its unit, such as 1500mb")
_IN_CHUNKS = {
    **dict.fromkeys(("mem", "vmem"), _WHOLE_SIZE),
    **{name: pbs.RESOURCES[name] for name in ("ncpus", "ngpus")},
}
_ATTRIBUTES = {
    "umask": form(r"\d{1,4}", "digits, such as 027", lambda value: "mask" in value or stands_for_number(value)),
    "sandbox": choice("HOME O_WORKDIR PRIVATE"),
    "block": choice("true false"),
}
_OF_THE_JOB = (*TIMES, "place", "select", "nodes", "pmem", "pvmem")
_ARRANGEMENTS, _SHARING = ("free", "pack", "scatter", "vscatter"), ("excl", "exclhost", "shared")
# With those of Torque, and of Slurm behind its wrapper.
_DEPENDENCY = lazy_regex(
    r"(?:(?:after|before)(?:ok|notok|any|start|corr)?(?:array)?|on|runone|sync(?:with|count))(?::.+)|singleton"
)
_LISTS = {"depend", "stagein", "stageout"}


def _is_priority(value: str) -> bool:
    found = re.match(r"[+-]?\d{1,18}", value)
    return not found or -1024 <= int(found[0]) <= 1023


def _stands_for_letters(value: str) -> bool:
    return stands_for_choice(value) or value in ("keep", "mail")


_FORMS = {
    "a": form(
        r"\d{4,12}(\.\d\d)?", "[[[[CC]YY]MM]DD]hhmm, such as 1830", lambda v: bool(re.search("(?i)hh|_|date|time", v))
    ),
    "k": form(r"[oed]+|n", "letters from oed, or n", _stands_for_letters),
    "m": form(r"[np]|[abefj,]+", "letters from abe, or n alone", _stands_for_letters),
    "N": form(r"\S+", "a name without spaces", lambda value: "name" in value.lower()),
    "p": Form(_is_priority, "a number from -1024 to 1023"),
    "R": form(r"[oe]+", "o, e or oe", lambda value: "_" in value or stands_for_choice(value)),
}


def faults(options: Sequence[Option], is_header: bool) -> Iterator[Fault]:
    """Yield what every PBS refuses. A submit line is judged only if it cannot be meant for Grid Engine's qsub."""
    given = [each for each in options if each.known and each.value and not is_marked(each.value)]
    if not is_header and not any(map(_is_only_pbs, options)):
        return
    for option in given:
        for message in _value_faults(option.name, option.value or ""):
            yield Fault(option, message)
    yield from _conflicts(given)


def mail_fault(flavour: Flavour, values: Mapping[str, str]) -> str:
    """Return why qsub would refuse the request's -m, or "". It never sees that one, since ours replaces it."""
    mail = values.get("m", "n").strip()
    if not re.fullmatch(flavour.mail, mail):
        return f"`-m {mail}` is an illegal -m value. Write letters from abe, or n alone."
    return f"`-m {mail}` is an illegal -m value: j is only for an array." if "j" in mail and "J" not in values else ""


def flavour_fault(flavour: Flavour, values: Mapping[str, str]) -> str:
    """Return why this flavour refuses a request that another would take, or ""."""
    if flavour is not OPENPBS:
        return ""
    resources = pbs.pairs([values.get("l", "")])
    if "#" in values:
        return "To OpenPBS, a comment after a directive is a directive error. Give it a line of its own."
    if ":gpus=" in resources.get("nodes", ""):
        return "`gpus=` in `nodes` is not a valid resource to OpenPBS. Write select=1:ngpus=1."
    if letter := next((letter for letter in "bdDFLntTwx" if letter in values), ""):
        return f"-{letter} is an invalid option: it is Torque's, and this is OpenPBS."
    if name := next((name for name in TIMES if resources.get(name, "").count(":") > 2), ""):
        return f"{name}={resources[name]} is not a time to OpenPBS, which takes no days. Write hours, as in 48:00:00."
    return ""


def _is_only_pbs(option: Option) -> bool:
    is_named = option.name == "l" and re.search(r"(?:^|,)(?:select|nodes|walltime|place)=", option.value or "")
    return bool(is_named) or option.words[0] in ("-I", "-J", "-W")


def _value_faults(letter: str, value: str) -> Iterator[str]:
    if letter in _FORMS:
        yield from _malformed(f"-{letter}", value, _FORMS[letter])
    elif letter == "l":
        resources = pbs.pairs([value])
        yield from _select_faults(resources["select"]) if resources.get("select") else ()
        yield from _place_faults(resources["place"]) if resources.get("place") else ()
    elif letter == "W":
        yield from _attribute_faults(value)


def _malformed(name: str, value: str, wanted: Form) -> Iterator[str]:
    if not (wanted.accepts(value) or _is_filled_in(value) or wanted.is_placeholder(value)):
        yield f"`{value}` is refused for `{name}`. Write {wanted.wanted}."


def _is_filled_in(text: str) -> bool:
    """Return whether the shell or the reader may put something else in its place."""
    return bool(re.search(r"[$`\[\]]", text))


def _select_faults(text: str) -> Iterator[str]:
    if _is_filled_in(text) or re.search("[\"']", text):
        return
    for chunk in text.split("+"):
        seen = set()
        for place, part in enumerate(chunk.split(":")):
            name, _, value = part.partition("=")
            if not value and place == 0 and name.isdecimal() and name.strip("0"):
                continue
            if not re.fullmatch(r"[A-Za-z][\w.-]*=[^=]+", part):
                is_name = name in OF_CHUNKS or name == "ngpus"
                if is_name or "=" in part or not (stands_for_number(part) or "chunk" in part):
                    yield f"`{part}` is refused in `select`. Write COUNT:NAME=VALUE:..., such as 2:ncpus=4:mem=8gb."
                return
            if name in _OF_THE_JOB:
                yield f"`{name}` is for the whole job, and is refused in `select`. Give it an `-l` of its own."
                return
            if name in seen:
                yield f"`{name}` is given twice in one chunk of `select`. Keep one."
            seen.add(name)
            yield from _malformed(name, value, _IN_CHUNKS[name]) if name in _IN_CHUNKS else ()


def _place_faults(text: str) -> Iterator[str]:
    words = text.lower().split(":")
    if _is_filled_in(text) or re.search(r"(?i)arrang|sharing|grouping|place|_|type|value|\bmod", text):
        return
    for word in words:
        if word not in (*_ARRANGEMENTS, *_SHARING) and not re.fullmatch(r"group=[\w-]+", word):
            yield f"`{word}` is refused for `place`. Write one of {', '.join((*_ARRANGEMENTS, *_SHARING))}."
            return
    for kind in (_ARRANGEMENTS, _SHARING):
        if len(chosen := [word for word in words if word in kind]) > 1:
            yield f"`{chosen[1]}` is refused beside `{chosen[0]}` in `place`. Keep one of them."


def _attribute_faults(text: str) -> Iterator[str]:
    for name, value in pbs.attributes(text).items():
        yield from _malformed(name, value, _ATTRIBUTES[name]) if name in _ATTRIBUTES else ()
        for entry in value.split(",") if name in _LISTS else ():
            if _is_filled_in(entry) or stands_for_choice(entry) or "depend" in entry:
                continue
            if name == "depend" and not _DEPENDENCY.fullmatch(entry):
                yield f"`{entry}` is refused for `depend`. Write TYPE:JOB, such as afterok:123."
            elif name != "depend" and not re.fullmatch(r".+@.+:.+", entry):
                yield f"`{entry}` is refused for `{name}`. Write FILE@HOST:PATH."


def _conflicts(options: Sequence[Option]) -> Iterator[Fault]:
    where = {name: each for each in options if each.name == "l" for name in pbs.pairs([each.value or ""])}
    # `nodes` and `ncpus` beside `select` are among the dialect's exclusive options.
    chosen = next((name for name in ("select", "place") if name in where), "")
    for name in (*OF_CHUNKS, "nodes") if chosen else ():
        if name in where and not (chosen == "select" and name in ("ncpus", "nodes")):
            cure = "Write `select` in its place." if name == "nodes" else f"Put it in a chunk: select=1:{name}=VALUE."
            yield Fault(where[name], f"`-l {name}` is refused beside `-l {chosen}`. {cure}", beside=where[chosen])
    last, values = {each.name: each for each in options}, last_values(options)
    if "J" in values and values.get("r") == "n":
        yield Fault(last["r"], "`-r n` is refused beside `-J`: an array must be rerunnable. Remove it.", last["J"])
