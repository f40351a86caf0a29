"""Lists the options of Slurm's commands, from 22.05 to 26.05, and reads their values."""

import re
from collections.abc import Sequence

from guidecheck.schedulers.forms import COUNT, Form, choice, count_range, form, rises
from guidecheck.schedulers.size import Size, count
from guidecheck.syntax.maybe_placeholders import is_marked, stands_for_choice, stands_for_number
from guidecheck.syntax.options import Option, Options, last_values

_ALLOCATION = """
A:account= acctg-freq= autocomplete= bb= bbf= b:begin= D:chdir= cluster= cluster-constraint= M:clusters= comment=
consolidate-segments C:constraint= container= container-id= container-type= context= contiguous S:core-spec=
cores-per-socket= cpu-freq= cpus-per-gpu= c:cpus-per-task= deadline= delay-boot= d:dependency= m:distribution=
x:exclude= exclusive? extra= B:extra-node-info= gid= gpu-bind= gpu-freq= G:gpus= gpus-per-node= gpus-per-socket=
gpus-per-task= gres= gres-flags= h:help hint= H:hold J:job-name= L:licenses= mail-type= mail-user= mcs-label= mem=
mem-bind= mem-per-cpu= mem-per-gpu= mem-update= mincpus= network= nice? k:no-kill? F:nodefile= w:nodelist= N:nodes=
n:ntasks= ntasks-per-core= ntasks-per-gpu= ntasks-per-node= ntasks-per-socket= ntasks-per-tres= oom-kill-step?
O:overcommit s:oversubscribe p:partition= power= prefer= priority= profile= q:qos= Q:quiet reboot reservation=
resources= resv-ports? segment= signal= sockets-per-node= spread-job spread-segments stepmgr switches= tasks-per-node=
thread-spec= threads-per-core= t:time= time-min= tmp= tres-bind= tres-per-task= uid= usage use-min-nodes v:verbose
V:version wckey=
"""
_STREAMS = " e:error= export= i:input= open-mode= o:output= propagate? test-only "

SBATCH = Options(
    _ALLOCATION
    + _STREAMS
    + """a:array= batch= export-file= external get-user-env? ignore-pbs kill-on-invalid-dep= no-requeue parsable
    requeue? W:wait wait-all-nodes= wrap="""
)
SRUN = Options(
    _ALLOCATION
    + _STREAMS
    + """accel-bind= async bcast? bcast-exclude= compress? cpu-bind= cpu_bind= debugger-test X:disable-status epilog=
    exact external-launcher? het-group= ignore-signals= I:immediate? interactive jobid= K:kill-on-bad-exit? l:label mpi=
    msg-timeout= multi-prog Z:no-allocate overlap? pack-group= parsable E:preserve-env prolog= pty? quit-on-interrupt
    r:relative= send-libs? slurmd-debug= task-epilog= task-prolog= T:threads= treewidth= u:unbuffered W:wait=
    wait-for-children whole x11?"""
)
SALLOC = Options(_ALLOCATION + " bell get-user-env? I:immediate? K:kill-command? no-bell no-shell wait-all-nodes= x11?")
SCANCEL = Options(
    """A:account= b:batch M:clusters= c:cron ctld f:full help H:hurry i:interactive jobname= me n:name= w:nodelist=
    p:partition= q:qos= Q:quiet R:reservation= sibling= s:signal= t:state= usage u:user= v:verbose V:version wckey="""
)
USUAL = {
    "squeue": "me user jobs partition account states start format long noheader iterate array priority nodelist",
    "sinfo": "partition nodes states format long noheader summarize list-reasons responding",
    "sacct": "jobs format user starttime endtime state allocations allusers accounts noheader parsable units long",
    "sstat": "jobs format allsteps noheader parsable",
    "scancel": "me user name state partition account signal",
}
#: A session runs over our pipes: no terminal, one task's input, and output that is not held back.
TERMINAL_OPTIONS = ("pty", "label", "x11")
PIPE_FLAGS = ("--unbuffered", "--input=0")
EXCLUSIVE = (
    ("--mem", "--mem-per-cpu", "--mem-per-gpu"),
    ("--cpus-per-task", "--cpus-per-gpu"),
    ("--gpus-per-task", "--ntasks-per-gpu"),
    ("--core-spec", "--thread-spec"),
)

