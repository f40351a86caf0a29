"""Starts and stops the rehearsal."""

import re
import select
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from guidecheck.errors import SiteError, suggest
from guidecheck.garbage import without_collection
from guidecheck.plan import Account, variables
from guidecheck.rehearsal import accounting, conda, host, modules, offline, packages, parts, pip, slurm, ssh, system
from guidecheck.rehearsal.grid_engine import config as grid_engine
from guidecheck.rehearsal.layout import APPS, HIERARCHY, MODULES, RUN, USER, outside, provide, write
from guidecheck.rehearsal.nodes import nodes, scaling
from guidecheck.rehearsal.ports import Ports
from guidecheck.rehearsal.software import apptainer, openmpi
from guidecheck.rehearsal.state import State, in_memory
from guidecheck.rehearsal.store import Store
from guidecheck.shell import Route
from guidecheck.sites import Site
from guidecheck.sites.rehearsal import GridEngine, Rehearsal
from guidecheck.sites.templates import TemplateError, render
from guidecheck.sites.twin import Twin, as_built

_START_TIMEOUT = 90  # seconds; only a start that is stuck comes near it

# What bwrap may complain of, and the cure.
_CURES = {
    r"Unknown option --(ro-)?overlay": "This system's bubblewrap is too old: the rehearsal needs 0.11 or later.",
    r"overlay": "It needs overlay mounts in a user namespace: Linux 5.11 or later, and nothing mounted below /usr.",
    r"namespace|uid map|mount proc|make / slave|pivot_root": (
        "This machine does not allow user namespaces. Allow them with `sudo sysctl user.max_user_namespaces=10000 "
        "kernel.unprivileged_userns_clone=1`, on Ubuntu `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, "
        "or start the container with --privileged."
    ),
}


