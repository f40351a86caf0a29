"""Decides whose fault a failure is on a page that is followed by inference. A wrong guess is never the page's."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from guidecheck.blocks.labels import OUTPUT_NAME, PLAIN_LABELS
from guidecheck.plan import Plan, Step
from guidecheck.plan.infer import commands
from guidecheck.plan.infer.stand_ins import is_stand_in, near_miss
from guidecheck.regex import lazy_regex
from guidecheck.results import Result, Status
from guidecheck.results.reasons import Missing
from guidecheck.runner.failure import Failure, Kind
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.steps.inferred.evidence import Evidence, refused_directive
from guidecheck.schedulers import Role, commands_for
from guidecheck.schedulers.headers import PREFIX
from guidecheck.shell import quote
from guidecheck.sites import Site
from guidecheck.syntax.modules import module_calls
from guidecheck.syntax.shown import count_found

# One loads these to run a program of one's own, so a missing program need not be theirs.
_TOOLCHAIN = lazy_regex(
    r"(?i)(?:.*/)?(?:gcc\w*|gnu|intel[\w-]*|llvm|clang|aocc|cce|nvhpc|pgi|foss|gompi|iimpi|[\w-]*mpi[\w-]*|cuda\w*|rocm"
    r"|prgenv-\w+|craype[\w-]*|cpe\w*|[\w-]*(?:python|conda|forge)\d?|r|java|cmake|partition|stdenv|fftw|mkl|hdf5)(?:/.*)?"
)
_PERSONAL = lazy_regex(r"/(?:tmp|var/tmp|dev|proc|home|users?|scratch|local\w*)(?:/|$)|.*\d{5}")
_CONTAINERS = {"apptainer", "singularity", "podman", "docker", "shifter", "sarus", "enroot"}
_OF_ACCOUNT = lazy_regex(
    r"(?i)invalid account|account.* (?:required|must|missing)|(?:specify|missing).* (?:account|project)"
)
_OF_THE_DAY = lazy_regex(
    r"(?i)reservation|dependency|licen[sc]e|permission denied|not permitted|invalid (?:node name|job id)"
)
EXTENDS_MODULES = lazy_regex(r"(?m)\b(?:module|ml) use\b|MODULEPATH|^\s*(?:source|\.) |\b(?:eb|spack|uenv) ")
_VALUES = lazy_regex(rf"(?m)(?:^{PREFIX}|(?<=\s))\s*(?!-[Joe]|--(?:job|out|err|mail|comm))--?[\w-]+[= ]([^\s-]\S*)")
_SCHEDULER_COMMANDS = commands_for(Role.SUBMIT)
_IDLE = ("ssh", *commands_for(Role.CANCEL | Role.ATTACH), "exit", "logout")
_NO_EFFECT = ("skipped", "example")


class _Excuse(NamedTuple):
    """Says why a failure is not the page's, as a key of REASONS and a sentence."""

    reason: str
    words: str
    missing: Missing | None = None


