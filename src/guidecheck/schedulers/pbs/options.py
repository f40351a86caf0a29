"""Reads the options of qsub and qdel, their values, and the records that qstat prints."""

import re
from collections.abc import Iterable, Sequence

from guidecheck.regex import lazy_regex
from guidecheck.schedulers.forms import YES_NO, Form, form, rises
from guidecheck.schedulers.size import Size, count
from guidecheck.syntax.maybe_placeholders import stands_for_choice
from guidecheck.syntax.options import Option, Options

_ONE_DASH = {"-cwd", "-help", "-man", "-sbatchline", "-wd"}


class _QsubOptions(Options):
    """Read qsub's options, a few of which have a long name and one dash."""

    def parse(self, words: Sequence[str], permute: bool = False, guess: bool = True) -> tuple[list[Option], list[str]]:
        return super().parse([f"-{word}" if word in _ONE_DASH else word for word in words], permute, guess)


# All dialects at once: Torque's, OpenPBS's, and those of wrappers over Slurm.
QSUB = _QsubOptions(
    """a= A= b= c= C= d= D= e= f F= G h I j= J= k= l= L= m= M= n N= o= p= P= q= r= R= S= t= T= u= v= V w= W= x X z
    cwd debug dryrun dump= help man pass= sbatchline version wd="""
)
QDEL = Options("a b= m= p t= W= x debug dryrun help man version")
_JOB = lazy_regex(r"(\d+)(?:\[([\d,-]*)\]|_(\d+))?(?:[.@][\w.@:-]+)?", re.ASCII)
_HEAD = lazy_regex(r"(?:^|\n\n)\s*(?:Job Id|Queue|Server):[ \t]*(\S+)[ \t]*(?=\n|$)")
# OpenPBS prints a variable's newlines as they are, so its lines may look like attributes. It ends the list itself.
_VARIABLE_LIST = lazy_regex(r"(?s)    Variable_List = .*,PBS_O_QUEUE=[^,\n]*,PBS_O_HOST=")

FORMS = {
    "j": form(r"oe|eo|n|y", "oe, eo or n", stands_for_choice),
    "m": form(r"[abefjnps,]+", "letters from abe, or n", stands_for_choice),
    "r": YES_NO,
    "J": Form(rises(r"\d+-\d+(:\d+)?(%\d+)?"), "FIRST-LAST, such as 1-9"),
}
_CLOCK = Form(lambda value: parse_time(value) is not None, "H:MM:SS, such as 1:00:00")
RESOURCES = {
    **dict.fromkeys(("walltime", "cput"), _CLOCK),
    **dict.fromkeys(("h_rt", "s_rt"), form(r"\d+|\d*:\d*:\d*|infinity", "seconds or H:MM:SS, such as 1:00:00")),
    **dict.fromkeys(("mem", "pmem", "vmem", "pvmem"), form(r"\d+(\.\d+)?[kmgtp]?[bw]?", "a size such as 4gb")),
    **dict.fromkeys(("h_vmem", "s_vmem", "mem_free"), form(r"\d+(\.\d+)?[kmgt]?|infinity", "a size such as 4G")),
    **dict.fromkeys(("ncpus", "ngpus", "mpiprocs", "ompthreads"), form(r"\d+", "a whole number")),
    "ppn": form(r"\d+|all|half", "a whole number"),
}
#: qsub itself fills these in, in the names of output files.
FILLED_VARIABLES = r"\$\{?(PBS_\w+|HOME|USER|JOB_ID|JOB_NAME|HOSTNAME|TASK_ID)\b"


def parse_job(text: str) -> tuple[str, str | None] | None:
    """Return the number and index in `17`, `17.server` or `17[3].server`. That of a whole array, `17[]`, is ""."""
    found = _JOB.fullmatch(text)
    return (found[1], found[3] or found[2]) if found else None


