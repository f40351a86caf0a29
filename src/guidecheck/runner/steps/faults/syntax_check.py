"""Has the site's own bash check a step's syntax, before any of it runs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from guidecheck.plan import Command, Plan
from guidecheck.results import Status
from guidecheck.runner.failure import Failure, Kind
from guidecheck.shell import Relay, quote, script
from guidecheck.syntax.statements import parse


def is_sound(commands: Sequence[Command], relay: Relay) -> bool:
    """Return whether both tree-sitter and bash can read all the commands. The site is asked once."""
    texts = [command.text for command in commands if not command.python]
    return not any(parse(text).has_error for text in texts) and not _complaint("\n\n".join(texts), relay)


class PageSyntax:
    """Says whether a whole page is well formed. The answer is kept, so it can be sought while the login starts."""

    def __init__(self) -> None:
        self._answers: dict[tuple[tuple[str, bool], ...], bool] = {}

    def is_sound(self, plan: Plan, relay: Relay) -> bool:
        commands = [command for step in plan.steps if not step.refusal for command in step.commands]
        # The login may tell what to fill in, and then the commands are others.
        if (key := tuple((command.text, bool(command.python)) for command in commands)) not in self._answers:
            self._answers[key] = is_sound(commands, relay)
        return self._answers[key]


def checked(commands: Sequence[Command], relay: Relay) -> list[Command]:
    """Return the commands, with any that tree-sitter had to leave whole cut into statements. Raises Failure."""
    if is_sound(commands, relay):
        return list(commands)
    shell = [command for command in commands if not command.python]
    unsure = [command for command in shell if parse(command.text).has_error]
    for command in shell:
        if complaint := _complaint(command.text, relay):
            found = re.search(r"line (\d+): (.*)", complaint)
            offset = min(int(found[1]) - 1, command.text.count("\n")) if found else 0
            message = f"bash cannot read this, so nothing in the step ran: {found[2] if found else complaint}"
            raise Failure(Status.FAILED, message, command.line + offset, command.source, kind=Kind.OWN_FAULT)
    return [piece for command in commands for piece in (_cut(command, relay) if command in unsure else [command])]


def _complaint(text: str, relay: Relay) -> str:
    """Return what bash says of the text. Its status would not do: an unclosed here-document is only a warning."""
    return relay.run(f'LC_ALL=C exec "$BASH" --norc -O extglob -n <<<{quote(text)}').stderr.strip()


def _cut(command: Command, relay: Relay) -> list[Command]:
    ends = relay.run(f"set -- {quote(command.text)}; {script('runner.steps.faults', 'cut.sh')}").stdout.split()
    lines, written = command.text.split("\n"), command.source.split("\n")
    starts = [0, *(int(end) for end in ends if int(end) < len(lines))]
    pieces = [
        replace(command, text=text, line=command.line + start, source="\n".join(written[start:end]), shown=())
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
        if not re.fullmatch(r"\s*(#.*)?", text := "\n".join(lines[start:end]))
    ]
    return [*pieces[:-1], replace(pieces[-1], shown=command.shown)] if pieces else [command]
