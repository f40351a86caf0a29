"""Runs jobs on Torque and OpenPBS themselves."""

import re
from collections.abc import Callable, Collection, Sequence

from guidecheck.done import Ask, Done
from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Answer, DryRun, Forced, Request, Staging, Task, Terms
from guidecheck.schedulers.inventory import Capacity, JobSpec, Partition
from guidecheck.schedulers.pbs import header, launch, states, syntax
from guidecheck.schedulers.pbs import options as pbs
from guidecheck.schedulers.pbs.flavour import OPENPBS, TORQUE, Flavour
from guidecheck.schedulers.pbs.inventory import Server, list_queues, saved_capacity
from guidecheck.schedulers.pbs.limits import Attributes, Barrier, Limits
from guidecheck.schedulers.pbs.listing import GONE, Listing
from guidecheck.schedulers.pbs.request import QsubRequest, is_own_server, read_request
from guidecheck.syntax.options import Option, words_of

UNAVAILABLE = lazy_regex(
    r"(?i)cannot connect to (specified )?server|Communication failure|End of File|Premature end of message"
    r"|Maximum number of jobs|would exceed .* limit|Queue is not enabled|Server shutting down|trqauthd"
)
# To remove a job with one of these would release or drop another.
_BINDS_OTHERS = lazy_regex(r"\b(before\w*|runone):")
_ANY_MATCH = 'IFS=; cd; set -- $1; test -e "$1"'