def parse_time(text: str) -> float | None:
    """Return the seconds in S, M:S, H:M:S or D:H:M:S, or None if it is none of these."""
    if not (found := re.fullmatch(r"(\d{1,12}(?::\d{1,12}){0,3})(\.\d+)?", text, re.ASCII)):
        return None
    parts = reversed(found[1].split(":"))
    return float(sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False)))


def format_time(seconds: float) -> str:
    """Return seconds as HH:MM:SS, rounded up."""
    whole = -int(-seconds // 1)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"


def pairs(lists: Iterable[str]) -> dict[str, str]:
    """Return what several `a=1,b=2` come to, the last one winning."""
    return {name.strip(): value for text in lists for name, _, value in (e.partition("=") for e in text.split(","))}


def attributes(text: str) -> dict[str, str]:
    """Return what `-W a=1,2,b=3` comes to. A value may be a list, as that of `stagein` is."""
    parts = (each.partition("=") for each in re.split(r",\s*(?=[\w.]+\s*=)", text))
    return {name.strip(): value.strip("\"' ") for name, _, value in parts if name.strip()}


def count_chunks(text: str) -> tuple[int, int]:
    """Return the nodes and GPUs in Torque's `2:ppn=4:gpus=1+n07`, or in OpenPBS's `2:ncpus=4:ngpus=1`."""
    nodes = gpus = 0
    for chunk in filter(None, text.split("+")):
        first = re.match(r"(\d{1,9})(:|$)", chunk)
        each = re.search(r"(?:^|:)n?gpus=(\d{1,9})", chunk)
        count = int(first[1]) if first else 1
        nodes += count
        gpus += count * (int(each[1]) if each else 0)
    return nodes, gpus


def records(text: str) -> dict[str, dict[str, str]]:
    """Return the attributes of each job, queue or server in `qstat -f`, in lower case since dialects differ."""
    found: dict[str, dict[str, str]] = {}
    # A long value goes on after a tab on the next line.
    parts = _HEAD.split(text.replace("\n\t", ""))
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        lines = _VARIABLE_LIST.sub(lambda whole: whole[0].replace("\n", " "), body)
        own = found.setdefault(name, {})
        for key, value in re.findall(r"(?m)^ +(\S+) = (.*)$", lines):
            own.setdefault(key.lower(), value)
    return found


def size(options: Sequence[Option]) -> Size:
    """Return how much these options ask for. Each core counts as a task, since a script may divide them as it likes."""
    text = ",".join(option.value or "" for option in options if option.name == "l")
    chunks = re.findall(r"(?:^|,)(?:select|nodes)=(\d+):([^,]*)", text)
    if len(chunks) != 1 or "+" in text:
        return Size()
    nodes = count(chunks[0][0])
    each = max((count(found) or 0 for found in re.findall(r"(?:ncpus|ppn|mpiprocs)=(\d+)", chunks[0][1])), default=0)
    return Size(nodes, nodes, nodes * each if nodes and each else None, is_elastic="excl" in text)


_VARIABLES = """ACCOUNT ARRAYID ARRAY_ID ARRAY_INDEX CONF_FILE DEFAULT DPREFIX ENVIRONMENT EXEC GPUFILE HOME JOBCOOKIE
    JOBDIR JOBFS JOBID JOBNAME MICFILE MOMPORT NCPUS NGPUS NODEFILE NODENUM NP NUM_NODES NUM_PPN O_HOME O_HOST O_INITDIR
    O_LANG O_LOGNAME O_MAIL O_PATH O_QUEUE O_ROOTDIR O_SERVER O_SHELL O_SYSTEM O_TZ O_WORKDIR QUEUE SERVER TASKNUM
    TMPDIR VERSION VMEM VNODENUM WALLTIME"""
VARIABLES = frozenset(f"PBS_{name}" for name in _VARIABLES.split())
VARIABLE_MEANINGS = {
    "PBS_JOBID": "id",
    "PBS_JOBNAME": "name",
    "PBS_O_WORKDIR": "folder",
    "PBS_NP": "tasks",
    "PBS_ARRAY_INDEX": "index",
    "PBS_ARRAYID": "index",
    "PBS_NODEFILE": "nodes",
}