_SIZE = form(r"\d+([KMGT]B?)?", "a whole number with K, M, G or T, such as 1500M")
_TIME = Form(lambda value: parse_time(value) is not None, "minutes, H:MM:SS or D-HH:MM, such as 1:00:00")
_GPUS = form(r"(?!\d+\.\d+$)[\w.+-]+(:[\w.+-]+)*(,[\w.:+-]+)*", "a count, or TYPE:COUNT")
MAIL_EVENTS = r"NONE|BEGIN|END|FAIL|REQUEUE|ALL|INVALID_DEPEND|STAGE_OUT|TIME_LIMIT(_[589]0)?|ARRAY_TASKS"
_SPAN = r"\d+(-\d+(:0*[1-9]\d*)?)?"
_AFTER = r"(after(any|ok|notok|corr|burstbuffer)?|expand)(:[\w+]+)+|singleton|\d+"
_LAYOUT = r"\*|block|f?cyclic|arbitrary|plane(=\d+)?|(no)?pack"
FORMS = {
    **dict.fromkeys(("time", "time-min"), _TIME),
    **dict.fromkeys(("mem", "mem-per-cpu", "mem-per-gpu", "tmp"), _SIZE),
    **dict.fromkeys(("ntasks", "cpus-per-task", "cpus-per-gpu", "tasks-per-node", "threads-per-core"), COUNT),
    **dict.fromkeys((f"ntasks-per-{part}" for part in ("node", "core", "socket", "gpu")), COUNT),
    **dict.fromkeys(("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket"), _GPUS),
    "nodes": Form(rises(r"\d+[kKmM]?(-\d+[kKmM]?(:\d+)?)?(,\d+)*"), "a whole number, or MIN-MAX"),
    "array": Form(rises(rf"\[?{_SPAN}(,{_SPAN})*,?\]?(%.*)?"), "indexes such as 1-9, 1,3,5 or 1-9:2%4"),
    # sbatch passes over an unknown event if it knows another.
    "mail-type": form(rf"(.*,)?({MAIL_EVENTS})(,.*)?", "events such as BEGIN, END, FAIL or ALL", stands_for_choice),
    "gres": form(r"[a-z][\w./-]*(:[\w.+-]+)*(,[a-z][\w./-]*(:[\w.+-]+)*)*", "NAME:COUNT, such as gpu:2", is_marked),
    "dependency": form(rf"({_AFTER})([,?]({_AFTER}))*|", "TYPE:JOB, such as afterok:123", stands_for_choice),
    "distribution": form(rf"({_LAYOUT})([:,]({_LAYOUT}))*", "a layout such as block:cyclic", stands_for_choice),
    "signal": form(
        r"([RB]{1,2}:)?\w+(@\d+)?",
        "SIGNAL@SECONDS, such as B:USR1@60",
        lambda value: stands_for_number(value.partition("@")[2]),
    ),
    "hint": choice("compute_bound memory_bound multithread nomultithread help"),
    "exclusive": choice("user mcs topo allocation exclusive oversubscribe"),
    "open-mode": form(r"[at].*", "append or truncate", stands_for_choice),
}


def parse_time(text: str) -> float | None:
    """Return the seconds in M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, or None if it is none of these."""
    if text.upper() in ("UNLIMITED", "INFINITE", "-1"):
        return float("inf")
    if not (found := re.fullmatch(r"(?:(\d{1,30})-)?(\d{1,30}(?::\d{1,30}){0,2})", text, re.ASCII)):
        return None
    parts = [int(part) for part in found[2].split(":")]
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    return float(int(found[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False)))


def count_hosts(text: str) -> int:
    """Return how many hosts a list such as `n[1-3,7],gpu1` names."""
    total = 0
    for host in re.findall(r"(?:[^,\[\s]|\[[^\]]*\])+", text):
        count = 1
        for span in re.findall(r"\[([^\]]*)\]", host):
            count *= count_range(span)
        total += count
    return total


def count_gpus(text: str) -> int:
    """Return how many GPUs `2`, `a100:2` or `a100,v100:2` asks for."""
    counts = (entry.rpartition(":")[2] for entry in text.split(",") if entry)
    return sum(int(count[:30]) if count.isdecimal() else 1 for count in counts)


def size(options: Sequence[Option]) -> Size:
    """Return how much these options ask for."""
    given = last_values(options)
    least, _, most = given.get("nodes", "").partition("-")
    nodes, each = count(most or least), count(given.get("ntasks-per-node") or given.get("tasks-per-node"))
    tasks = count(given["ntasks"]) if "ntasks" in given else nodes and each and nodes * each
    cores = given.get("cpus-per-task")
    is_elastic = (
        not given.keys().isdisjoint(("exclusive", "overcommit", "oversubscribe", "cpus-per-gpu", "mincpus"))
        or given.get("hint") == "multithread"
        or bool(cores and not count(cores))
    )
    is_apart = not given.keys().isdisjoint(("jobid", "het-group", "clusters", "no-allocate"))
    return Size(count(least), nodes, tasks, count(cores), is_elastic, is_apart)
