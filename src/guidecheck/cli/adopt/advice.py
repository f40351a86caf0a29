"""Works out what a page's sidecar would have to say for each step that did not pass."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from guidecheck.blocks.placeholders import find_placeholders, find_unfilled
from guidecheck.cli.adopt.verdict import Followed
from guidecheck.pages import Block, Page
from guidecheck.pages.sidecar import holders
from guidecheck.plan import Plan, Step
from guidecheck.plan.infer.names import meaning
from guidecheck.results import Result, Status
from guidecheck.runner.steps.inferred.evidence import Evidence

_LONGEST_MATCH, _LONGEST_NOTE = 80, 200
_TABLE = re.compile(r'("(?:[^"\\]|\\.)*"): VALUE')
_MADE_UP = re.compile(r"`(.+?)` stands for a value of|(\S+) stands for a module of")
_TO_BRING = re.compile(r"The reader must bring (.+?)\.(?: |$)|It needs (.+?), which the page has not made")
_TO_TYPE = re.compile(r"what to type into (\S+?)\.(?: |$)")
_TWO_BLOCKS = re.compile(r"(.+) could be the block on line (\d+) or that on line (\d+)\.")
_TWO_NAMES = re.compile(r"The block could be the file (.+) or (.+?)\. Say which")
_CUT_AT = re.compile(r"Line \d+, `(.+)`, (?!begins another)")
#: Of the errors, those that would come again on any day.
_PAGES_OWN_ERROR = re.compile(r"which the page did not submit|`limits\.step`")
_BELOW = re.compile(r"(?:\./|~/)?\w[\w.+-]*(?:/\w[\w.+-]*)*")
#: The reasons that a command in the step's place would cure.
_TO_STAND_IN = ("unsafe", "terminal", "unsure", "outside", "template", "placeholder")


@dataclass(frozen=True)
class Replacement:
    """An entry of `replace`, whose value is for the sidecar's author to give."""

    note: str
    text: str
    blank: str = "VALUE"


@dataclass(frozen=True)
class Setting:
    """An item of `blocks`."""

    note: str
    match: str
    nth: int | None
    keys: dict[str, str]
    remark: str


Advice = Replacement | Setting


def advise(followed: Followed) -> list[Advice]:
    """Return what is missing from the page's sidecar. What only the site file can cure is not among it."""
    steps = {step.name: step for step in followed.plan.steps}
    found: dict[object, Advice] = {}
    for result in followed.results:
        if result.status not in (Status.PASSED, Status.KNOWN) and (step := steps.get(result.name)) and step.digest:
            for each in _Adviser(followed.plan, steps[step.parent or step.name], result).advice():
                found.setdefault(subject(each), each)
    return list(found.values())


def subject(advice: Advice) -> object:
    """Return what the advice is about. Two that share this would repeat or clash with each other."""
    return advice.text if isinstance(advice, Replacement) else (advice.match, advice.nth, advice.keys.get("copy"))


def match_for(page: Page, block: Block) -> tuple[str, int | None] | None:
    """Return a `match` that picks the block, and `nth` if it needs one. None if no text can pick it."""
    lines = [" ".join(line.split()) for line in block.text.split("\n") if line.strip()]
    # Commands say more of a block than its comments and directives do.
    texts = [line[:_LONGEST_MATCH].strip() for line in sorted(lines, key=lambda line: line.startswith("#"))]
    shared = []
    for text in dict.fromkeys(texts):
        places = [each.place.order for each in holders(text, page.blocks, page.prose)]
        if places == [block.place.order]:
            return text, None
        if block.place.order in places:
            shared.append((len(places), text, places.index(block.place.order) + 1))
    return min(shared, key=lambda each: each[0])[1:] if shared else None