class Native:
    """Submit, follow and cancel jobs on a real PBS server."""

    def __init__(self, flavour: Flavour) -> None:
        self.flavour = flavour
        self._server, self._listing = Server(), Listing(flavour)

    def completed(self, ask: Ask, request: Request) -> QsubRequest:
        assert isinstance(request, QsubRequest)
        return read_request(
            request.arguments, request.written, request.variables, self.flavour, self._server.names(ask)
        )

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        """Hold the request against the limits of its queue, the server and the nodes. Nothing is submitted."""
        request = self.completed(ask, request)
        if refusal := self._screen(ask, request):
            return refusal
        options = [Option(name, value, (f"-{name}", value)) for name, value in request.values.items() if len(name) == 1]
        faults = (each.message for each in syntax.faults(options, is_header=True))
        if fault := syntax.flavour_fault(self.flavour, request.values) or next(faults, ""):
            return DryRun(Answer.REFUSED, fault)
        name, resources = request.values.get("partition", ""), pbs.pairs([request.values["l"]])
        if "@" in name:
            return DryRun(Answer.UNSURE, note="another server is not asked about the request")
        barrier = self._limits(ask).refusal(name, resources) or self._limits(ask).dead_end(name, resources)
        if barrier and not barrier.is_guess:
            return _barred(barrier)
        note = "PBS has no dry run but a held job, so only the limits of the request's queue and nodes were checked"
        return DryRun(Answer.UNSURE, note=note)

    def can_hold(self, ask: Ask, request: Request) -> bool:
        values = self.completed(ask, request).values
        return "@" not in values.get("partition", "") and "b" not in values and not _BINDS_OTHERS.search(values["W"])

    def held_dry_run(self, ask: Ask, request: Request, save: Callable[[str], str], terms: Terms) -> DryRun:
        """Submit the request as a held job that has no commands, read what the server made of it, and remove it."""
        request = self.completed(ask, request)
        if refusal := self._screen(ask, request):
            return refusal
        text = header.with_body(header.unfolded(request.written), "true")
        text = header.edited(text, request.values["C"], lambda line: header.without_waiting(header.without_quiet(line)))
        words = self.command(
            request, terms, ["/bin/true"] if "--" in request.values else [save(text), *request.operands[1:]]
        )
        done = ask(["qsub", "-h", *map(header.without_waiting, words[1:])])
        if done.status:
            said = (done.stderr + done.stdout).strip().partition("\nusage:")[0]
            if "cannot send environment" in said:
                return DryRun(Answer.UNSURE, note="the dry run lacks a variable that -v names")
            return DryRun(Answer.UNAVAILABLE if UNAVAILABLE.search(said) else Answer.REFUSED, said)
        if not (job := printed_job(done.stdout)):
            raise SiteError(f"qsub printed no id for the held job of a dry run. {done.stdout.strip()}".strip())
        try:
            taken = next(iter(self._listing.attributes(ask, [job]).values()), {})
        finally:
            removed = ask(["qdel", *self.flavour.history, job])
        if removed.status and not GONE.search(removed.stderr):
            raise SiteError(f"Cannot remove the held job {job} of a dry run: {removed.stderr.strip()}")
        # The site's hooks may have changed the queue and the resources.
        start = "resource_list."
        resources = {key.removeprefix(start): value for key, value in taken.items() if key.startswith(start)}
        name = taken.get("queue") or request.values.get("partition", "")
        barrier = self._limits(ask).dead_end(name, resources or pbs.pairs([request.values["l"]]))
        return _barred(barrier) if barrier else DryRun(Answer.ACCEPTED)

    def default_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self._walltime_setting(ask, request, forced, "default")

    def longest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self._walltime_setting(ask, request, forced, "max")

    def shortest_walltime(self, ask: Ask, request: Request, forced: Forced) -> float | None:
        return self._walltime_setting(ask, request, forced, "min")

    def _walltime_setting(self, ask: Ask, request: Request, forced: Forced, key: str) -> float | None:
        """Return `resources_KEY.walltime` of the queue in which the request would run."""
        name = forced.partition or request.values.get("partition", "")
        if forced.reservation and self.flavour is OPENPBS:
            return None
        first = self._server.queue(ask, name) or {}
        last: Attributes = next(self._limits(ask).destinations(name, pbs.pairs([request.values["l"]])), {})
        found = [pbs.parse_time(each.get(f"resources_{key}.walltime", "")) for each in (first, last)]
        known = [each for each in found if each]
        return None if not known else min(known) if key == "max" else max(known) if key == "min" else known[0]

    def prepare(self, request: Request, script: str, staging: Staging) -> str:
        self._listing.expect(request, staging)
        return launch.prepare(request, script, staging, self.flavour)

    def prepare_program(self, request: Request, staging: Staging) -> Request:
        self._listing.expect(request, staging)
        return launch.prepare_program(request, staging, self.flavour) if request.operands else request

    def command(self, request: Request, terms: Terms, operands: Sequence[str]) -> list[str]:
        forced = terms.forced
        # A second -v would replace the first.
        words = ["-v", ",".join(filter(None, [request.values["v"], f"{states.TAG}={terms.tag}"]))]
        words += ["-l", f"qos={forced.qos}"] if forced.qos else []
        # PBS would do these two in the account's real home, so launch.sh does them.
        if kept := launch.kept_streams(request.values):
            words += [word for stream in kept for word in (f"-{stream}", "/dev/null")]
        words += ["-k", "n"] if re.fullmatch("[oe]+", request.values.get("k", "")) else []
        words += ["-W", "sandbox=HOME"] if launch.is_private(request.values) else []
        if forced.reservation:
            # To OpenPBS, a reservation is a queue.
            words += ["-l", f"advres={forced.reservation}"] if self.flavour is TORQUE else ["-q", forced.reservation]
        if "--" in request.values:
            typed, rest = typed_options(request, [], permute=False, without="v")[0], ["--", *operands]
        else:
            typed, rest = typed_options(request, operands, permute=self.flavour is TORQUE, without="v")
        return ["qsub", *typed, *imposed(terms), *words, *forced.args, *rest]

    def tasks(self, ask: Ask, user: str, jobs: Collection[str]) -> list[Task]:
        return self._listing.tasks(ask, user, jobs)

    def recall(self, ask: Ask, job: str) -> list[Task]:
        return self._listing.recall(ask, job)

    def exit_code(self, ask: Ask, task: Task) -> int | None:
        return task.exit_code

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        return self._listing.logs(ask, request, task, folder)

    def cancel(self, ask: Ask, jobs: Collection[str]) -> Done:
        return ask(["qdel", *jobs])

    def partitions(self, ask: Ask) -> list[Partition]:
        return list_queues(ask)

    def capacity(self, ask: Ask) -> Capacity:
        return saved_capacity(ask, self.flavour)

    def resources(self, job: JobSpec) -> list[str]:
        """Return the resources of `-l` that ask for the job's nodes and GPUs."""
        if self.flavour is not OPENPBS:
            return [torque_nodes(job)]
        chunks = [f"1:vnode={host}" for host in job.hosts] or [str(job.nodes)]
        select = "select=" + "+".join(chunk + f":ngpus={job.gpus}" * bool(job.gpus) for chunk in chunks)
        # Or several chunks may share one node.
        return [select, "place=scatter"] if job.nodes > 1 else [select]

    def _limits(self, ask: Ask) -> Limits:
        # Torque's qsub itself refuses what no node can serve.
        return self._server.limits(ask, with_nodes=self.flavour is OPENPBS)

    def _screen(self, ask: Ask, request: Request) -> DryRun | None:
        """Return a refusal that needs no job. Raises SiteError for a request that must not be submitted at all."""
        refuse_session(request)
        if (asked := request.values.get("walltime")) and pbs.parse_time(asked) is None:
            return DryRun(Answer.REFUSED, f"walltime={asked} is not a time such as 01:30:00.")
        if fault := syntax.mail_fault(self.flavour, request.values):
            return DryRun(Answer.REFUSED, fault)
        attributes = pbs.attributes(request.values["W"])
        for host, path in re.findall(r"@([^:,]+):([^,]+)", attributes.get("stagein", "")):
            is_here = is_own_server(host, ["localhost", ask(["uname", "-n"]).stdout.strip()])
            if is_here and ask(["sh", "-c", _ANY_MATCH, "sh", path]).status == 1:
                return _barred(Barrier(f"There is no {path} to stage in."), "W")
        if staged := next((name for name in ("stagein", "stageout") if name in attributes), None):
            raise SiteError(
                f"The job was not submitted: for `-W {staged}`, PBS itself copies files, and then deletes them in the "
                "account's real home. Mark the step with skip=."
            )
        return None


