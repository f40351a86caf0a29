"""The options of Slurm's commands, and the forms of their values."""

import re

from guidecheck.syntax.options import Options

_ALLOCATION = """
A:account= acctg-freq= bb= bbf= b:begin= D:chdir= cluster= cluster-constraint= M:clusters= comment=
consolidate-segments C:constraint= container= container-id= contiguous S:core-spec= cores-per-socket= cpu-freq=
cpus-per-gpu= c:cpus-per-task= deadline= delay-boot= d:dependency= m:distribution= x:exclude= exclusive? extra=
B:extra-node-info= gid= gpu-bind= gpu-freq= G:gpus= gpus-per-node= gpus-per-socket= gpus-per-task= gres= gres-flags=
h:help hint= H:hold J:job-name= L:licenses= mail-type= mail-user= mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu=
mincpus= network= nice? k:no-kill? F:nodefile= w:nodelist= N:nodes= n:ntasks= ntasks-per-core= ntasks-per-gpu=
ntasks-per-node= ntasks-per-socket= ntasks-per-tres= oom-kill-step? O:overcommit s:oversubscribe p:partition= power=
prefer= priority= profile= q:qos= Q:quiet reboot reservation= resv-ports? segment= signal= sockets-per-node= spread-job
spread-segments stepmgr switches= tasks-per-node= thread-spec= threads-per-core= t:time= time-min= tmp= tres-bind=
tres-per-task= uid= usage use-min-nodes v:verbose V:version wckey=
"""
_STREAMS = " e:error= export= i:input= open-mode= o:output= propagate? test-only "

SBATCH = Options(
    _ALLOCATION
    + _STREAMS
    + """a:array= batch= export-file= get-user-env? ignore-pbs kill-on-invalid-dep= no-requeue parsable requeue? W:wait
    wait-all-nodes= wrap="""
)
SRUN = Options(
    _ALLOCATION
    + _STREAMS
    + """accel-bind= bcast? bcast-exclude= compress? cpu-bind= cpu_bind= X:disable-status epilog= exact
    external-launcher het-group= I:immediate? interactive jobid= K:kill-on-bad-exit? l:label mpi= msg-timeout=
    multi-prog Z:no-allocate overlap E:preserve-env prolog= pty? quit-on-interrupt r:relative= send-libs?
    slurmd-debug= task-epilog= task-prolog= T:threads= u:unbuffered W:wait= wait-for-children x11?"""
)
SALLOC = Options(_ALLOCATION + " bell get-user-env? I:immediate? K:kill-command? no-bell no-shell wait-all-nodes= x11?")
SCANCEL = Options(
    """A:account= b:batch M:clusters= c:cron ctld f:full help H:hurry i:interactive jobname= me n:name= w:nodelist=
    p:partition= q:qos= Q:quiet R:reservation= sibling= s:signal= t:state= usage u:user= v:verbose V:version wckey="""
)
OPTIONS = {"sbatch": SBATCH, "srun": SRUN, "salloc": SALLOC}


def parse_time(text: str) -> float | None:
    """Seconds, from M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. None if it is none of these."""
    if text.upper() in ("UNLIMITED", "INFINITE", "-1"):
        return float("inf")
    if not (found := re.fullmatch(r"(?:(\d{1,30})-)?(\d{1,30}(?::\d{1,30}){0,2})", text, re.ASCII)):
        return None
    parts = [int(part) for part in found[2].split(":")]
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    return float(int(found[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False)))


def count_range(text: str) -> int:
    """How many numbers `1-9:2,20%4` names."""
    spans = re.findall(r"(\d{1,30})(?:-(\d{1,30}))?(?::(\d{1,30}))?", text.partition("%")[0])
    return sum(max((int(last or first) - int(first)) // max(int(step or 1), 1) + 1, 0) for first, last, step in spans)


def count_hosts(text: str) -> int:
    """How many hosts `n[1-3,7],gpu1` names."""
    total = 0
    for host in re.findall(r"(?:[^,\[\s]|\[[^\]]*\])+", text):
        count = 1
        for span in re.findall(r"\[([^\]]*)\]", host):
            count *= count_range(span)
        total += count
    return total


def count_gpus(text: str) -> int:
    """How many `2`, `a100:2` or `a100,v100:2` asks for."""
    counts = (entry.rpartition(":")[2] for entry in text.split(",") if entry)
    return sum(int(count[:30]) if count.isdecimal() else 1 for count in counts)
