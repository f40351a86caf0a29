"""Reports a shell's prompt that was pasted into a script."""

from collections.abc import Iterator, Sequence
from textwrap import dedent

from guidecheck.blocks.model import Script
from guidecheck.blocks.requests import own_lines
from guidecheck.lint.finding import Correction, Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import Role, command_pattern
from guidecheck.schedulers.headers import DIRECTIVE
from guidecheck.syntax.maybe_placeholders import is_elision

_PROMPTED = lazy_regex(r"\s*(\$ +(\S+))")
# A page may show a script, and then a session that saves, starts or watches it.
_OF_A_SESSION = lazy_regex(
    command_pattern(Role.BATCH | Role.ALLOCATE | Role.CANCEL | Role.CONTROL | Role.LOOK)
    + r"|chmod|cat|less|more|head|tail|ls|nano|vim?|emacs|(?:ba)?sh|\S+\.(?:\w*sh|slurm|pbs|sge|job)"
)


@rule("pasted-prompt", given="page")
def pasted_prompts(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    for reading in readings:
        block, script = reading.block, reading.script
        if "$ " not in block.text or not script.is_file:
            continue
        if script.place == "here-document":
            yield from ((block, flaw) for flaw in _prompts(script))
        elif script.line == 0 and script.place == "listing":
            # The reader has taken all from the first prompt on for a session.
            yield from ((block, flaw) for flaw in _prompts(Script(0, dedent(block.text), "typed", ())))


def _prompts(script: Script) -> Iterator[Flaw]:
    lines = dict(own_lines(script))
    prompted = {line: found for line, text in lines.items() if (found := _PROMPTED.match(text))}
    if not prompted or any(_OF_A_SESSION.fullmatch(found[2]) for found in prompted.values()):
        return
    above = [text.strip() for line, text in lines.items() if line < min(prompted)]
    if not any(map(DIRECTIVE.match, above)) or any(map(is_elision, above)):
        return
    # After a script that is whole without it and a blank line, it may still begin a session.
    is_apart = not above[-1] and any(text[0] != "#" for text in above if text)
    for line, found in prompted.items():
        message = "a script has no prompts, so bash looks for a command called `$`. Remove the `$`."
        yield Flaw(line, "pasted-prompt", error_if(not is_apart), message, Correction(found[1], found[2]))
