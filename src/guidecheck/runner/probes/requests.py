"""Dry-runs a request and, if it is refused, narrows it down to the option at fault."""

import re
from collections.abc import Sequence
from dataclasses import replace

from guidecheck.blocks.commands import as_written
from guidecheck.plan.probes.model import RequestProbe
from guidecheck.plan.probes.requests import PLACES, is_placeholder
from guidecheck.regex import lazy_regex
from guidecheck.results import Status
from guidecheck.results.diagnosis.explanation import Explanation, Group, in_code
from guidecheck.runner.failure import last_lines
from guidecheck.runner.probes.prober import Prober
from guidecheck.runner.probes.refusals import cure_for, reason_in
from guidecheck.runner.probes.verdict import Verdict
from guidecheck.schedulers import OWNERS, PATTERNS, Role
from guidecheck.schedulers.base import Answer, DryRun, Request, Scheduler, Terms, Unsupported
from guidecheck.schedulers.headers import COMMENT
from guidecheck.schedulers.spec import Dialect
from guidecheck.sites import Submit
from guidecheck.syntax.options import Option, words_of

# Refusals that nothing in the rest of a request could cure.
_CERTAIN = lazy_regex(
    r"(?i)invalid partition|unrecognized option|invalid option|is ambiguous|requires an argument|Invalid directive"
    r"|invalid (numeric value|--[\w-]+ (specification|argument)|node count|job array)|is not a (time|valid)"
    rf"|There is no queue|doesn't allow an argument|{PATTERNS.certain_refusal}"
)
_NO_SUCH_OPTION = lazy_regex(r"unrecognized option|invalid option|is ambiguous")
_OF_ACCOUNT = lazy_regex(
    r"(?i)invalid account|account.* (required|must|missing)|(specify|no|missing).* (account|project)"
    r"|Unauthorized Request"
)
_SIZES = lazy_regex(r"nodes|n?tasks.*|gres|gpus.*|constraint|l|pe")
# These never decide whether a job is taken, so headers that differ only in a sound one are one question.
_LABELS = ("job-name", "comment", "N")


def probe_request(prober: Prober, probe: RequestProbe) -> Verdict:
    if prober.access.site.scheduler == "none" or not prober.has(probe.command):
        return Verdict(Status.UNCHECKED, f"The site has no {probe.command}.")
    spec = prober.scheduler_of(probe.command).spec
    dialect = probe.dialect_on(spec.name)
    if OWNERS[dialect] is not spec:
        return Verdict(
            Status.UNCHECKED, f"The site's {probe.command} is {spec.title}'s, which reads no `{dialect.prefix}`."
        )
    asker = _Asker(prober, probe, dialect)
    options = [each for each in probe.options if not _is_sound_label(each)]
    for option in _unasked(probe, dialect):
        if refusal := asker.unknown_name(option):
            return _refused(prober, replace(probe, left_out=()), [option], DryRun(Answer.REFUSED, refusal), ())
    trial = asker.dry_run(options)
    notes = [f"the account is the site's, {asker.account}"] if asker.account else []
    notes += filter(None, [dialect.dry_run_note])
    said = last_lines(trial.message)
    status, message = Status.UNCHECKED, ""
    if trial.answer is Answer.ACCEPTED and (malformed := _malformed(probe, dialect)):
        message = malformed
    elif trial.answer is Answer.ACCEPTED:
        status = Status.PASSED
        notes += filter(None, [trial.note])
    elif trial.answer is Answer.UNSURE and not trial.message:
        message = f"Not dry-run: {trial.note}."
    elif trial.answer is Answer.UNAVAILABLE:
        cause = (
            "The account is spent, or at its limit" if trial.at_fault else "The scheduler would not look at the request"
        )
        status, message = Status.ERROR, f"{cause}.{said}"
    elif trial.answer is Answer.UNSURE and trial.at_fault:
        message = f"Only a real job can tell whether it may start.{said}"
    elif trial.answer is Answer.UNSURE:
        status = Status.UNCHECKED if probe.is_partial else Status.ERROR
        wanted = " ".join(words_of(options if probe.is_partial else asker.narrow(options, trial))) or "the request"
        message = f"No node that is up can serve {wanted}. One that is down might.{said}"
    elif is_of_account(trial):
        message = f"The scheduler wants an account that may use it. Set `submit.account` in the site file.{said}"
    elif probe.is_partial and not _CERTAIN.search(trial.message) and not _is_too_long_anyway(probe, trial):
        message = f"It is refused alone, but it is only part of a request.{said}"
    else:
        return _refused(prober, probe, asker.narrow(options, trial), trial, tuple(notes))
    return Verdict(status, message, output=trial.message, adaptations=tuple(notes))


