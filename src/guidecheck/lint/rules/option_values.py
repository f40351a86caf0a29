"""Checks the forms of options' values. Whether a site has what is asked for is a probe's question."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from guidecheck.blocks.model import JobRequest
from guidecheck.lint.finding import Flaw, error_if
from guidecheck.lint.registry import rule
from guidecheck.schedulers.forms import Form
from guidecheck.syntax.maybe_placeholders import is_marked, stands_for_choice
from guidecheck.syntax.options import Option

_COMMONEST = {"walltime", "select"}


def _values(request: JobRequest, option: Option) -> Iterator[tuple[str, str, Form | None]]:
    """Yield each value in an option, with its name and its form."""
    value = option.value or ""
    dialect = request.dialect
    if option.name != "l" or not dialect.resources:
        yield f"{'--' if dialect.has_long_options else '-'}{option.name}", value, dialect.forms.get(option.name)
    else:
        for entry in re.split(r"[,+]|:(?=[A-Za-z_]\w*=)", value):
            name, _, amount = entry.partition("=")
            is_chunk = name in ("ncpus", "ngpus", "ppn", "mem", "mpiprocs")  # a node's properties may follow
            yield name, amount.partition(":")[0] if is_chunk else amount, dialect.resources.get(name)


@rule("option-value", given="options", rank=7)
def malformed_values(request: JobRequest) -> Iterator[Flaw]:
    for option in request.options:
        if not option.known or option.value is None or option.value.startswith("=") or is_marked(option.value):
            continue
        for name, value, form in _values(request, option):
            if not form or form.accepts(value) or re.search(r"[$`]", value) or form.is_placeholder(value):
                continue
            if value or (request.directives and request.is_whole):
                cause = f"`{value}` is refused for `{name}`" if value else f"`{name}` lacks a value"
                message = f"{cause}. Write {form.wanted}."
                yield Flaw(option.line or 0, "option-value", "error", message)


@rule("option-value", "option-conflict", given="options", rank=8)
def refused_wording(request: JobRequest) -> Iterator[Flaw]:
    """Report what only the scheduler's own folder knows to be refused."""
    for fault in request.dialect.faults(request.options, bool(request.directives)):
        line = fault.option.line or 0
        if fault.beside:
            is_certain = request.is_whole or fault.beside.line == line
            yield Flaw(line, "option-conflict", error_if(is_certain), fault.message)
        else:
            yield Flaw(line, "option-value", "error", fault.message)


@rule("option-value", given="options", rank=8)
def unknown_events(request: JobRequest) -> Iterator[Flaw]:
    events = request.dialect.mail_events
    for option in request.options if events else ():
        for event in (option.value or "").split(",") if option.name == "mail-type" else ():
            if event.isalpha() and not re.fullmatch(events, event.upper()) and not stands_for_choice(event):
                message = f"`{event}` is no event, so no mail is sent for it. Write BEGIN, END, FAIL or ALL."
                yield Flaw(option.line or 0, "option-value", "warning", message)


@rule("directive-variable", given="options", rank=6)
def variables(request: JobRequest) -> Iterator[Flaw]:
    filled = request.dialect.filled_variables
    for option in () if request.expands else request.options:
        for name, value, form in _values(request, option):
            text = re.sub(filled, "", value) if filled else value
            if (found := re.search(r"\$(\{\w+\}|\(.*\)|[A-Za-z_]\w*)", text)) and option.name not in ("wrap", "v"):
                cure = f"Write the value, or give `{name}` on submitting."
                message = f"`{found[0]}` is not expanded in a directive. {cure}"
                yield Flaw(option.line or 0, "directive-variable", error_if(form), message)


@rule("option-syntax", "unknown-option", given="options", rank=3)
def resource_names(request: JobRequest) -> Iterator[Flaw]:
    """Report a misspelt resource. A site may define any, so only a slip in the commonest counts."""
    for option in request.options if request.dialect.resources else ():
        for name, _, form in _values(request, option) if option.name == "l" and not is_marked(option.words[-1]) else ():
            if found := re.match(r"(walltime|h_rt|select|nodes|mem):", name):
                message = f"`{name}` has a colon where `=` belongs. Write `{found[1]}={name[found.end() :]}`."
                yield Flaw(option.line or 0, "option-syntax", "error", message)
            elif not form and len(name) < 10 and (near := get_close_matches(name, _COMMONEST - {name}, 1, 0.83)):
                message = f"{request.dialect.command} has no resource `{name}`. Did you mean `{near[0]}`?"
                yield Flaw(option.line or 0, "unknown-option", "error", message)