class _Adviser:
    """Chooses the cure for one result, by its reason and its message."""

    def __init__(self, plan: Plan, step: Step, result: Result) -> None:
        self._plan, self._step, self._result = plan, step, result
        # A record's messages are masked, so the plan's own are read where it has them.
        planned = (each.message for each in (step.refusal, step.cut) if each and each.message in result.message)
        self._message = next(planned, result.message)
        self._printed = "\n".join([result.message, result.output, *(job.log for job in result.jobs)])
        first = result.message.partition("\n")[0]
        self._note = (
            f"Line {result.line}, {result.status}: {first[:_LONGEST_NOTE]}{'...' * (len(first) > _LONGEST_NOTE)}"
        )

    def advice(self) -> list[Advice]:
        reason, status = self._result.reason, self._result.status
        if status is Status.ERROR and _PAGES_OWN_ERROR.search(self._message):
            reason = "unsure"
        if re.match(r"It needs .+?, which was not saved\.", self._message):
            return []  # The step that saves the file has the cure.
        if found := list(self._particular()):
            return found
        if reason in _TO_STAND_IN and not self._step.file:
            found += self._setting({"instead": "COMMAND"}, "what to run in its place; or else, skip: WHY")
        if not found and (reason in (*_TO_STAND_IN, "doubt") or status is Status.FAILED):
            remark = "only if the page is right as it is" if status is Status.FAILED else "to leave it unchecked"
            found += self._setting({"skip": "WHY"}, remark)
        return found

    def _particular(self) -> Iterator[Advice]:
        """Yield the cures that the message names outright."""
        reason, message = self._result.reason, self._message
        if reason in ("placeholder", "template", "unsafe"):
            yield from self._replacements()
        if reason == "template" and (found := _TO_BRING.search(message)):
            yield from self._brought(found[1] or found[2])
        elif reason == "shrunk":
            # The smaller size is blamed for any failure, even where a file of the reader's is plainly missing.
            seen = Evidence(self._result.command, self._printed)
            for name in filter(None, (seen.missing_program, seen.missing_package, *seen.missing_files)):
                yield from self._brought(name)
        elif reason == "terminal" and (found := _TO_TYPE.search(message)) and _BELOW.fullmatch(found[1]):
            yield from self._copy(found[1], self._step.block.text.strip().count("\n") == 0)
        elif reason == "ambiguous" and (found := _TWO_NAMES.match(message)):
            yield from self._setting({"file": found[1]}, f"or {found[2]}")
        elif reason == "ambiguous" and (found := _TWO_BLOCKS.match(message)):
            blocks = [block for block in self._plan.page.blocks if block.fenced and block.line == int(found[3])]
            remark = f"this is the block on line {found[3]}; or match that on line {found[2]}"
            yield from self._setting({"file": found[1]}, remark, blocks[-1]) if blocks else ()
        elif reason == "output":
            yield from self._setting({"output": "ignore"}, "or mend the page, with `guidecheck fix --output`")

    def _replacements(self) -> Iterator[Advice]:
        message, step = self._message, self._step
        names = [json.loads(name) for name in _TABLE.findall(message)]
        # The message names the placeholders of the first command that has any.
        later = (
            each.text for command in step.commands if names for each in find_unfilled(command.text, command.source)
        )
        names += [name for name in later if meaning(name) != "account"]
        names += [found[1] or found[2]] if (found := _MADE_UP.search(message)) else []
        # `replace` holds for the whole page, so a line is offered only if it stands nowhere else.
        if not names and (found := _CUT_AT.search(message)) and self._times_on_page(found[1]) == 1:
            # The message shows only the start of a long line. Part of a continued command cannot be replaced.
            lines = [line.strip() for line in step.block.text.split("\n")]
            for above, line in pairwise(["", *lines]):
                if line.startswith(found[1]) and not (above.endswith("\\") or line.endswith("\\")):
                    yield Replacement(self._note, line, "COMMAND")
        yield from (Replacement(self._note, name) for name in names if self._times_on_page(name))

    def _brought(self, name: str) -> Iterator[Advice]:
        """Yield the cure for a package, a program or a file that is the reader's own."""
        printed = self._printed
        if re.search(rf"(?:No module named|no package called) .?{re.escape(name)}\b", printed):
            yield from self._setting({"hidden": "COMMAND"}, f"a command that installs {name}; or else, skip: WHY")
        elif _BELOW.fullmatch(name) and not self._is_command(name, printed) and not find_placeholders(name):
            yield from self._copy(name)
        elif self._times_on_page(name):
            yield Replacement(self._note, name)

    @staticmethod
    def _is_command(name: str, printed: str) -> bool:
        """Return whether it was looked for in PATH, where a copy would not be found."""
        own = re.escape(name)
        return "/" not in name and bool(
            re.search(rf"{own}: (?:command )?not found|(?:execve\(\)|Executable): \S*{own}", printed)
        )

    def _copy(self, name: str, replaces_block: bool = False) -> Iterator[Advice]:
        """Yield the item that copies a file in. A copy lands in the current folder, and cannot be executed."""
        folder, base = posixpath.split(name.removeprefix("./"))
        commands = [f"chmod +x {base}"] if name.startswith("./") and self._result.reason != "terminal" else []
        commands += [f"mkdir -p {folder}", f"mv {base} {folder}/"] if folder else []
        keys = {"copy": base} | ({"hidden": " && ".join(commands)} if commands else {})
        if self._result.reason == "terminal":
            keys |= {"skip": "the file is copied in"} if replaces_block else {"instead": "COMMAND"}
        yield from self._setting(keys, f"put {base} beside this file")

    def _setting(self, keys: dict[str, str], remark: str, block: Block | None = None) -> Iterator[Advice]:
        """Yield the item, unless the block cannot be matched, or has an annotation that would win or clash."""
        block = block or self._step.block
        note = block.annotation
        is_settled = note.instead is not None or note.skip is not None or note.known is not None or note.always
        is_ruled_out = is_settled and {"skip", "instead", "file"} & keys.keys()
        if not is_ruled_out and (block.fenced or block.is_inline) and (picked := match_for(self._plan.page, block)):
            yield Setting(self._note, *picked, keys, remark)

    def _times_on_page(self, text: str) -> int:
        return sum(f"{block.title or ''}\n{block.text}".count(text) for block in self._plan.blocks)