def _is_too_long_anyway(probe: RequestProbe, refusal: DryRun) -> bool:
    """Return whether the time is over the limit of the QoS, and all that is open is a reservation, which lifts none.

    The partition must be named, since its own QoS would come first.
    """
    names = [each.name for each in probe.options]
    is_settled = all(names.count(name) == 1 for name in ("time", "qos", "partition"))
    return is_settled and [*refusal.at_fault] == ["time", "qos"] and PLACES & {*probe.left_out} == {"reservation"}


def _is_sound_label(option: Option) -> bool:
    is_sound = option.name != "N" or re.fullmatch(r"[\w.+-]+", option.value or "", re.ASCII)
    return option.known and option.name in _LABELS and bool(option.value and is_sound)


def _unasked(probe: RequestProbe, dialect: Dialect) -> list[Option]:
    """Return the options that the command itself would not see in the dry run, which may be another command's."""
    is_stood_in = bool(dialect.dry_run_note)
    return [*probe.withheld, *(each for each in probe.options if is_stood_in and each.name and not each.known)]


def _malformed(probe: RequestProbe, dialect: Dialect) -> str:
    """Return a message for a value that was left out as an example, but has no form that the scheduler takes."""
    for option in probe.withheld:
        form, value = dialect.forms.get(option.name), option.value or ""
        if form and not (is_placeholder(option) or form.accepts(value) or form.is_placeholder(value)):
            return f"`{as_written(option.words)}` was left out, but would be refused: it should be {form.wanted}."
    for fault in dialect.faults(probe.withheld, True):
        return f"`{as_written(fault.option.words)}` was left out, but {fault.message}"
    return ""


def is_of_account(refusal: DryRun) -> bool:
    """Return whether a request was refused for its account."""
    if refusal.at_fault:
        return refusal.at_fault[0] == "account"
    return bool(_OF_ACCOUNT.search(refusal.message)) and not _CERTAIN.search(refusal.message)


def _refused(
    prober: Prober, probe: RequestProbe, needed: Sequence[Option], trial: DryRun, notes: tuple[str, ...]
) -> Verdict:
    said = last_lines(trial.message)
    is_certain = _CERTAIN.search(trial.message) or (needed and needed[0].name == "time")
    lacks_cause = any(name in trial.at_fault and name != "account" for name in probe.left_out)
    if lacks_cause or (not is_certain and any(map(_SIZES.fullmatch, probe.left_out))):
        return Verdict(Status.UNCHECKED, f"It is refused, but part of its size was left out.{said}", adaptations=notes)
    if needed and needed[0].name and not needed[0].known and not is_certain:
        message = f"--{needed[0].name} is the site's own option, and may need the reader's files.{said}"
        return Verdict(Status.UNCHECKED, message, needed[0].line, adaptations=notes)
    reason = reason_in(trial.message)
    if not needed:
        details = {"cause": f"{probe.command} refuses the request", "cure": reason}
        explanation = Explanation(f"`{probe.command}` refuses the request: {reason.rstrip('.')}.")
        return Verdict(
            Status.FAILED, f"{details['cause']}.{said}", None, "", trial.message, notes, details, explanation
        )
    fault, *others = (as_written(each.words) for each in needed)
    beside = f" together with {', '.join(others)}" if others else ""
    first = needed[0]
    is_long = first.known and first.value and len(first.name) > 1
    spelt = as_written([f"--{first.name}={first.value}"]) if is_long else fault
    details = {"cause": f"{spelt} is refused", "cure": reason, "option": fault}
    message = f"{probe.command} refuses {fault}{beside}: {reason}{said if trial.message.count(chr(10)) else ''}"
    cure = cure_for(prober, probe.command, probe.dialect_on(prober.scheduler_of(probe.command).name), first)
    beside = f" together with {in_code(others, 'and')}" if others else ""
    cause = f"`{probe.command}` refuses `{fault}`{beside}: {reason.rstrip('.')}."
    explanation = Explanation(cause, cure, groups=[Group(details["cause"], reason)])
    return Verdict(Status.FAILED, message, first.line, fault, trial.message, notes, details, explanation)


