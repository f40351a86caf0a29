"""Manages one session on a site: a workspace, a login shell in it, and the jobs submitted from there."""

import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from guidecheck.errors import SiteError
from guidecheck.plan import USER_SPELLINGS, Account, variables
from guidecheck.runner.access import Access, ControlConnection
from guidecheck.runner.failure import last_lines
from guidecheck.runner.jobs.cleanup import cancel_jobs, own_folders, remove_folders
from guidecheck.runner.jobs.job import Job
from guidecheck.runner.jobs.own_scripts import OwnScripts
from guidecheck.runner.jobs.queue import ENVIRONMENT, Queue
from guidecheck.runner.jobs.tracker import Tracker
from guidecheck.runner.ledger import Entry, Ledger
from guidecheck.runner.workspace import folders, scripts
from guidecheck.runner.workspace.confinement.confine import FOLDERS, Confinement
from guidecheck.runner.workspace.folders import Workspace
from guidecheck.runner.workspace.guard import is_within
from guidecheck.schedulers import SUPPORTED, Role, presence
from guidecheck.shell import Done, Output, Relay, Shell, Timer, quote
from guidecheck.sites import Submit
from guidecheck.sites.templates import render
from guidecheck.syntax.statements import split

if TYPE_CHECKING:
    from guidecheck.runner.jobs.evaluate import JobEvaluator, Locator

_IN_FLIGHT = 3


def send_ahead(relay: Relay) -> None:
    """Send the texts that every session needs, so that the site reads them while we do other work."""
    for text in scripts.for_workspace().values():
        relay.kept(text)


