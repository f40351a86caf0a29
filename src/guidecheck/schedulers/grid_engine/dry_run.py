"""Asks with `-w v` whether a request would be taken, and could start on an empty cluster."""

import re
from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatchcase

from guidecheck.done import Ask, Lasting
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Answer, DryRun, Request
from guidecheck.schedulers.grid_engine import options as sge
from guidecheck.schedulers.grid_engine.settings import Settings, longest_time
from guidecheck.syntax.options import words_of

RECEIPT = lazy_regex(r"(?m)^Your job(?:-array)? (\d+)\b|^(\d+)(?:\.\d+-\d+:\d+)?$")
_UNAVAILABLE = lazy_regex(
    r"(?i)commlib error|unable to (contact|send message to) qmaster|failed receiving gdi request|qmaster is going down"
    r"|jobs are allowed per (user|cluster)|is no submit host|is neither submit nor admin host|set the environment"
)
_NO_QUEUE = "no suitable queues"
_NEVER = "The job can never start"
_FIXED = lazy_regex(r"[hs]_\w+|m_\w+|a|arch|p|num_proc")


def is_unavailable(message: str) -> bool:
    return bool(_UNAVAILABLE.search(message))


def dry_run(ask: Ask, request: Request, script_path: str | None) -> DryRun:
    """Return what Grid Engine says of the request. Nothing is submitted."""
    trial = _verify(ask, request, script_path, "v")
    if trial.would_wait and (measured := _measured(ask, request)):
        # -w v knows no value that a host measures, such as mem_free. -w p does, but also refuses while hosts are busy.
        trial = _verify(ask, _without(request, measured), None, "v")
        if trial.answer is Answer.ACCEPTED and (now := _verify(ask, request, script_path, "p")).would_wait:
            note = f"a dry run cannot judge {measured[0]}, which the hosts measure"
            trial = DryRun(Answer.UNSURE, now.message.replace(_NEVER, "The job cannot start now"), note=note)
    return _by_time(Settings(ask), request, trial) if request.walltime else trial


def lost_hold(request: Request, own_name: str, earlier: Collection[str]) -> DryRun | None:
    """Return a refusal if the job is to wait for a name that none of the earlier jobs has.

    Grid Engine would start it at once. That would not show here, where each step waits for its own jobs.
    """
    for option in ("hold_jid", "hold_jid_ad"):
        for name in request.values.get(option, "").split(","):
            # The first job of a chain may wait for its own name, or for that with another number.
            is_of_chain = fnmatchcase(re.sub(r"-?\d", "", own_name), re.sub(r"-?\d", "", name))
            if name and not (name[0].isdigit() or is_of_chain or any(fnmatchcase(each, name) for each in earlier)):
                message = (
                    f"`-{option} {name}` names none of the page's jobs, so this one would not wait. "
                    f"Their names are: {', '.join(dict.fromkeys(earlier))}."
                )
                return DryRun(Answer.REFUSED, message, at_fault=[option])
    return None


def empty_hold(request: Request, own_ids: Collection[str]) -> str:
    """Return why a hold shows nothing, if it names a number that none of the page's jobs has, or else ""."""
    for option in ("hold_jid", "hold_jid_ad"):
        for number in request.values.get(option, "").split(","):
            # The first job of a chain is often told to wait for 0 or 1.
            if number.isdecimal() and number not in ("0", "1", *own_ids):
                return (
                    f"`-{option} {number}` names none of the page's jobs, so nothing shows that the job would wait. "
                    "Show that number in the output of the command that submits the other job."
                )
    return ""


def _measured(ask: Ask, request: Request) -> list[str]:
    """Return those of the request's resources whose values the hosts report from moment to moment."""
    names = [name for name in sge.pairs(request.values["l"]) if not _FIXED.fullmatch(name)]
    return [
        name for name in names if re.search(r"\b[gh][lL]:", ask(Lasting(["qhost", "-F", name], may_fail=True)).stdout)
    ]


