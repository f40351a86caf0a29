"""Whether a site's scheduler can serve a run."""

from collections.abc import Iterator

from guidecheck.errors import SiteError
from guidecheck.results import Status
from guidecheck.runner.failure import last_lines
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.session import SiteSession
from guidecheck.schedulers import SUPPORTED
from guidecheck.schedulers.base import Answer
from guidecheck.shell import quote, write_command

_SCRIPT = "#!/bin/bash\ntrue\n"


def scheduler_checks(session: SiteSession) -> Iterator[tuple[Status, str]]:
    if session.site.scheduler == "none":
        yield Status.UNCHECKED, "The site file says `scheduler: none`."
        return
    if not (queue := session.queue()):
        titles = " or ".join(spec.title for spec in SUPPORTED.values())
        raise SiteError(
            f"The commands of {session.site.scheduler or titles} are not on the login's PATH.\n"
            "If a module brings them, set `setup: module load NAME`. If there are none, set `scheduler: none`."
        )
    try:
        queue.scheduler.tasks(queue.ask, session.account.user, ())
        partitions = queue.scheduler.inventory().partitions(queue.ask)
    except SiteError as error:
        raise SiteError(f"{error}\nThe scheduler does not answer. Try again later, or ask the site's staff.") from None
    names = ", ".join(each.name + f" ({each.state})" * (each.state != "up") for each in partitions)
    yield Status.PASSED, f"{queue.scheduler.name} answers. Partitions: {names or 'none'}."
    yield _minimal_request(session, queue)
    is_kept, message = queue.scheduler.check_history(queue.ask, session.site.limits.poll)
    yield {True: Status.PASSED, False: Status.FAILED, None: Status.UNCHECKED}[is_kept], message


def _minimal_request(session: SiteSession, queue: Queue) -> tuple[Status, str]:
    scheduler, forced = queue.scheduler, session.forced
    path = f"{session.workspace.state}/doctor.sh"
    session.connection.relay.check(write_command(quote(path), _SCRIPT), "write in the workspace")
    words = [*scheduler.one_minute, *scheduler.spec.options_for(forced)]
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