class _Asker:
    def __init__(self, prober: Prober, probe: RequestProbe, dialect: Dialect) -> None:
        self._prober, self._command, self._dialect = prober, probe.command, dialect
        self._directives = probe.options[: probe.directives]
        self.account = prober.session.forced.account

    def dry_run(self, options: Sequence[Option]) -> DryRun:
        dialect = self._dialect
        rows = [f"{dialect.prefix} {_as_directive(each)}" for each in options if each in self._directives]
        flag = next((flag for flag, meaning in dialect.letters.items() if meaning == "account"), "")
        # The account goes first, where no option that lacks its value can take it.
        words = [flag, self.account] if self.account and flag else []
        words += words_of(each for each in options if each not in self._directives)
        answer = self._prober.once([self._command, rows, words], lambda: vars(self._ask(rows, words)))
        return DryRun(**{**answer, "answer": Answer(answer["answer"])})

    def unknown_name(self, option: Option) -> str:
        """Return the command's complaint if it has no option of this name. The option's value is not sent."""
        flag = self._dialect.version_flag
        name = re.match(r"--[\w:.-]+(?==|$)|-\w", option.words[0])
        if not flag or not name:
            return ""
        # The option may take the first flag for its value. The second still ends the command before it asks for a job.
        argv = [self._command, name[0] + "=x" * name[0].startswith("--"), flag, flag]
        said = self._prober.once(["option", argv], lambda: self._prober.ask(argv).stderr)
        return next((line.replace("=x'", "'") for line in said.splitlines() if _NO_SUCH_OPTION.search(line)), "")

    def _ask(self, rows: list[str], words: list[str]) -> DryRun:
        prober, command = self._prober, self._command
        scheduler = prober.scheduler_of(command)
        if self._dialect.role is not Role.BATCH:
            return scheduler.dry_run(prober.ask, scheduler.request(command, [*words, "true"], "", {}), None)
        # The scheduler reads the directives itself, from a script that holds nothing else.
        header = "\n".join(["#!/bin/bash", *rows, "true\n"])
        path = prober.write_header(header)
        try:
            request = scheduler.request(command, [*words, *self._dialect.script_operands(path)], header, {})
            if prober.access.site.probes_may_submit and scheduler.can_hold(prober.ask, request):
                return self._ask_held(scheduler, request)
            return scheduler.dry_run(prober.ask, request, path)
        except Unsupported as error:
            return DryRun(Answer.UNSURE, note=f"this {command} is {error.title}'s")

    def _ask_held(self, scheduler: Scheduler, request: Request) -> DryRun:
        prober, session = self._prober, self._prober.session
        if not (queue := session.queue()):
            return DryRun(Answer.UNSURE, note="a held job could not be removed here")

        def attempt(tag: str) -> DryRun:
            terms = Terms(tag, session.workspace.home, None, Submit())
            return scheduler.held_dry_run(prober.ask, request, prober.write_header, terms)

        trial = session.tracker.dry_run_held(queue, attempt)
        is_taken = trial.answer is Answer.ACCEPTED
        return replace(trial, note="the dry run was a held job, removed at once") if is_taken else trial

    def narrow(self, options: Sequence[Option], refusal: DryRun) -> list[Option]:
        """Return the fewest options that get the same refusal, the one most at fault first."""
        if refusal.at_fault and not {*refusal.at_fault} & {*self._dialect.adding_up}:
            # The limit is known, so nothing need be asked. Of a repeated option, the last counts.
            last = {each.name: each for each in options}
            return [last[name] for name in dict.fromkeys(refusal.at_fault) if name in last]

        def is_named(option: Option) -> bool:
            words = [f"--{option.name}" if option.name else "", option.value if len(option.value or "") > 2 else ""]
            return any(word and word in refusal.message for word in words)

        for option in filter(is_named, options):
            if self.dry_run([option]) == refusal:
                return [option]
        needed = list(options)
        # Where the job goes is kept to the last, or a size might be blamed that only the default partition refuses.
        for option in sorted(options, key=lambda each: each.name in PLACES):
            rest = [each for each in needed if each is not option]
            if self.dry_run(rest) == refusal:
                needed = rest
        if len(needed) < 2:
            return needed

        def rank(option: Option) -> tuple[bool, bool, bool, int]:
            cures = self.dry_run([each for each in needed if each is not option]).answer is not Answer.REFUSED
            return not cures, option.name in PLACES, not is_named(option), -needed.index(option)

        return sorted(needed, key=rank)


def _as_directive(option: Option) -> str:
    return " ".join(option.words if option.name == COMMENT else map(_quoted, option.words))


def _quoted(word: str) -> str:
    """Return the word, quoted as a directive would be."""
    return word if re.fullmatch(r"[^\s\"'#\\]+", word) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'
