"""Works out what a page's sidecar would have to say for each step that did not pass."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from guidecheck.blocks.placeholders import find_placeholders, find_unfilled
from guidecheck.cli.adopt.verdict import Followed
from guidecheck.pages import Block, Page
from guidecheck.pages.sidecar import blocks_holding
from guidecheck.plan import Plan, Step
from guidecheck.plan.infer.names import meaning
from guidecheck.regex import lazy_regex
from guidecheck.results import Result, Status
from guidecheck.results.reasons import Missing

_LONGEST_MATCH, _LONGEST_NOTE = 80, 200
_BELOW = lazy_regex(r"(?:\./|~/)?\w[\w.+-]*(?:/\w[\w.+-]*)*")
#: The reasons that a command in the step's place would cure.
_TO_STAND_IN = ("unsafe", "terminal", "unsure", "outside", "confined", "template", "placeholder", "timeout")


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
        places = [each.place.order for each in blocks_holding(text, page.blocks, page.prose)]
        if places == [block.place.order]:
            return text, None
        if block.place.order in places:
            shared.append((len(places), text, places.index(block.place.order) + 1))
    return min(shared, key=lambda each: each[0])[1:] if shared else None


class _Adviser:
    """Chooses the cure for one result, by its reason and by what it lacks."""

    def __init__(self, plan: Plan, step: Step, result: Result) -> None:
        self._plan, self._step, self._result = plan, step, result
        planned = next((each for each in (step.refusal, step.cut) if each and each.reason == result.reason), None)
        found = result.details.get("missing")
        self._missing = Missing(*found) if found else planned.missing if planned else None
        self._printed = "\n".join([result.message, result.output, *(job.log for job in result.jobs)])
        first = result.message.partition("\n")[0]
        self._note = (
            f"Line {result.line}, {result.status}: {first[:_LONGEST_NOTE]}{'...' * (len(first) > _LONGEST_NOTE)}"
        )

    def advice(self) -> list[Advice]:
        reason, status = self._result.reason, self._result.status
        if self._missing and self._missing.kind == "saved":
            return []  # The step that saves the file has the cure.
        if found := list(self._specific_cures()):
            return found
        if reason in _TO_STAND_IN and not self._step.file:
            found += self._setting({"instead": "COMMAND"}, "what to run in its place; or else, skip: WHY")
        if not found and (reason in (*_TO_STAND_IN, "doubt") or status is Status.FAILED):
            remark = "only if the page is right as it is" if status is Status.FAILED else "to leave it unchecked"
            found += self._setting({"skip": "WHY"}, remark)
        return found

    def _specific_cures(self) -> Iterator[Advice]:
        """Yield the cures for just what is missing."""
        kind, names = self._missing or ("", ())
        if self._result.reason == "output":
            yield from self._setting({"output": "ignore"}, "or mend the page, with `guidecheck fix --output`")
        elif kind == "values":
            # Those are the placeholders of the first command that has any.
            later = (
                each.text for command in self._step.commands for each in find_unfilled(command.text, command.source)
            )
            names = [*names, *(name for name in later if meaning(name) != "account")]
            yield from (Replacement(self._note, name) for name in names if self._times_on_page(name))
        elif kind == "line" and self._times_on_page(names[0]) == 1:
            # `replace` holds for the whole page, so a line is offered only if it stands nowhere else.
            yield Replacement(self._note, names[0], "COMMAND")
        elif kind == "file":
            yield from self._cure_for_missing(names[0])
        elif kind == "text" and _BELOW.fullmatch(names[0]):
            yield from self._copy(names[0], self._step.block.text.strip().count("\n") == 0)
        elif kind == "name":
            yield from self._setting({"file": names[0]}, f"or {names[1]}")
        elif kind == "block":
            name, other, line = names
            blocks = [block for block in self._plan.page.blocks if block.fenced and block.line == int(line)]
            remark = f"this is the block on line {line}; or match that on line {other}"
            yield from self._setting({"file": name}, remark, blocks[-1]) if blocks else ()

    def _cure_for_missing(self, name: str) -> Iterator[Advice]:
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
