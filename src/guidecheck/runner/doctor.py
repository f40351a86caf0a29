"""Checks whether a site is fit for a run, part by part. Each failure says how to fix it."""

import posixpath
import secrets
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from guidecheck.cluster.modules import ask_catalogue
from guidecheck.errors import GuidecheckError, SiteError
from guidecheck.results import Status
from guidecheck.runner.access import Access
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.jobs import JobCheck
from guidecheck.runner.failure import Failure, failure_in, last_lines
from guidecheck.runner.jobs.queue import Queue
from guidecheck.runner.session import SiteSession
from guidecheck.runner.workspace import folders
from guidecheck.runner.workspace.confinement.confine import TITLES
from guidecheck.schedulers import SUPPORTED
from guidecheck.schedulers.base import Answer
from guidecheck.shell import quote, write_command

_TOOLS = "cat chmod env grep head mkdir mktemp mv readlink rm sed sleep stat tail timeout tr"
_LEAST_ROOM_MB = 100
_SCRIPT = "#!/bin/bash\ntrue\n"
_ELSEWHERE = "Set `workspace` to a folder that compute nodes share, such as /scratch/$USER/guidecheck."

Verdicts = Iterator[tuple[Status, str]]


@dataclass(frozen=True)
class Check:
    part: str
    status: Status  # passed, failed or unchecked
    message: str


def without_login(error: SiteError) -> Generator[Check, None, None]:
    yield Check("login", Status.FAILED, str(error))
    yield from _unchecked("It needs a login.", "shell", "scheduler", "modules", "workspace")


def examine(access: Access, needs_modules: bool, with_job: bool) -> Generator[Check, None, None]:
    """Yield the result of each check. Close the generator if it is not read to its end."""
    with ExitStack() as stack:
        try:
            session = SiteSession(access, "doctor")
        except SiteError as error:
            yield from without_login(error)
            return
        stack.callback(_leave, session, new_folders := list[str]())
        yield Check(
            "login", Status.PASSED, f"Logged in to {access.route.host or 'this machine'} as {session.account.user}."
        )
        failure = failure_in(lambda: _open(session, new_folders), access.run.root)
        no_workspace = None if session.workspace.real_root else failure
        opened = session
        if no_workspace:
            # The other parts can be checked from any folder.
            opened = SiteSession(replace(access, site=access.site.model_copy(update={"workspace": "/tmp"})), "doctor")
            stack.callback(_leave, opened, [])
            failure = failure_in(lambda: opened.open(isolate=False), access.run.root)
        if failure:
            yield Check("shell", Status.FAILED, failure.message)
            yield from _unchecked("It needs a shell.", "scheduler", "modules")
        else:
            yield from _part("shell", _shell(opened))
            yield from _part("scheduler", _scheduler(opened))
            yield from _part("modules", _modules(opened, needs_modules))
        if no_workspace:
            yield Check("workspace", Status.FAILED, no_workspace.message)
        else:
            yield from _part("workspace", _workspace(session, has_shell=not failure, with_job=with_job))
        if session.site.confine and (failure or no_workspace):
            yield from _unchecked("It needs a shell in the workspace.", "confine")
        elif session.site.confine:
            yield from _part("confine", _confinement(session, with_job))


def _unchecked(why: str, *parts: str) -> list[Check]:
    return [Check(part, Status.UNCHECKED, why) for part in parts]


def _part(part: str, verdicts: Verdicts) -> Iterator[Check]:
    try:
        yield from (Check(part, *verdict) for verdict in verdicts)
    except (GuidecheckError, Failure) as error:
        yield Check(part, Status.FAILED, str(error))


def _open(session: SiteSession, new_folders: list[str]) -> None:
    folder = folders.locate(session.connection, session.fill(session.site.workspace), session.account.user)
    while folder.strip("/") and session.connection.run(f"test -e {quote(folder)}").status:
        new_folders.append(folder)
        folder = posixpath.dirname(folder)
    session.open(isolate=False)


