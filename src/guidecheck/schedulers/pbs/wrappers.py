"""Runs jobs through a qsub that hands them to Slurm. Its qstat says C however a job ended, so Slurm is asked."""

import math
import posixpath
import shlex
from collections.abc import Sequence

from guidecheck.done import Ask, Done
from guidecheck.schedulers.base import Answer, DryRun, Request, Task, Terms
from guidecheck.schedulers.headers import directives
from guidecheck.schedulers.inventory import JobSpec
from guidecheck.schedulers.pbs.listing import default_log
from guidecheck.schedulers.pbs.native import imposed, refuse_session, torque_nodes, typed_options
from guidecheck.schedulers.slurm.backend import Slurm
from guidecheck.syntax.options import last_values, words_of

_NO_DRY_RUN = DryRun(Answer.UNSURE, note="this qsub has no dry run, so the request as written was not checked")


class Wrapper(Slurm):
    """Use a site's own wrapper. `passes` says that it has --dryrun, and --pass for Slurm's options."""

    def __init__(self, passes: bool = False) -> None:
        super().__init__()
        self._passes = passes

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        refuse_session(request)
        if not self._passes or not script_path:
            return _NO_DRY_RUN
        done = ask(["qsub", "--dryrun", *words_of(request.options), script_path, *request.operands[1:]])
        if done.status:
            return self._refusal(done)
        # It prints the script that it would submit, with Slurm's directives at its head.
        header = done.stdout[done.stdout.find("#!") :]
        words = [word for each in directives(header, self.spec.dialects[0]) for word in each.arguments()]
        return self._ask_slurm(ask, "sbatch", [*words, "--wrap=true"]) if words else _NO_DRY_RUN

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        assert terms
        typed, rest = typed_options(request, operands, permute=True)
        extra = _only_slurms(terms)
        words = ["qsub", *typed, *imposed(terms), *terms.forced.args]
        if self._passes:
            return [*words, *(f"--pass={name}={value}" for name, value in extra.items()), *rest]
        # With no way to tag it, such a job is known by its id and its folder.
        variables = [f"SBATCH_{name.upper()}={value}" for name, value in extra.items() if name != "comment"]
        return [*(["env", *variables] if variables else []), *words, *rest]

    def logs(self, ask: Ask, request: Request | None, task: Task, folder: str, user: str) -> list[str]:
        # Wrappers differ in which of -N, -o and -j they heed, so Slurm is asked while it remembers the job.
        paths = super().logs(ask, None, task, folder, user)
        if request is None or not any(posixpath.basename(path).startswith("slurm-") for path in paths):
            return paths
        letters = "o" if request.values.get("j", "n") != "n" else "oe"
        names = (request.values.get(letter) or default_log(request, task, letter, ".") for letter in letters)
        return [posixpath.join(folder, name) for name in names]

    def resources(self, job: JobSpec) -> list[str]:
        """Return the resources of `-l` that ask for the job's nodes and GPUs."""
        return [torque_nodes(job)]

    def _ask_slurm(self, ask: Ask, command: str, arguments: Sequence[str], script: str = "") -> DryRun:
        return super().dry_run(ask, self.request(command, arguments, script, {}), None)

    def _refusal(self, done: Done) -> DryRun:
        said = (done.stderr + done.stdout).strip()
        return DryRun(Answer.UNAVAILABLE if self.is_unavailable(said) else Answer.REFUSED, said)


class SlurmsWrapper(Wrapper):
    """Use the wrapper that comes with Slurm.

    It joins its operands to the end of an sbatch or salloc command, unquoted, so Slurm's own options go there.
    It heeds only its last -l, and leaves #PBS lines to sbatch.
    """

    def dry_run(self, ask: Ask, request: Request, script_path: str | None) -> DryRun:
        if not request.operands and request.shell is None:
            return DryRun(Answer.REFUSED, "This qsub takes no script on its standard input: name a file.")
        operands = [script_path, *request.operands[1:]] if script_path else request.operands
        done = ask(["qsub", "--sbatchline", *words_of(request.options), *_tail(["--comment=dry-run"], operands)])
        if done.status:
            return self._refusal(done)
        try:
            program, *arguments = shlex.split(done.stdout.strip().rpartition("\n")[2])
        except ValueError:
            return _NO_DRY_RUN
        return self._ask_slurm(ask, posixpath.basename(program), arguments, request.script or "")

    def command(self, request: Request, terms: Terms | None, operands: Sequence[str]) -> list[str]:
        assert terms
        options = {**_only_slurms(terms), "account": terms.forced.account, "partition": terms.forced.partition}
        # Its own limit is said again, since it may be in an -l that is not heeded.
        if limit := terms.walltime or request.walltime:
            options["time"] = str(math.ceil(limit / 60))
        typed = last_values(request.options)
        if request.shell is not None:
            # Or its shell would go on, on the login node, after the allocation has ended.
            options["kill-command"] = "HUP"
        elif "N" not in typed:
            # It names the output after its first operand, which is now one of these options.
            name, index = posixpath.basename(operands[0]), ".%a" if {"t", "J"} & typed.keys() else ""
            options["output"] = None if "o" in typed else f"{name}.o%A{index}"
            options["error"] = None if {"e", "j"} & typed.keys() else f"{name}.e%A{index}"
        ours = [f"--{name}={value}" for name, value in options.items() if value]
        words = typed_options(request, [], permute=False)[0]
        return ["qsub", *words, *terms.forced.args, *_tail(ours, operands if request.shell is None else [], operands)]

    def resources(self, job: JobSpec) -> list[str]:
        return [f"nodes={'+'.join(job.hosts) or job.nodes}", *[f"naccelerators={job.gpus}"] * bool(job.gpus)]


def _tail(options: Sequence[str], operands: Sequence[str], program: Sequence[str] = ()) -> list[str]:
    """Return the end of the command. The script's own arguments stay unquoted, as they would be for a reader."""
    ours = [*options, *(operands[:1] or program)]
    return ["--", *map(shlex.quote, ours), *operands[1:]]


def _only_slurms(terms: Terms) -> dict[str, str]:
    """Return the terms for which qsub has no option."""
    named = {"comment": terms.tag, "qos": terms.forced.qos, "reservation": terms.forced.reservation}
    return {name: value for name, value in named.items() if value}