class Blame:
    """Judges the results of one way through a page, in their order."""

    def __init__(self, plan: Plan, site: Site) -> None:
        self._plan, self._site = plan, site
        #: The steps that did not run to their end, and whose effects later ones may miss.
        self._gaps: list[Step] = []
        self._done: list[Step] = []
        self._printed: list[str] = []

    def judge(
        self, step: Step, result: Result, failure: Failure | None, page: PageContext | None, plain: Result
    ) -> Result:
        """Return the result as it is to be reported. Raises SiteError if the site is asked, and does not answer.

        `plain` is the result before a shrunken job was allowed for.
        """
        self._printed += [result.output, *(job.log for job in result.jobs)]
        if result.status is Status.PASSED and step.promised and page and not step.cut and result.kind == "step":
            result = self._held_to_promise(step, result, page)
        elif result.status is Status.PASSED and step.cut:
            message = f"The script ran up to here. {step.cut.message}"
            line = step.cut.line or result.line
            result = replace(result, status=Status.UNCHECKED, message=message, reason=step.cut.reason, line=line)
        elif result.status.is_bad and _is_our_doing(step, result):
            result = replace(result, status=Status.UNCHECKED)
        elif plain.status is Status.FAILED and failure and page:
            result = self._failure(step, plain, failure, page, result if result.reason == "shrunk" else None)
        if result.kind == "step" and not step.is_lone_job:
            if result.status in (Status.PASSED, Status.KNOWN) or (
                result.reason == "output" and not result.status.is_bad
            ):
                self._done.append(step)
            elif result.reason not in _NO_EFFECT and _has_effects(step):
                self._gaps.append(step)
        return result

    def _held_to_promise(self, step: Step, result: Result, page: PageContext) -> Result:
        """Make it a pass only in part if the page has printed nothing like what it promises. That may be an example."""
        promised = [page.ids.bind(line) for line in step.promised]
        if (found := count_found(promised, "\n".join(self._printed))) == len(promised):
            return result
        message = (
            f"The page promises `{promised[found].strip()}`, which was not printed. To insist on it, say `expect`."
        )
        return replace(result, reason="output", message=message)

    def _unread_block(self, step: Step) -> int | None:
        """Return the line of an earlier block that is no step, though it reads as commands which change something."""
        for block, row in zip(self._plan.blocks, self._plan.rows, strict=True):
            if row.action == "none" and block.label in PLAIN_LABELS and block.place.order < step.block.place.order:
                first = next(iter(commands.commands_in(block.text)), [""])
                if commands.is_known(first[0]) and not commands.only_looks(first) and row.cause != "tab":
                    return block.line
        return None

    def _failure(
        self, step: Step, result: Result, failure: Failure, page: PageContext, shrunk: Result | None
    ) -> Result:
        typed = failure.command or next((each.text for each in step.commands if each.line == failure.line), "")
        printed = "\n".join([result.output, *(job.log for job in result.jobs), failure.message.partition("\n")[2]])
        seen = Evidence(typed, printed)
        saved = page.saved_before(step)
        used = _used_files(step, saved)
        has_guessed_file = any(each.is_guess and _file_name(each) in used for each in self._done)
        is_guess = step.is_guess or has_guessed_file
        verdict: _Excuse | bool
        if failure.kind is Kind.REFUSED:
            script = next(iter(used.values()), "")
            verdict = self._of_request(failure.message, f"{script}\n{typed}", is_guess)
            if (at := refused_directive(failure.message, script)) is not None and (line := page.locate(script, at + 1)):
                directive = script.split("\n")[at]
                result = replace(result, message=f"{result.message}\nSee line {line}: {directive}")
                result = replace(result, line=line, command=directive) if step.is_lone_job else result
        elif failure.modules.wanted:
            verdict = self._of_load(failure.modules.wanted, seen)
        else:
            verdict = self._of_command(step, seen, used, is_guess, page)
        if verdict is True:
            return result
        if not verdict and shrunk:
            return shrunk
        if not verdict and self._gaps:
            message = f"It may need {self._gaps[-1].name}, which did not pass. {failure.message}"
            return replace(result, status=Status.BLOCKED, message=message, reason="doubt")
        if not verdict and (unread := self._unread_block(step)):
            message = f"It may need the block on line {unread}, which is no step. {failure.message}"
            return replace(result, status=Status.BLOCKED, message=message, reason="doubt")
        if (
            not verdict
            and is_guess
            and ((has_guessed_file and seen.looks_like_excerpt) or not _is_pages_own_code(step, seen, used))
        ):
            verdict = _Excuse("unsure", "The step is inferred, so the page may not be at fault.")
        if not verdict:
            return result
        far = f"The script ran as far as line {result.line}. " if step.is_lone_job and failure.command else ""
        message = f"{far}{verdict.words} {failure.message}"
        details = {**result.details, "missing": list(verdict.missing)} if verdict.missing else result.details
        return replace(result, status=Status.UNCHECKED, message=message, reason=verdict.reason, details=details)

    def _of_request(self, refusal: str, request: str, is_guess: bool) -> _Excuse | bool:
        """Return True if the refusal is plainly the page's fault, an excuse if it is not, or False if that is open."""
        if _OF_ACCOUNT.search(refusal) and not self._site.submit.account:
            return _Excuse("account", "It needs an account. Name one in the site file, as `submit: {account: NAME}`.")
        at = refused_directive(refusal, request)
        suspects = request if at is None else request.split("\n")[at]
        if made_up := next(filter(is_stand_in, _VALUES.findall(suspects)), ""):
            return _made_up_value(made_up)
        if _OF_THE_DAY.search(refusal) or _OF_ACCOUNT.search(refusal):
            return is_guess and _Excuse("unsure", "The request may be for another account, or another day.")
        return True

    def _of_load(self, wanted: Sequence[str], seen: Evidence) -> _Excuse | bool:
        if made_up := next(filter(is_stand_in, wanted), ""):
            return _Excuse(
                "template", f"{made_up} stands for a module of the reader's choice.", Missing("values", [made_up])
            )
        missed = "\n".join(command.text for step in self._gaps for command in step.commands)
        if seen.is_module_unknown:
            return not EXTENDS_MODULES.search(missed) and "$" not in seen.command
        # What another section has loaded may be in the way, and what was left out may be needed.
        return not re.search(r"\b(?:module|ml) ", missed) and not ("onflict" in seen.printed and self._loaded({}))

    def _of_command(
        self, step: Step, seen: Evidence, used: dict[str, str], is_guess: bool, page: PageContext
    ) -> _Excuse | bool:
        program = seen.missing_program
        if program in _SCHEDULER_COMMANDS and step.is_guess:
            return _Excuse("scheduler", f"The site has no {program}.")
        is_live = not self._site.is_rehearsal
        if is_live and self._lacks_site_path(step, seen, used, page):
            return True
        if not self._gaps and any(near_miss(name, self._unused(used)) for name in seen.missing_files):
            return True
        for name in (program, *seen.missing_files, seen.missing_package):
            if name and self._is_readers(name, step, seen, is_guess):
                return _Excuse("template", f"The reader must bring {name}.", Missing("file", [name]))
        if not used and (made_up := next(filter(is_stand_in, seen.refused_words), "")) and not seen.missing_files:
            return _made_up_value(made_up)
        if is_live and not self._gaps and (name := program or seen.missing_package):
            loaded = self._loaded(used, step)
            if any(not program or not _TOOLCHAIN.fullmatch(each) or _is_related(name, each) for each in loaded):
                return True
        if program and is_guess and not is_live and self._loaded(used, step):
            return _Excuse("needs", f"No module of this rehearsal has {program}.")
        if program and step.is_lone_job and not self._gaps:
            return _Excuse("template", f"The reader must bring {program}.", Missing("file", [program]))
        return False

    def _lacks_site_path(self, step: Step, seen: Evidence, used: dict[str, str], page: PageContext) -> bool:
        """Return whether the command names one of the site's own files or folders, and that is not there."""
        if _CONTAINERS.intersection(seen.words):
            return False
        account = page.session.account
        own = {account.user, page.session.forced.account, page.session.entry.tag}
        paths = [
            word
            for word in seen.words
            if re.fullmatch(r"(/[\w.+-]+){2,}/?", word)
            and not (_PERSONAL.match(word) or is_stand_in(word) or own.intersection(word.split("/")))
            and not word.startswith((account.home, account.real_home))
            and not any(word in command.text for gap in self._gaps for command in gap.commands)
        ]
        return any(page.session.connection.run(f"test -e {quote(path)}").status == 1 for path in paths)

    def _is_readers(self, name: str, step: Step, seen: Evidence, is_guess: bool) -> bool:
        """Return whether what is missing is the reader's to bring, since nothing on the page would have made it."""
        base = posixpath.basename(name.rstrip("/"))
        earlier = [each for each in (*self._done, *self._gaps) if each.commands or each.file]
        typed = [words for each in earlier for command in each.commands for words in commands.commands_in(command.text)]
        named = {posixpath.basename(word.rstrip("/")) for words in typed for word in words[1:] if _makes(words)}
        if base in named or base in map(_file_name, earlier):
            return False
        if OUTPUT_NAME.fullmatch(base.removeprefix("a.out")):
            return bool(re.search(r"(?i)job[_-]?(?:name|id)", base))
        if is_stand_in(name):
            return True
        if name not in seen.missing_files or name.startswith("/") or any(map(commands.brings_files, typed)):
            return False
        is_program = name.startswith("./") or name in dict(commands.needed_files(commands.commands_in(seen.command)))
        if name.endswith(".sif"):
            own = [words for command in step.commands for words in commands.commands_in(command.text)]
            is_program = not any(words[0] in _CONTAINERS and {"pull", "build"} & {*words} for words in (*typed, *own))
        return step.is_lone_job or ((is_guess or is_program) and not self._has_unused_twin(base, typed))

    def _unused(self, used: dict[str, str]) -> list[str]:
        """Return the names of the files and folders that the page has made, and that nothing has used yet."""
        texts = [*(command.text for step in self._done for command in step.commands), *used.values()]
        typed = [words for text in texts for words in commands.commands_in(text)]
        made = [*map(_file_name, self._done), *(words[-1] for words in typed if words[0] == "mkdir" or ">" in words)]
        made += [after for words in typed for word, after in pairwise(words) if word == "-o"]
        named = [posixpath.basename(word) for words in typed if not commands.edited(words) for word in words]
        saved = set(map(_file_name, self._done))
        return [
            name
            for name in map(posixpath.basename, made)
            if name and name not in used and named.count(name) <= (name not in saved)
        ]

    def _has_unused_twin(self, base: str, typed: list[list[str]]) -> bool:
        """Return whether the page has saved such a file under another name, which is then a slip of its own."""
        named = {posixpath.basename(word) for words in typed for word in words}
        suffix = posixpath.splitext(base)[1]
        return any(name.endswith(suffix) and name not in named for name in map(_file_name, self._done) if suffix)

    def _loaded(self, used: dict[str, str], *steps: Step) -> list[str]:
        """Return the modules that the page has loaded so far, with those that these steps and scripts load."""
        texts = [*(command.text for step in (*self._done, *steps) for command in step.commands), *used.values()]
        return [name for text in texts for call in module_calls(text) for name in call.loads]