class SiteSession:
    """Hold a session. Making one only connects: `open` does the rest, and `close` undoes as much as was done."""

    def __init__(self, access: Access, label: str) -> None:
        self.access, self.site = access, access.site
        self.connection = ControlConnection(access)
        self._name = f"{access.run.id}-{secrets.token_hex(2)}"
        self._label = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[-24:]
        self._ledger = Ledger(access.run.root)
        self.entry = Entry(access.run.id, self.site.name, f"guidecheck-{self._name}", connect=self.site.connect)
        self.tracker = Tracker(access, self.connection, self.entry)
        self.account = Account(self.connection.relay.user, self.connection.relay.home.rstrip("/"))
        self.workspace = Workspace("")
        self.shell = Shell(self.connection.relay)
        self.scripts = OwnScripts()
        #: The submit commands that last as long as their jobs, and are still running, each with the way to answer it.
        self.waiting_calls: dict[str, tuple[Callable[[str], None], Job]] = {}
        #: The jobs that were made smaller. The tracker drops some of those that end at once.
        self.shrunk: list[Job] = []
        #: Set if the page is confined.
        self.confinement: Confinement | None = None
        #: Whether the page mounts file systems, as a container does. Set it before `open`.
        self.mounts = False
        self._exports = ""

    def open(self, isolate: bool = True, meanwhile: Callable[[], object] | None = None) -> None:
        """Make the workspace and log in. `isolate` is for a page: it applies `isolate`, `writable` and `confine`.

        `meanwhile` is called while the login shell starts.
        """
        parent = folders.locate(self.connection, self.fill(self.site.workspace), self.account.user)
        self.workspace = Workspace(f"{parent}/{self._name}-{self._label}")
        self.account = replace(self.account, home=self.workspace.home)
        self.scripts.state = self.workspace.state
        self._note_folders()
        self._make_workspace()
        if isolate and self.site.confine:
            self.confinement = Confinement(self.access, self.connection, self.workspace, self.entry.tag, self.mounts)
            if self.confinement.foresee():
                self._note_folders()
                self.confinement.install()
        self.login(lambda: self.workspace.furnish(self.connection), *filter(None, [meanwhile]))
        if isolate:
            self.workspace.shared = [folders.shared_path(self.shell, self.fill(each)) for each in self.site.writable]
            for folder in self.site.isolate:
                self._isolate(self.fill(folder).rstrip("/"))
        self._note_folders()
        if self.confinement:
            self.confine()

    def _make_workspace(self) -> None:
        """Make the workspace while the last session's is being removed, and return once both are done."""
        more = FOLDERS if self.site.confine else ()
        try:
            self.workspace.make(self.connection, more)
        except SiteError:
            if not self.connection.await_earlier():
                raise
            # The last session's files may have taken all the room.
            remove_folders(self.connection, self.entry)
            self.workspace.make(self.connection, more)
        self.connection.await_earlier()

    def confine(self) -> Confinement:
        """Replace the login by a confined one, unless it is confined to the right folders already."""
        self.confinement = self.confinement or Confinement(self.access, self.connection, self.workspace, self.entry.tag)
        if self.confinement.adjust_to(self.shell):
            self.shell.leave(Output(), Timer(60).check)
            self.confinement.install()
            self.login()
        return self.confinement

    def fill(self, template: str) -> str:
        return render(template, variables(self.site, self.account)) if "{" in template else template

    @property
    def forced(self) -> Submit:
        given = self.site.submit.model_dump(exclude_none=True)
        filled = {
            key: tuple(map(self.fill, value)) if key == "args" else self.fill(value) for key, value in given.items()
        }
        return self.site.submit.model_copy(update=filled)

    def login(self, *meanwhile: Callable[[], object]) -> None:
        """Begin a login shell in the page's home, call `meanwhile` as it starts, and run the site's `setup` in it."""
        if not self.connection.relay.link.is_open:
            self.connection.run(":")
        settings = f"export GUIDECHECK_STATE={quote(self.workspace.state)}\n"
        shimmed, launcher = (self.confinement.shimmed, self.confinement.launcher) if self.confinement else ([], [])
        self.shell = Shell(self.connection.relay, scripts.for_login(shimmed), settings)

        def chores() -> None:
            for each in meanwhile:
                each()
            if self.confinement:
                self.confinement.install_clients()

        self.shell.login(self.workspace.home, launcher, chores)
        for statement in split(self.fill(self.site.setup) + self._exports):
            output = Output()
            self.shell.begin_step()
            if self.shell.run(statement.text, output, Timer(self.site.limits.step).check).failed:
                cause = f"The site's `setup` failed at `{statement.text}`.{last_lines(str(output))}"
                cure = ", or add what it writes to `writable`" * bool(launcher)
                raise SiteError(f"{cause}\nCorrect `setup` in the site file{cure}.")

    def evaluator(self, locate: "Locator", adaptations: list[str]) -> "JobEvaluator":
        """Return an evaluator for this session's jobs."""
        from guidecheck.runner.jobs.evaluate import JobEvaluator  # A run may have no job.

        return JobEvaluator(self.connection, self.workspace.state, self.account.user, self.scripts, locate, adaptations)

    def capture(self, command: str) -> Done:
        """Run a command with the shell's folder and variables; at Python's prompt, with its folder and HOME."""
        if self.shell.is_open and not self.shell.in_python:
            return self.shell.capture(command)
        return self.connection.run(f"HOME={quote(self.workspace.home)}; cd {quote(self.shell.cwd)} && {{ {command}\n}}")

    def _isolate(self, folder: str) -> None:
        expanded = folders.expand(self.shell, folder)
        if expanded is None:
            raise SiteError(f"`isolate` names {folder}, but a variable in it is not set on the site.")
        path, real = expanded
        if is_within(real, self.workspace.folders):
            return
        own = self.entry.tag
        self.workspace.isolated += [f"{path}/{own}", f"{real}/{own}"]
        self._note_folders()
        # Where the folder itself is missing, it stays so: a reader would find it missing too.
        self.connection.relay.run(f"mkdir {quote(f'{path}/{own}')}")
        # Each variable that names the folder is set anew, so that programs which read it follow too.
        for name in folders.variables_naming(self.shell, [path, real]):
            export = f"export {name}={quote(f'{path}/{own}')}"
            self._exports += f"\n{export}"
            self.shell.run(export, Output(), Timer(60).check)
        templates = {re.sub(rf"(?<=/){re.escape(self.account.user)}(?=/|$)", "$USER", each) for each in (path, real)}
        # A variable that now leads to the page's own folder needs no new spelling.
        if folders.expand(self.shell, folder) == expanded:
            templates.add(re.sub(r"\$\{(\w+)\}", r"$\1", folder))
        spellings = {path, real}
        for template in templates:
            spellings |= {template, re.sub(r"\$(\w+)", r"${\1}", template), re.sub(r"(\$\w+)", r'"\1"', template)}
            spellings |= {template.replace("$USER", name) for name in (self.account.user, *USER_SPELLINGS)}
        self.account = replace(self.account, isolated={**self.account.isolated, **dict.fromkeys(spellings, own)})

    def _note_folders(self) -> None:
        if self.entry.folders != self.workspace.folders:
            self.entry.folders = self.workspace.folders
            self._ledger.write(self.entry)

    def queue(self) -> Queue | None:
        """Return the queue that the shell would submit to now, or None if there is none."""
        if self.site.scheduler == "none" or self.shell.in_python or not self.shell.is_open:
            return None
        found = "".join(
            f"{presence(spec, spec.named(Role.CANCEL)[0], self.site.scheduler)} && printf 'scheduler={name}\\0'; "
            for name, spec in reversed(SUPPORTED.items())
            if self.site.scheduler in (None, name)
        )
        listing = " ".join(f'"{name}=${{{name}-}}"' for name in ENVIRONMENT)
        printed = self.shell.capture(f"printf '%s\\0' {listing}; PATH=${{PATH#*:}}; {found}")
        values = {name: value for name, _, value in (each.partition("=") for each in printed.stdout.split("\0"))}
        return self.tracker.queue(values["scheduler"], values) if "scheduler" in values else None

    def close(self, keep: bool = False, is_queue_checked: bool = False) -> None:
        """End the shell, cancel what is open, and remove or keep the folders.

        `is_queue_checked` says that nothing has run since the queue was last polled. If the site cannot be reached,
        the ledger stays for a later clean.
        """
        try:
            with suppress(SiteError):
                if not is_queue_checked and self.entry.folders and self.queue():
                    self.tracker.note()
            self.connection.relay.hang_up()
            may_have_jobs = not is_queue_checked or not all(job.has_ended for job in self.tracker.jobs)
            must_cancel = may_have_jobs and bool(self.entry.queues)
            # This waits for the hang-up, and restores a lost link. The relay itself takes its requests in order.
            if must_cancel or keep or not self.connection.relay.link.is_open:
                self.connection.run(":", patient=False)
            if must_cancel:
                self._cancel()
            removed = own_folders(self.entry)
            if keep and self.workspace.real_root:
                self.connection.relay.run(
                    folders.keeping(self.workspace, self.site.name, self.site.limits.keep), timeout=900
                )
                removed = []
            self.connection.pass_on(
                folders.removal(removed) if removed else ":", lambda: self._ledger.strike(self.entry)
            )
        except (SiteError, OSError):
            pass
        finally:
            for job in self.tracker.jobs:
                job.free_slot()
            self.connection.close()

    def _cancel(self) -> None:
        if any(not job.id and not job.is_attached for job in self.tracker.jobs):
            # Its submit command was cut short, and a busy scheduler may be about to queue it all the same.
            time.sleep(_IN_FLIGHT)
        try:
            cancel_jobs(self.access, self.connection, self.entry)
        except SiteError:
            # A scheduler that is away need not hold up a page that never used it.
            if self.tracker.jobs:
                raise