def _leave(session: SiteSession, new_folders: list[str]) -> None:
    session.close(is_queue_checked=not session.tracker.jobs)
    if new_folders:
        # rmdir spares a folder that another run has begun to use.
        with suppress(SiteError):
            session.connection.run(f"rmdir -- {' '.join(map(quote, new_folders))}", patient=False)
        session.connection.close()


def _shell(session: SiteSession) -> Verdicts:
    asked = f'echo "${{BASH_VERSINFO[@]:0:2}}"; for tool in {_TOOLS}; do type -P $tool >/dev/null || echo $tool; done'
    major, minor, *missing = session.shell.capture(asked).stdout.split()
    if (int(major), int(minor)) < (4, 2):
        yield Status.FAILED, f"bash is {major}.{minor}.\nPut bash 4.2 or later first on the account's PATH."
    elif missing:
        yield Status.FAILED, f"Not on the login's PATH: {', '.join(missing)}.\nAdd their folder to PATH in `setup`."
    else:
        setup = ", and `setup` works" * bool(session.site.setup)
        yield Status.PASSED, f"bash {major}.{minor} with the usual tools. The profile reaches its prompt{setup}."


def _scheduler(session: SiteSession) -> Verdicts:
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
        partitions = queue.scheduler.partitions(queue.ask)
    except SiteError as error:
        raise SiteError(f"{error}\nThe scheduler does not answer. Try again later, or ask the site's staff.") from None
    names = ", ".join(each.name + f" ({each.state})" * (each.state != "up") for each in partitions)
    yield Status.PASSED, f"{queue.scheduler.name} answers. Partitions: {names or 'none'}."
    if caveat := queue.scheduler.spec.caveat:
        yield Status.UNCHECKED, caveat
    yield _minimal_request(session, queue)
    is_kept, message = queue.scheduler.check_history(queue.ask, session.site.limits.poll)
    yield {True: Status.PASSED, False: Status.FAILED, None: Status.UNCHECKED}[is_kept], message


def _minimal_request(session: SiteSession, queue: Queue) -> tuple[Status, str]:
    scheduler, forced = queue.scheduler, session.forced
    path = f"{session.workspace.state}/doctor.sh"
    session.connection.relay.check(write_command(quote(path), _SCRIPT), "write in the workspace")
    words = [*scheduler.one_minute, *scheduler.spec.options_for(forced)]
    dialect = scheduler.spec.dialects[0]
    request = scheduler.request(dialect.command, [*words, *dialect.script_operands(path)], _SCRIPT, queue.environment)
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


def _modules(session: SiteSession, is_needed: bool) -> Verdicts:
    if session.shell.capture("type module").status:
        cure = "Source the module system's start-up file in `setup`, such as /etc/profile.d/modules.sh."
        if is_needed:
            yield Status.FAILED, f"A login has no `module` command, and pages load modules.\n{cure}"
        else:
            yield Status.UNCHECKED, "A login has no `module` command, and no page says `module load`."
    elif (listed := session.shell.capture("module list")).status:
        said = last_lines(listed.stdout + listed.stderr)
        yield Status.FAILED, f"`module list` fails.{said}\nTry it by hand, and tell the site's staff."
    elif count := len(ask_catalogue(session.shell.capture).modules):
        yield Status.PASSED, f"`module` works. Modules found: {count}."
    else:
        cure = "If they are in a folder of their own, set `setup: module use FOLDER`."
        yield Status.FAILED if is_needed else Status.UNCHECKED, f"`module` lists no modules.\n{cure}"


