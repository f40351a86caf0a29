"""Reads job headers and submit lines, keeping only the options that may go to the site."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from guidecheck.blocks.commands import as_written
from guidecheck.blocks.model import Script, SimpleCommand
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, SPECS, SUPPORTED_DIALECTS, dialect_of
from guidecheck.schedulers.forms import YES_NO
from guidecheck.schedulers.headers import COMMENT, MARKER, joined, read_directive
from guidecheck.schedulers.spec import Dialect
from guidecheck.syntax.options import Option

PARTITIONS = {dialect.partition for dialect in SUPPORTED_DIALECTS}
#: The options that choose where a job goes, and so what it may ask for.
PLACES = {*PARTITIONS, "qos", "reservation", "clusters"}
_ONLY_PRINTS = {"help", "usage", "version", "man"}
_REASONS = {
    "account": "a page's account is an example",
    "example": "it names an example",
    "file": "it names a file or a program",
    "session": "a dry run has no session",
}
_LEFT_OUT = {
    spec: {name: _REASONS[kind] for kind, names in spec.unprobed.items() for name in names.split()}
    for spec in SPECS.values()
}
_SWITCHES = {
    name for dialect in SUPPORTED_DIALECTS for name, form in dialect.forms.items() if form.wanted == YES_NO.wanted
}
_COUNTS = lazy_regex(r"nodes|n?tasks.*|.*cpus.*|.*-per-(core|socket)|mem(-per-.*)?|time(-min)?|array|tmp|switches")
_NOT_LITERAL = lazy_regex(r"[$`<>{}…]|\.\.\.|\?\?|^\[[a-z ]+\]$|[\x00-\x1f]")
_ANY_OPTION = lazy_regex(r"-*option(?:[_-]?name|s)?|foo|bar|argument", re.IGNORECASE)
_STAND_IN = lazy_regex(
    r"[NMXYn#]|(NN*|XX*)([KMGT]B?)?|(?i:hh|mm|ss|foo|bar|name|type|count|num|number|value|argument|\w+_(name|type|count)"
    r"|(num|number|n)_\w+|(my|some|a|the)?[_-]?(partition|queue|qos|feature|constraint|licen[sc]e|cluster)[_-]?(name)?"
    rf"|{_ANY_OPTION.pattern})"
)


@dataclass
class HeaderRequest:
    """Holds a job request, as far as one header or submit line gives it."""

    dialect: Dialect
    line: int
    options: list[Option] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    adaptations: list[str] = field(default_factory=list)
    script: str = ""
    unchecked: str = ""
    #: Those of the options left out whose names are no placeholders.
    withheld: list[Option] = field(default_factory=list)
    wrapper: str = ""

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.options)

    def add(self, option: Option) -> None:
        unprobed = _LEFT_OUT[OWNERS[self.dialect]]
        if option.name in unprobed or is_placeholder(option):
            reason = unprobed.get(option.name, "it is for the reader to fill in")
            self.left_out.append(option.name)
            self.withheld += [option] if option.known or not _is_made_up(option.name) else []
            self.adaptations.append(f"`{as_written(option.words)}` is left out: {reason}")
        else:
            self.options.append(option)


def headers(script: Script) -> list[HeaderRequest]:
    """Return a request for each script in the text, and for each part of a heterogeneous job."""
    found: list[HeaderRequest] = []
    current: dict[str, HeaderRequest] = {}
    is_past_header = False
    for text, line in zip(joined(script.lines), script.page_lines, strict=True):
        if text.startswith("#!"):
            current, is_past_header = {}, False
        elif (directive := read_directive(text)) and directive.rest:
            dialect, prefix = directive.dialect, directive.prefix
            if dialect.has_plain_prefix and not directive.rest.lstrip().startswith("-"):
                continue
            if directive.is_separator:
                current = {}
                continue
            if prefix not in current:
                current[prefix] = HeaderRequest(dialect, line, script=script.name or "")
                found.append(current[prefix])
            asked = current[prefix]
            if not OWNERS[dialect].backend:
                asked.unchecked = f"guidecheck has no dry run for `{prefix}` directives."
            elif script.has_shebang and (
                (is_past_header and dialect.stops_at_command) or (directive.indent and not dialect.reads_indented)
            ):
                written = as_written([text.strip()])
                asked.adaptations.append(f"`{written}` is left out: the scheduler does not read it there")
            else:
                add_directive(asked, directive.arguments(), line)
                comment = re.search(r"""\s(#[^"']*)$""", directive.rest) if dialect.may_refuse_comments else None
                if comment and not MARKER.search(directive.rest):
                    asked.options.append(Option(COMMENT, None, (comment[1].strip(),), line=line))
        elif current and re.match(r"\s*[^\s#.…]", text) and not text.lstrip().startswith("${BLANK"):
            is_past_header = True
    return found


def submit_line(typed: SimpleCommand, scheduler: str | None = None) -> Iterator[HeaderRequest]:
    """Yield the command's request, or one for each part of a heterogeneous job. `scheduler` is the likely one."""
    dialect, start = dialect_of(typed.words[0].rpartition("/")[2], typed.words[1:], scheduler), 1
    for end in [*(n for n, word in enumerate(typed.words) if word == ":"), len(typed.words)]:
        words, lines = typed.words[start:end], typed.lines[start:end]
        options, operands = dialect.options.parse(words)
        if _ONLY_PRINTS.intersection(option.name for option in options):
            return
        asked, place = HeaderRequest(dialect, typed.lines[0], script=next(iter(operands), "")), 0
        for option in options:
            place = next((n for n in range(place, len(words)) if words[n] == option.words[0]), place)
            asked.add(replace(option, line=lines[place]))
        # What stands where the script should may stand for options.
        if operands[1:] and _NOT_LITERAL.search(operands[0]) and not asked.has(*PARTITIONS):
            asked.left_out.append("partition")
        if re.match("[\u2010-\u2015\u2212]", asked.script):
            asked.unchecked = (
                f"`{asked.script}` begins with a typographic dash, so it is no option. `lint` has the cure."
            )
        if asked.has("jobid", "het-group"):
            asked.unchecked = "It is a step of a job that is already running."
        yield asked
        start = end + 1


def add_directive(asked: HeaderRequest, words: list[str], line: int) -> None:
    """Add the options among a directive's words to the request."""
    options, strays = asked.dialect.options.parse(words, permute=True)
    if strays and options and not options[-1].known and options[-1].value is None:
        # A site's own option, and its value.
        options[-1] = replace(options[-1], value=strays[0], words=(*options[-1].words, strays.pop(0)))
    # Stray words beside a placeholder are the rest of it.
    if strays and not any(map(is_placeholder, options)):
        options.append(Option("", " ".join(strays), tuple(strays), known=False))
    for option in options:
        if option.name not in _ONLY_PRINTS:
            asked.add(replace(option, line=line))


def _is_made_up(name: str) -> bool:
    return not re.fullmatch(r"\w[\w:-]*", name) or bool(_ANY_OPTION.fullmatch(name)) or is_stand_in(f"-/{name}")


def is_placeholder(option: Option) -> bool:
    value = option.value or ""
    # A parallel environment's name comes before its count.
    count = value.partition(" ")[2] if option.name == "pe" else value if _COUNTS.fullmatch(option.name) else ""
    is_named_count = re.match(r"[A-Za-z\[]", count)
    if is_named_count or any(map(_NOT_LITERAL.search, option.words)):
        return True
    if not option.known and _ANY_OPTION.fullmatch(option.name):
        return True
    # A resource's name, such as gpu_type, is no stand-in.
    parts = re.split(r"[:,= ]", re.sub(r"\w+_\w+=", "", value) if option.name == "l" else value)
    # `-m n` and `-r n` are real.
    is_word = option.name in ("job-name", "N", "m", "r", "j", "k") or (option.name in _SWITCHES and value == "n")
    return not is_word and any(map(_STAND_IN.fullmatch, parts))