def _made_up_value(word: str) -> _Excuse:
    return _Excuse("placeholder", f"`{word}` stands for a value of the reader's.", Missing("values", [word]))


def _is_our_doing(step: Step, result: Result) -> bool:
    """Return whether a step stopped only because we guessed at it, or for want of a job id that a reader would have."""
    if result.reason == "placeholder":
        return step.is_guess or result.status is Status.ERROR
    if result.reason in ("outside", "confined"):
        return bool(step.inferred)
    return step.is_guess and result.reason == "output"


def _file_name(step: Step) -> str:
    return posixpath.basename(step.file.name) if step.file else ""


def _makes(words: list[str]) -> bool:
    return ">" in words or "-o" in words or words[0] in ("mkdir", "touch", "cp", "mv", "ln", "tee") or "venv" in words


def _used_files(step: Step, saved: dict[str, str]) -> dict[str, str]:
    """Return the saved files that the step names, and then those that they name."""
    used: dict[str, str] = {}
    texts = [command.text for command in step.commands]
    for text in texts:
        for word in re.findall(r"[\w.+-]+", text):
            if word in saved and word not in used:
                used[word] = saved[word]
                texts.append(saved[word])
    return used


def _is_pages_own_code(step: Step, seen: Evidence, used: dict[str, str]) -> bool:
    """Return whether what failed is a program that the page gives whole, and itself says to run."""
    if seen.lacks_input or seen.missing_files or seen.missing_program or seen.missing_package:
        return False
    runs_it = any(
        posixpath.basename(word) in used for word in seen.words if not step.is_lone_job or word != _file_name(step)
    )
    return runs_it or (bool(used) and not step.is_lone_job)


def _is_related(program: str, module: str) -> bool:
    """Return whether the program has its name from the module, as mpirun has from openmpi."""
    return program[:3].lower() in module.lower()


def _has_effects(step: Step) -> bool:
    """Return whether a later step could depend on this one. To log in is to be where the page's shell already is."""
    typed = [words for command in step.commands for words in commands.commands_in(command.source)]
    return bool(step.file) or not typed or not all(commands.only_looks(words) or words[0] in _IDLE for words in typed)