def _workspace(session: SiteSession, has_shell: bool, with_job: bool) -> Verdicts:
    folder, trial = posixpath.dirname(session.workspace.root), quote(f"{session.workspace.state}/room")
    # A quota does not show in df, and on NFS not before the file is closed.
    written = session.connection.run(f"head -c 1000000 /dev/zero >{trial} && rm {trial}")
    room = session.connection.run(f"stat -f -c '%a %S' {quote(folder)}").stdout.split()
    free = int(room[0]) * int(room[1]) // 10**6 if len(room) == 2 and all(map(str.isdecimal, room)) else None
    if written.status:
        yield Status.FAILED, f"Cannot write 1 MB in {folder}.{last_lines(written.stderr)}\nMake room. {_ELSEWHERE}"
    elif free is None:
        yield Status.UNCHECKED, f"{folder} can be written, but its free room cannot be read."
    elif free < _LEAST_ROOM_MB:
        yield Status.FAILED, f"{folder} has only {free} MB free.\nMake room. {_ELSEWHERE}"
    else:
        yield Status.PASSED, f"{folder} can be written. Its file system has {free / 1000:.1f} GB free."
    for template in session.site.isolate if has_shell else ():
        found = folders.expand(session.shell, session.fill(template))
        if not found or session.connection.run(f"test -d {quote(found[0])} -a -w {quote(found[0])}").status:
            yield Status.FAILED, f"`isolate` names {template}, which is no folder that can be written.\nCorrect it."
    for template in session.site.writable if has_shell else ():
        path = folders.shared_path(session.shell, session.fill(template))
        if session.connection.run(f"test -w {quote(path)}").status:
            yield Status.FAILED, f"`writable` names {path}, which is missing or cannot be written.\nCorrect it."
    if not (has_shell and session.queue()):
        yield Status.UNCHECKED, "Whether compute nodes see it was not checked: that needs a scheduler."
    elif not with_job:
        yield Status.UNCHECKED, "Whether compute nodes see it was not checked: that needs a job. Add --job."
    else:
        yield _seen_by_a_job(session)


def _seen_by_a_job(session: SiteSession) -> tuple[Status, str]:
    token, path = secrets.token_hex(8), quote(f"{session.workspace.home}/seen")
    session.connection.relay.check(f"echo {token} >{path}", "write in the workspace")
    outcome = _run_job(session, f"cat {path}\necho >>{path}")
    if not outcome.failure and token in outcome.values["stdout"]:
        return Status.PASSED, f"Job {outcome.values['id']} read and wrote it on a compute node."
    cure = f"\n{_ELSEWHERE}" if any(job.node for job in outcome.jobs) else ""
    return Status.FAILED, f"No job was seen to read and write it. {outcome.failure}{cure}"


def _run_job(session: SiteSession, script: str) -> Outcome:
    # The job's own request is dry-run before `submit` is laid over it, so it must hold what the site asks for.
    queue = session.queue()
    args = queue.scheduler.spec.options_for(session.forced) if queue else []
    check = JobCheck.model_validate({"script": script, "time": "1m", "args": args})
    return check.run(Context(session, "doctor", session.site.limits.step))


def _confinement(session: SiteSession, with_job: bool) -> Verdicts:
    confinement = session.confine()
    yield _confined("The login node", confinement.logs().get("login", []))
    if not session.queue():
        return
    if not with_job:
        yield Status.UNCHECKED, "Whether compute nodes offer it was not checked: that needs a job. Add --job."
    elif failure := _run_job(session, "true").failure:
        yield Status.FAILED, f"A confined job did not work. {failure}\nIf others do, set `confine: false`."
    else:
        logged = [pair for job, pairs in confinement.logs().items() if job != "login" for pair in pairs]
        yield _confined(f"The compute node {logged[0][0]}" if logged else "The compute node", logged)


def _confined(node: str, logged: list[tuple[str, str]]) -> tuple[Status, str]:
    mechanism, _, why = (logged[-1][1] if logged else "none it left no word").partition(" ")
    if mechanism in TITLES:
        return Status.PASSED, f"{node} confines a page with {TITLES[mechanism]}."
    return Status.UNCHECKED, (
        f"{node} cannot confine a page ({why}). Pages will run unconfined there, and each result will say so.\n"
        "It needs python3, and either Landlock (Linux 5.19 or later) or user namespaces."
    )
