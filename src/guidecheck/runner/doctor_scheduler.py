"""Whether a site's scheduler can serve a run."""

import re
from collections.abc import Iterator

from guidecheck.cluster import INVENTORIES, Answer
from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.failure import last_lines
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.session import SiteSession
from guidecheck.shell import quote, write_command
from guidecheck.syntax.durations import format_duration

_SCRIPT = "#!/bin/bash\ntrue\n"
_ONE_MINUTE = {"slurm": ["--time=1"], "pbs": ["-l", "walltime=00:01:00"]}
_FLAGS = {
    "slurm": {"account": "--account", "partition": "--partition", "qos": "--qos", "reservation": "--reservation"},
    "pbs": {"account": "-A", "partition": "-q"},
}


def scheduler_checks(session: SiteSession) -> Iterator[tuple[Status, str]]:
    if session.site.scheduler == "none":
        yield Status.UNCHECKED, "The site file says `scheduler: none`."
        return
    if not (queue := session.queue()):
        raise SiteError(
            f"The commands of {session.site.scheduler or 'Slurm or PBS'} are not on the login's PATH.\n"
            "If a module brings them, set `setup: module load NAME`. If there are none, set `scheduler: none`."
        )
    try:
        queue.scheduler.tasks(queue.ask, session.account.user, ())
        partitions = INVENTORIES[queue.scheduler.name]().partitions(queue.ask)
    except SiteError as error:
        raise SiteError(f"{error}\nThe scheduler does not answer. Try again later, or ask the site's staff.") from None
    names = ", ".join(each.name + f" ({each.state})" * (each.state != "up") for each in partitions)
    yield Status.PASSED, f"{queue.scheduler.name} answers. Partitions: {names or 'none'}."
    yield _minimal_request(session, queue)
    yield _memory(session, queue)


def _minimal_request(session: SiteSession, queue: Queue) -> tuple[Status, str]:
    scheduler, forced = queue.scheduler, session.forced
    path = f"{session.workspace.state}/doctor.sh"
    session.connection.relay.check(write_command(quote(path), _SCRIPT), "write in the workspace")
    words = list(_ONE_MINUTE[scheduler.name])
    for key, flag in _FLAGS[scheduler.name].items():
        words += [flag, value] if (value := getattr(forced, key)) else []
    words += forced.args
    request = scheduler.request(scheduler.submitters[0], [*words, path], _SCRIPT, queue.environment)
    trial = scheduler.dry_run(queue.ask, request, path)
    asked, said = f"`{' '.join([request.command, *words])}`", last_lines(trial.message)
    match trial.answer:
        case Answer.ACCEPTED:
            return Status.PASSED, f"A dry run of {asked} is accepted."
        case Answer.REFUSED:
            cure = "Set `submit` to an account, partition or qos that this login may use."
            return Status.FAILED, f"A dry run of {asked} is refused.{said}\n{cure}"
        case Answer.UNAVAILABLE:
            return Status.FAILED, f"The scheduler would not look at {asked}.{said}\nTry again later."
    return Status.UNCHECKED, f"Only a real job (--job) can tell if {asked} is taken.{said or last_lines(trial.note)}"


def _memory(session: SiteSession, queue: Queue) -> tuple[Status, str]:
    """A job that ends between two polls must still be known at the second."""
    if queue.scheduler.name != "slurm":
        return Status.UNCHECKED, "Only a real job (--job) can tell if PBS remembers how a job ended."
    if queue.ask(["sacct", "-X", "-n", "-S", "now", "-o", "JobID"]).status == 0:
        return Status.PASSED, "Accounting answers, so it can tell how a job ended."
    found = re.search(r"^MinJobAge\s*=\s*(\d+)", queue.ask(["scontrol", "show", "config"]).stdout, re.MULTILINE)
    if not found:
        return Status.UNCHECKED, "There is no accounting, and `scontrol show config` does not show MinJobAge."
    age, poll = int(found[1]), session.site.limits.poll
    if age == 0:
        return Status.PASSED, "There is no accounting, but ended jobs stay listed (MinJobAge is 0)."
    kept = f"There is no accounting, and ended jobs stay listed for {format_duration(age)} (MinJobAge)"
    if age > poll:
        return Status.PASSED, f"{kept}, which is longer than `limits.poll`."
    return Status.FAILED, f"{kept}, so a job could end unseen.\nSet `limits: {{poll: {max(age // 2, 1)}s}}`."
