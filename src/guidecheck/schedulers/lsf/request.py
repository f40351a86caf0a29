"""Reads what a call of bsub asks for, by its line and its script's directives."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from guidecheck.errors import SiteError
from guidecheck.regex import lazy_regex
from guidecheck.schedulers.base import Request
from guidecheck.schedulers.forms import count_range
from guidecheck.schedulers.headers import directives
from guidecheck.schedulers.lsf import SPEC
from guidecheck.schedulers.lsf.options import ARRAY, BSUB, FROM_FILE, INTERACTIVE, parse_time
from guidecheck.schedulers.size import count
from guidecheck.syntax.options import Option, last_values, words_of

NO_JOB = {"h", "help", "V"}
_MAIL = {"B", "N", "Ne", "u", "notify"}
#: The options that never reach LSF. -Jd is where our tag goes, and nothing here has a terminal or a screen.
DROPPED = {*_MAIL, *INTERACTIVE, "Jd", "XF", "tty"}
_SHELL = lazy_regex(r"(\S*/)?(ba)?sh( (-[il]+|--login|--norc|--noprofile))*")
#: A command that ends at a prompt. On empty input that would end at once, with status 0.
_PROMPT = lazy_regex(
    r"(?!(which|type) )(.*[ /])?(i?python[\d.]*|R|julia|octave|matlab|gdb|(ba|da|z|k|t?c|fi)?sh)"
    r"( --(rcfile|init-file) \S+| -[\w-]+)*|.*\b(apptainer|singularity) (\S+ )?shell .*"
)
_ONLY_PRINTS = {"--version", "-V", "--help", "-h"}
_UNFOLLOWED = {
    **dict.fromkeys(FROM_FILE, "takes the request from a file, where it cannot be held to the site's limits"),
    **dict.fromkeys(("E", "Ep", "rnc"), "runs a command with the account's real home"),
    **dict.fromkeys(("data", "stage"), "has LSF move files by itself"),
    "clusters": "names another cluster, where the job could not be followed",
    "hostfile": "does not say how many nodes the job takes",
}


@dataclass(frozen=True)
class BsubRequest(Request):
    """Hold a request, with the options of its directives and what is known of its size."""

    directives: tuple[Option, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    tasks: int = 1
    is_interactive: bool = False
    #: The text of the script that its first operand names, where the site has bsub read such a one.
    named_script: str | None = None
    #: What the reader should know of how LSF takes it.
    note: str = ""
    #: The command that starts the job, once that is written.
    launcher: tuple[str, ...] = ()

    @property
    def merged(self) -> list[Option]:
        """Return the options that count. One on the line overrides the directives of its name."""
        typed = {each.name for each in self.options}
        return [*(each for each in self.directives if each.name not in typed), *self.options]


def read_request(
    arguments: Sequence[str], script: str, environment: Mapping[str, str], is_named: bool = False
) -> BsubRequest:
    """Return the request. `script` is bsub's input or, with `is_named`, the file that its first operand names."""
    options, operands = BSUB.parse(arguments)
    options = [_apart(each) for each in options]
    header, script = _read_header(script)
    given = BsubRequest("bsub", tuple(options), (), directives=tuple(header)).merged
    values = last_values(given)
    values |= {"R": " ".join(each.value or "" for each in given if each.name == "R")} if "R" in values else {}
    values |= {"f": "\n".join(each.value or "" for each in given if each.name == "f")} if "f" in values else {}
    values |= {key: values[flag[1:]] for key, flag in SPEC.submit_flags.items() if flag[1:] in values}
    values |= {"wrap": script if is_named else command_text(operands)} if operands else {}
    is_interactive = any(name in values for name in INTERACTIVE)
    is_session = is_interactive and bool(_SHELL.fullmatch(" ".join(operands)))
    is_login = any(re.fullmatch(r"-i?li?|--login", word) for word in operands[1:])
    tasks = count(values.get("n", "").rpartition(",")[2].strip()) or 1
    nodes = _nodes(values, tasks)
    gpus, is_per_task = _gpus(values)
    # With no `span`, each task may land on a host of its own.
    is_total = is_per_task or nodes is None
    array = ARRAY.match(values.get("J", ""))
    return BsubRequest(
        command="bsub",
        options=tuple(options),
        operands=tuple(operands),
        directives=tuple(header),
        variables=environment,
        values=values,
        tasks=tasks,
        nodes=nodes,
        gpus=gpus * tasks * is_total,
        gpus_per_node=gpus * (not is_total),
        array=count_range(array[2]) if array else 0,
        walltime=parse_time(values.get("W", "")),
        has_mail=bool(_MAIL & values.keys()) or not (is_interactive or {"o", "oo"} & values.keys()),
        script=None if operands else script,
        named_script=script if is_named else None,
        is_no_job=any(each.name in NO_JOB for each in options),
        waits=is_interactive or "K" in values,
        # The output of an interactive program is the command's own too, but a failure within it shows only in its job.
        is_attached=is_session,
        is_interactive=is_interactive,
        shell=("-li" if is_login else "-i") if is_session else None,
        unbounded=_unbounded(values) or _needs_a_person(operands, script, is_interactive, environment),
        # Without the second, a job whose folder is missing would run in /tmp.
        environment={"LSB_JOB_REPORT_MAIL": "N", "LSB_EXIT_IF_CWD_NOTEXIST": "Y"},
    )


