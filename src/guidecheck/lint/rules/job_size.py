"""Compares what a job script starts with what its header asks for."""

import re
from collections.abc import Iterator, Sequence

from guidecheck.blocks.model import JobRequest, Script, arguments
from guidecheck.lint.finding import Flaw, error_if
from guidecheck.lint.reading import Reading
from guidecheck.lint.registry import rule
from guidecheck.pages import Block, Page
from guidecheck.regex import lazy_regex
from guidecheck.schedulers import OWNERS, Role
from guidecheck.schedulers.size import Size, count
from guidecheck.syntax.maybe_placeholders import is_elision

_MPI = lazy_regex(r"(?:\S*/)?mpi(?:run|exec)(?:\.\w+)?")
_ALL_RANKS = lazy_regex(r"(?m)^mpi(?:run|exec) +[^\s-]")
_THREADS = lazy_regex(r"(?:OMP|MKL|OPENBLAS)_NUM_THREADS=(\d+)")
_SAYS_NODES = lazy_regex(
    r"(?i)# *(?:(?:request|reserve|use|ask for) )?(\d{1,6}) (?:compute |full |whole )?nodes?\b(?! (?:per|or|at|max))"
)
_THREAD_OPTION = lazy_regex(r" (--(?:num[-_]?|n)?threads[ =](\d+))(?!\S)")


@rule("job-size", given="page")
def job_size(readings: Sequence[Reading], page: Page) -> Iterator[tuple[Block, Flaw]]:
    submits = [each for reading in readings for each in reading.requests if not each.directives]
    # An option on the submit line wins over the header.
    if any(
        each.dialect.role is Role.BATCH and each.operands and each.dialect.size(each.options) != Size()
        for each in submits
    ):
        return
    for reading in readings:
        headers, script = [each for each in reading.requests if each.directives], reading.script
        if len(headers) != 1 or not headers[0].is_whole or script.kind == "other":
            continue
        header = headers[0]
        job = header.dialect.size(header.options)
        steps = [
            each
            for each in reading.requests
            if each.dialect.role is Role.LAUNCH and OWNERS[each.dialect] is OWNERS[header.dialect]
        ]
        flaws = [flaw for step in steps for flaw in _step(script, header, step)]
        flaws += _against_comment(script, header, job)
        if not job.is_elastic and not any(
            map(is_elision, script.lines[: header.directives[-1].line - script.line + 2])
        ):
            flaws += [*_ranks(script, job), *_threads(script, job, steps)]
        yield from ((reading.block, flaw) for flaw in flaws)


def _against_comment(script: Script, header: JobRequest, job: Size) -> Iterator[Flaw]:
    """Yield a flaw if the header's one comment on how many nodes it asks for gives another number."""
    if not job.most_nodes or job.least_nodes != job.most_nodes:
        return
    rows = enumerate(script.lines[: header.directives[-1].line - script.line + 1], script.line)
    said = [(line, found[1]) for line, text in rows if "node" in text and (found := _SAYS_NODES.search(text))]
    if len(said) == 1 and int(said[0][1]) != job.most_nodes:
        message = f"the comment's number of nodes is {said[0][1]}, but the header's is {job.most_nodes}."
        yield Flaw(said[0][0], "job-size", "warning", f"{message} Make the numbers agree.")


def _step(script: Script, header: JobRequest, request: JobRequest) -> Iterator[Flaw]:
    job = header.dialect.size(header.options)
    step = request.dialect.size(request.options)
    if step.is_apart or not request.options:
        return
    line, program = request.options[0].line or 0, request.dialect.command
    if step.least_nodes and job.most_nodes and step.least_nodes > job.most_nodes:
        message = (
            f"{program} asks for {step.least_nodes} nodes, but the job has {job.most_nodes}. Make the numbers agree."
        )
        # With the job's variables unset, it would start a job of its own.
        is_certain = script.has_shebang and not re.search(r"\bunset\b|\benv -|(?m:^\s*(?:if|case) )", script.text)
        yield Flaw(line, "job-size", error_if(is_certain), message)
    elif not step.is_elastic and not job.is_elastic:
        # A step has the job's nodes, unless it says otherwise.
        nodes = [each for each in header.options if each.name == "nodes"]
        tasks = request.dialect.size([*nodes, *request.options]).tasks
        if job.cores_per_task and not job.tasks and not job.most_nodes:
            job = job._replace(tasks=1)
        if tasks := tasks or (step.cores_per_task and not step.most_nodes and job.tasks):
            yield from _too_many(line, program, tasks, step.cores_per_task or 1, job)


def _too_many(line: int, program: str, tasks: int, cores: int, job: Size) -> Iterator[Flaw]:
    # Some centres give whole nodes to a job that does not say how many cores it wants.
    if not job.tasks or (tasks <= job.tasks and not job.cores_per_task):
        return
    if tasks * cores > (total := job.tasks * (job.cores_per_task or 1)):
        wanted = f"{tasks} task{'s' * (tasks > 1)}" + f" of {cores} cores" * (cores > 1)
        message = f"{program} starts {wanted}, but the header asks for {_cores(total)}. Make the numbers agree."
        yield Flaw(line, "job-size", "warning", message)


def _ranks(script: Script, job: Size) -> Iterator[Flaw]:
    for command in script.commands if "mpi" in script.text else ():
        words = arguments(command)
        if words and _MPI.fullmatch(words[0]) and not re.search("(?i)oversubscribe|hwthread", script.text):
            found = re.match(r"(?: -\S+(?: [^\s./-]\S*)?)*? --?np? (\d+) ", " ".join(["", *words[1:], ""]))
            if found and (tasks := count(found[1])):
                yield from _too_many(command.words[0].line, words[0], tasks, 1, job)


def _threads(script: Script, job: Size, steps: Sequence[JobRequest]) -> Iterator[Flaw]:
    if "threads" not in script.text.lower():
        return
    sizes = [step.dialect.size(step.options) for step in steps]
    # A step runs the header's tasks, unless it says otherwise. Without one, a program has all the job's cores.
    if (steps or _ALL_RANKS.search(script.text)) and job.cores_per_task:
        cores = max([job.cores_per_task, *(size.cores_per_task or 0 for size in sizes)])
        cores = 0 if any(size.is_elastic or (size.tasks and size.tasks != job.tasks) for size in sizes) else cores
    elif job.cores_per_task and (job.tasks or not job.most_nodes or job.most_nodes == 1):
        cores = job.cores_per_task * (job.tasks or 1)
    else:
        cores = job.tasks if job.tasks and (job.tasks > 1 or not job.most_nodes) and not steps else 0
    for command in script.commands if cores else ():
        settings = [
            (word.line, found[0], found[1]) for word in command.words if (found := _THREADS.fullmatch(word.value))
        ]
        if found := _THREAD_OPTION.search(" ".join(word.source for word in command.words)):
            line = next(word.line for word in command.words if found[1].startswith(word.source))
            settings.append((line, found[1], found[2]))
        program = "".join(arguments(command)[:1])
        is_alone = program not in ("", "export", *(step.dialect.command for step in steps)) and not _MPI.match(program)
        most = max(cores, (job.tasks or 1) * (job.cores_per_task or 1)) if is_alone else cores
        for line, text, number in settings:
            if (count(number) or 0) > most:
                message = f"`{text}` starts {number} threads on {_cores(most)}. Make the header and this number agree."
                yield Flaw(line, "job-size", "warning", message)


def _cores(number: int) -> str:
    return f"{number} core{'s' * (number != 1)}"