class Cluster:
    """Run sshd, a scheduler and modules in namespaces of their own. `ssh -F ssh_config host` reaches them."""

    user = USER

    @without_collection()
    def __init__(self, name: str, spec: Rehearsal) -> None:
        # ssh would read anything else as a pattern or an option.
        self.host = re.sub(r"[^A-Za-z0-9_.-]|^-|^$", "_", name)
        self.adaptations: list[str] = []
        self._spec = as_built(spec)
        #: What it is a twin of, and how it differs from that. Empty if it is none.
        self.twin_notes = [*self._spec.notes] if isinstance(self._spec, Twin) else []
        self.twin_notes += [] if self._spec.grid_engine else scaling(self._spec)
        #: Where the cluster has a network of its own, the socket on this machine's through which ssh comes in.
        self._listener: socket.socket | None = None
        self._root: Path | None = None
        #: The folder that holds the modulefiles in the state folder's stead, if they are many.
        self._memory: Path | None = None
        self._running: ExitStack | None = None
        self._keep = False

    @classmethod
    def of(cls, site: Site) -> "Cluster":
        """Return a site's rehearsal. A twin also gets the site file's folders, since a snapshot holds no path."""
        spec = site.rehearsal
        if spec.snapshot_file:
            spec = spec.model_copy(update={"folders": [*spec.folders, *_named_folders(site)]})
        if site.scheduler == "grid_engine" and not spec.grid_engine:
            for key in spec.slurm_only:
                raise SiteError(
                    f"`rehearsal.{key}` is for Slurm, and this site's rehearsal runs Grid Engine. Remove it."
                )
            spec = spec.model_copy(update={"grid_engine": GridEngine()})
        return cls(site.name, spec)

    @property
    def root(self) -> Path:
        """Return the state folder: root/"home" is /home inside, and so on."""
        if self._root is None:
            raise RuntimeError("the cluster has not been started")
        return self._root

    @property
    def ssh_config(self) -> Path:
        return outside(self.root, f"{ssh.CLIENT}/ssh_config")

    @property
    def route(self) -> Route:
        return Route(self.host, ("-F", str(self.ssh_config)))

    @property
    def modules(self) -> Path:
        """Return the folder of top-level modulefiles, NAME/VERSION (.lua for Lmod). A change in it holds at once."""
        return outside(self._memory or self.root, MODULES)

    def log(self, name: str) -> str:
        """Return the log of init, of a daemon (sshd, slurmctld, slurmctld-CLUSTER, qmaster), or of a node (node01)."""
        logs = {file.name: file for file in outside(self.root, f"{RUN}/log").iterdir()}
        if name not in logs:
            raise SiteError(f"The rehearsal has no log named {name!r}. {suggest(name, logs)}")
        return logs[name].read_text(encoding="utf-8", errors="replace")

    def start(self) -> Self:
        """Return once sshd listens and every node is idle."""
        if self._running:
            return self
        host.check()
        self._keep = False
        try:
            with ExitStack() as stack:
                process = self._launch(self._build(stack), stack)
                # Meanwhile the daemons start. init.sh waits for the mark.
                modules.write_files(self._memory or self.root, self._spec)
                write(self.root, f"{RUN}/modules-written")
                self._await(process)
                self._running = stack.pop_all()
        except OSError as error:
            raise SiteError(
                f"The rehearsal cannot start: {error}. It needs room, and the right to run programs, in its cache "
                "(XDG_CACHE_HOME), and room in the temporary folder (TMPDIR)."
            ) from error
        return self

    def stop(self, *, keep: bool = False) -> None:
        """End every process and remove the state folder. With `keep`, the folder stays for a day."""
        running, self._running, self._keep = self._running, None, keep
        if running:
            running.close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _build(self, stack: ExitStack) -> list[str]:
        """Write the cluster's files, and return the command that runs it."""
        spec, cache = self._spec, host.cache()
        database = parts.ACCOUNTING if spec.has_accounting and not spec.grid_engine else ()
        base = (*grid_engine.PACKAGES, *parts.SYSTEM) if spec.grid_engine else parts.BASE
        software = [
            *apptainer.PACKAGES * spec.has_software("apptainer"),
            *openmpi.PACKAGES * spec.has_software("openmpi"),
        ]
        tree = parts.unpacked(cache, (*base, spec.module_system, *database, *software))
        state = State()
        stack.callback(lambda: state.release(keep=self._keep))
        root = self._root = state.root
        ports = Ports()
        stack.callback(ports.release)

        running = nodes(spec)
        writable = system.configure(root, [node.name for node in running], spec.folders)
        ssh.configure(root, self.host, ports.sshd)
        if spec.grid_engine:
            differences = grid_engine.configure(root, spec, spec.grid_engine, tree)
            self._listener = stack.enter_context(socket.create_server(("127.0.0.1", ports.sshd), backlog=200))
        else:
            differences = []
            slurm.configure(root, spec, ports)
        sources = pip.configure(root, spec.pip)
        self.adaptations = self.twin_notes + differences + modules.configure(root, spec, tree) + sources.adaptations
        if any(name.startswith("gpu") for node in running for name in node.group.gres):
            self.adaptations.append(f"{'Grid Engine' if spec.grid_engine else 'Slurm'} grants GPUs, but none exists")
        store = Store(cache, tree, spec.pip)
        self.adaptations += packages.configure(root, spec, store)
        self.adaptations += apptainer.configure(root, spec, store) + openmpi.configure(root, spec, store)
        shared = pip.downloads(cache)
        if spec.conda:
            self.adaptations += conda.configure(root, store)
            shared |= conda.downloads(cache)
            stack.callback(conda.keep_packages, root, cache)
        wrapper = [] if spec.compute_internet or spec.grid_engine else _cut_off(root, ports)
        for folder in ("/etc", "/rehearsal", *writable):
            host.hand_over(outside(root, folder))

        options = system.options(root, tree, writable, shared, sources.folders, store.mounts | self._in_memory(stack))
        options += apptainer.DEVICES if spec.has_software("apptainer") else ()
        options += grid_engine.ISOLATED if spec.grid_engine else ()
        return [str(tree / "usr/bin/bwrap"), *options, "/bin/bash", "/etc/init.sh", *wrapper]

    def _in_memory(self, stack: ExitStack) -> dict[str, Path]:
        """Make folders in memory for modulefiles that a disk would take seconds to write. Return them as mounts."""
        size = modules.room_needed(self._spec)
        state = in_memory(size) if size else None
        self._memory = state.root if state else None
        if not state:
            return {}
        stack.callback(state.release, keep=False)
        mounts = {folder: outside(state.root, folder) for folder in (MODULES, HIERARCHY)}
        for folder in mounts.values():
            folder.mkdir(parents=True)
        host.hand_over(outside(state.root, "/rehearsal"))
        return mounts

    def _launch(self, command: list[str], stack: ExitStack) -> subprocess.Popen[bytes]:
        passed = {"LISTENER": self._listener.fileno()} if self._listener else {}
        with outside(self.root, f"{RUN}/log/init").open("xb") as log:
            process = subprocess.Popen(
                command,
                # The cluster lives as long as this pipe is open. A parent-death signal would come as soon as the
                # starting thread ends.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd="/",
                env={"PATH": "/usr/bin:/usr/sbin", **{name: str(number) for name, number in passed.items()}},
                pass_fds=list(passed.values()),
                start_new_session=True,  # Ctrl-C must not reach it: jobs are yet to be cancelled
                **host.account(),
            )
        stack.callback(process.communicate, b"\n")  # a line ends it too, even if a forked child holds the pipe
        return process

    def _await(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        poll = select.poll()
        poll.register(process.stdout, select.POLLIN)
        timeout = _START_TIMEOUT + accounting.extra_seconds(self._spec)
        if not poll.poll(timeout * 1000):
            last = max(outside(self.root, f"{RUN}/log").iterdir(), key=lambda log: log.stat().st_mtime).name
            raise self._failure(f"it was not ready after {timeout} s. Is the machine overloaded?", last)
        match process.stdout.readline().decode().split():
            case ["ready"]:
                return
            case ["died", daemon]:
                cure = "Check the site file's `rehearsal:` section."
                if daemon == "network":
                    cure = "Grid Engine's hosts need the kernel's veth and bridge: sudo modprobe -a veth bridge"
                elif self.twin_notes:
                    cure = "Check the site's snapshot, and its `rehearsal:` section."
                elif not (self._spec.slurm or self._spec.enforces_accounts or self._spec.grid_engine):
                    cure = f"If this machine's packages have changed, remove {host.cache()} and try again."
                raise self._failure(f"{daemon} ended. {cure}", daemon)
        process.wait()
        cure = next((cure for sign, cure in _CURES.items() if re.search(sign, self.log("init"))), "")
        raise self._failure(f"bubblewrap failed. {cure}".strip(), "init")

    def _failure(self, cause: str, log: str) -> SiteError:
        return SiteError(f"The rehearsal cannot start: {cause}\nThe end of {log}'s log:\n{host.tail(self.log(log))}")


def _cut_off(root: Path, ports: Ports) -> list[str]:
    """Return the wrapper command that keeps a node from reaching anything but Slurm."""
    if not offline.possible():
        raise SiteError(
            "The rehearsal cannot start: `compute_internet: false` needs Linux 6.7 or later, with Landlock switched "
            "on. Use such a machine, or remove that key."
        )
    provide(root, "offline.py", "/etc/offline.py")
    return ["/usr/bin/python3", "-IS", "/etc/offline.py", str(ports.slurmdbd), str(ports.srun[-1])]


def _named_folders(site: Site) -> Iterator[str]:
    """Yield the folders of `isolate` and `workspace` that a rehearsal can hold, as far as known without a login."""
    for template in (*site.isolate, site.workspace):
        with suppress(TemplateError, ValueError):
            folder = render(template, variables(site, Account(user=USER)))
            folder = re.sub(r"/[^/]*\$.*", "", re.sub(r"\$USER\b|\$\{USER\}", USER, folder))
            if not f"{folder}/".startswith(f"{APPS}/"):
                yield from Rehearsal(folders=[folder]).folders