def refuse_prompt(request: BsubRequest) -> None:
    """Raise SiteError if the request gives a prompt that cannot be followed as a session."""
    # An error, so that the steps which belong at that prompt do not run on the login node.
    command = " ".join(request.operands)
    is_program = request.is_interactive and request.shell is None and not _ONLY_PRINTS & {*request.operands}
    if is_program and _PROMPT.fullmatch(command):
        raise SiteError(f"Under bsub, `{command}` needs a terminal. Mark the session's steps with skip=.")


def command_text(operands: Sequence[str]) -> str:
    """Return the text that the job's shell gets. It reads the words anew, but an argument with spaces stays one."""
    return " ".join([operands[0], *(shlex.quote(word) if word.split() != [word] else word for word in operands[1:])])


def logs_of(values: Mapping[str, str]) -> list[str]:
    """Return the paths that -o and -e name, with their patterns."""
    paths = (values.get(name, "") for name in ("o", "oo", "e", "eo"))
    return [posixpath.join(values.get("outdir", ""), path) for path in paths if path]


def written_by_lsf(values: Mapping[str, str]) -> list[str]:
    """Return all the paths that LSF itself writes for the job: its logs, checkpoints, and both ends of each copy."""
    paths = [*logs_of(values), values.get("outdir", ""), *values.get("k", "").split()[:1]]
    for copy in values.get("f", "").splitlines():
        local, operator, remote = (part.strip() for part in [*re.split(r"([<>]+)", copy, maxsplit=1), "", ""][:3])
        paths += [local] * ("<" in operator) + [remote or local] * (">" in operator)
    return [path for path in paths if path]


def _apart(option: Option) -> Option:
    """Return the option with its value as a word of its own, so that LSF cannot read `-qname` in another way."""
    is_joined = option.value is not None and len(option.words) == 1
    return replace(option, words=(f"-{option.name}", option.value or "")) if is_joined else option


def _read_header(script: str) -> tuple[list[Option], str]:
    """Return the directives' options, and the script without those in `DROPPED`. Its lines keep their numbers."""
    found: list[Option] = []
    lines = script.split("\n")
    for directive in directives(script, SPEC.dialects[0]):
        options = BSUB.parse(directive.arguments(), permute=True)[0]
        found += map(_apart, options)
        if any(each.name in DROPPED for each in options):
            kept = [word if re.fullmatch(r"[\w./%-]+", word) else f'"{word}"' for word in words_of(options, DROPPED)]
            lines[directive.line] = " ".join([directive.prefix, *kept]) if kept else "#"
    return found, "\n".join(lines)


def _nodes(values: Mapping[str, str], tasks: int) -> int | None:
    """Return how many hosts the job takes, or None if LSF decides."""
    wanted = values.get("R", "")
    if "nnodes" in values:
        return count(values["nnodes"].lstrip("+0")) or 1
    if each := re.search(r"\bptile\s*=\s*0*([1-9]\d{0,8})", wanted):
        return -(-tasks // int(each[1]))
    if tasks == 1 or re.search(r"\bhosts\s*=\s*1\b", wanted):
        return 1
    return tasks if "x" in values else None


def _gpus(values: Mapping[str, str]) -> tuple[int, bool]:
    """Return how many GPUs the job asks for on each host, and whether that is for each task instead."""
    found = re.findall(r"\bngpus\w*\s*=\s*(\d{1,9})[.\d]*(/task)?", values.get("R", ""))
    if "gpu" in values:
        found += re.findall(r"(?i)\bnum\s*=\s*(\d{1,9})(/task)?", values["gpu"]) or [("1", "")]
    return max((int(number) for number, _ in found), default=0), any(unit for _, unit in found)


def _unbounded(values: Mapping[str, str]) -> str:
    if name := next((name for name in _UNFOLLOWED if name in values), ""):
        return f"-{name} {_UNFOLLOWED[name]}"
    if "{" in values.get("R", ""):
        return "its -R has several parts, whose nodes cannot be counted"
    paths = [*written_by_lsf(values), values.get("cwd", "")]
    if path := next((path for path in paths if path.startswith("~") or "$" in path), ""):
        return f"LSF may take {path} to lie in the account's real home"
    return "with -cwd, it is not known where -f copies to" if values.get("f") and "cwd" in values else ""


def _needs_a_person(operands: Sequence[str], script: str, is_interactive: bool, environment: Mapping[str, str]) -> str:
    if is_interactive and _SHELL.fullmatch(" ".join(operands)):
        return "its shell reads commands that could not be watched" if "GUIDECHECK_HAS_INPUT" in environment else ""
    return "" if operands or script.strip() else "it gives a prompt, which needs a person"