def _barred(barrier: Barrier, letter: str = "l") -> DryRun:
    if barrier.is_refusal:
        return DryRun(Answer.REFUSED, barrier.message)
    if barrier.is_guess:
        return DryRun(Answer.UNSURE, note=f"only a real job can tell whether it starts. {barrier.message.rstrip('.')}")
    return DryRun(Answer.REFUSED, f"The job can never start. {barrier.message}", at_fault=(letter,))


def printed_job(output: str) -> str:
    """Return the id that qsub has printed, in full, or ""."""
    return next((line for line in map(str.strip, reversed(output.split("\n"))) if states.job_of(line)), "")


def typed_options(
    request: Request, operands: Sequence[str], permute: bool, without: str = ""
) -> tuple[list[str], list[str]]:
    """Return the page's options without mail, and its operands. `permute` takes options after the script too."""
    after, rest = pbs.QSUB.parse(operands[1:], permute=True) if permute else ([], list(operands[1:]))
    return words_of([*request.options, *after], without=["m", "M", "z", *without]), [*operands[:1], *rest]


def imposed(terms: Terms) -> list[str]:
    """Return the options for our terms. They come last, and so win."""
    words = ["-m", "n"]
    words += ["-l", f"walltime={pbs.format_time(terms.walltime)}"] if terms.walltime is not None else []
    words += ["-A", terms.forced.account] if terms.forced.account else []
    return words + (["-q", terms.forced.partition] if terms.forced.partition else [])


def refuse_session(request: Request) -> None:
    """Raise SiteError if the request is for an interactive session."""
    # An error, so that the steps which belong in the session do not run on the login node.
    if request.shell is not None:
        raise SiteError("This site's `qsub -I` needs a terminal. Mark the session's steps with skip=.")


def torque_nodes(job: JobSpec) -> str:
    """Return the resource `nodes` that asks for the job's nodes and GPUs."""
    return "nodes=" + "+".join(f"{each}" + f":gpus={job.gpus}" * bool(job.gpus) for each in job.hosts or [job.nodes])