def _without(request: Request, names: Collection[str]) -> Request:
    """Return a request for the same place and size, but for these resources. A directive cannot be taken back."""
    rest = ",".join(f"{name}={value}" for name, value in sge.pairs(request.values["l"]).items() if name not in names)
    values = {name: request.values.get(name, "") for name in ("q", "masterq", "pe", "P")} | {"l": rest}
    words = [word for name, value in values.items() if value for word in (f"-{name}", *value.split())]
    return replace(request, options=tuple(sge.QSUB.parse(["-clear", *words, "-b", "y"])[0]), operands=("true",))


def _by_time(settings: Settings, request: Request, trial: DryRun) -> DryRun:
    """Return the dry run in the light of the queues' time limits. With our cap, the job may run in a shorter queue."""
    queues, seconds = settings.chosen(request.values.get("q", "")), request.walltime or 0
    fitting = [each["qname"] for each in queues if longest_time(each) >= seconds]
    asked = f"h_rt={sge.format_time(seconds)}"
    if trial.would_wait and queues and not fitting:
        allowed = sge.format_time(max(map(longest_time, queues)))
        return replace(trial, message=f"{_NEVER}: it asks for {asked}, and its queues allow {allowed}.")
    # -w v counts a queue that is disabled.
    if trial.answer is Answer.ACCEPTED and 0 < len(fitting) < len(queues) and settings.are_closed(fitting):
        return DryRun(Answer.UNAVAILABLE, f"The only queues that allow {asked} are closed: {', '.join(fitting)}.")
    return trial


def _verify(ask: Ask, request: Request, script_path: str | None, mode: str) -> DryRun:
    # The last -w wins, and -clear undoes all before it, so ours come last. A site's verifier may yet change -w: -h
    # then keeps the job from running.
    ours = ["-h", "-w", mode] if request.command == "qsub" else ["-w", mode]
    operands = [script_path, *request.operands[1:]] if script_path else request.operands
    if short := next((option for option in request.options if sge.QSUB.lacks_value(option)), None):
        return DryRun(Answer.REFUSED, f"{short.words[0]} option must have argument")
    typed = words_of(request.options, without=["w", "verify", "sync"])
    # qlogin takes no program.
    done = ask([request.command.replace("qlogin", "qrsh") if operands else request.command, *typed, *ours, *operands])
    said = _plain(done.stderr + done.stdout)
    if queued := re.search(r"(?m)^Your job(?:-array)? (\d+)", done.stdout) or RECEIPT.fullmatch(done.stdout.strip()):
        ask(["qdel", queued[queued.lastindex or 1]])
        return DryRun(Answer.UNSURE, note="the site queued the dry run as a held job, which was deleted at once")
    if is_unavailable(said):
        return DryRun(Answer.UNAVAILABLE, said)
    if not done.status:
        is_known = "verification: found" in done.stdout + done.stderr
        return DryRun(Answer.ACCEPTED) if is_known else DryRun(Answer.UNAVAILABLE, f"Its answer is not known: {said}")
    if done.status >= 124:
        return DryRun(Answer.UNAVAILABLE, said)
    if _NO_QUEUE in said:
        reasons = said.replace(f"verification: {_NO_QUEUE}", "").strip()
        return DryRun(Answer.REFUSED, f"{_NEVER}: {reasons}", would_wait=True)
    return DryRun(Answer.REFUSED, said)


def _plain(text: str) -> str:
    """Return an answer without what differs between two requests that have the same fault."""
    text = re.sub(r"(?m)^.*not contained in its hard queue list.*", "", text)
    text = re.sub(r"(?m)^(Exiting\.|verification: found .*|q\w+: warning: .*)$|Unable to run job: ", "", text)
    lines = re.sub(r"\bJob \d+ (\(-l [^)]*\) )?", "it ", text).split("\n")
    return "\n".join(dict.fromkeys(filter(None, map(str.strip, lines))))
