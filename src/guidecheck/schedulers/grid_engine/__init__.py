"""Describes Grid Engine, in all the lines that descend from Sun's."""

from functools import partial

from guidecheck.schedulers.grid_engine import options
from guidecheck.schedulers.spec import Dialect, Patterns, Role, SchedulerSpec

_dialect = partial(
    Dialect,
    options=options.QSUB,
    partition="q",
    partition_noun="queue",
    letters={"-P": "account", "-A": "account", "-N": "job-name", "-M": "mail-user", "-q": "partition"},
    forms=options.FORMS,
    resources=options.RESOURCES,
    filled_variables=options.FILLED_VARIABLES,
    size=options.size,
    misspelling=options.misspelling,
)

SPEC = SchedulerSpec(
    name="grid_engine",
    title="Grid Engine",
    backend=f"{__name__}.backend:GridEngine",
    dialects=[
        _dialect(
            "qsub",
            claims=options.is_grid_engine,
            prefix="#$",
            reads_indented=False,
            stops_at_command=False,
            has_tight_comments=True,
            shell_flag="-S",
        ),
        _dialect(
            "qrsh",
            Role.LAUNCH,
            opens_shell=True,
            session_flags=["-pty"],
            terminal_options=["pty"],
            pipe_flags=["-pty", "n"],
        ),
        _dialect("qlogin", Role.ALLOCATE),
    ],
    commands={
        Role.CANCEL: ["qdel"],
        Role.ALTER: ["qalter", "qhold", "qrls", "qmod", "qresub"],
        Role.QUEUE: ["qstat"],
        Role.REPORT: ["qhost", "qquota"],
        Role.JOB_REPORT: ["qacct"],
        Role.ADMIN: ["qconf", "qrsub", "qrdel"],
        Role.SCREEN: ["qsh", "qmon"],
    },
    # No other qstat has the option -explain. The first two tests spare other sites the question.
    detection="{ [[ ${SGE_ROOT-} ]] || type -P qconf >/dev/null; } && [[ $(command qstat -help 2>&1) == *-explain* ]]",
    job_changers=["qalter", "qhold", "qrls", "qmod", "qresub", "qrsub", "qrdel", "qsh"],
    patterns=Patterns(
        receipt="Your job(?:-array)?",
        progress=r"(?:waiting for interactive job to be scheduled|Your interactive job \S+ has been successfully"
        r"|Establishing \S+ session to host)",
        no_answer="failed receiving gdi request",
        certain_refusal=r"unknown queue|requested (?:parallel environment|project) \S+ does not exist"
        r'|unknown resource "|is not an? \w+ value|Unable to read script file|Unknown option|objectname|object name',
        already_ended=r'denied: job "\d+" does not exist|invalid queue or job "\d|is already in deletion',
        job_changed=r"has (?:deleted|registered)|^modified |^Pushed |\bsuspended job|cleared error state",
        before_id=r"qacct -j",
        log_directive=r"#\$[^#]*?\s-[oe]\s+",
        job_variable="SGE",
        sizeless_variable="SGE_(?:O_|TASK_ID)",
    ),
    variables=options.VARIABLES,
    variable_meanings=options.VARIABLE_MEANINGS,
    labels=["sge"],
    suffixes=["sge"],
    cues=["grid engine"],
    submit_flags={"account": "-P", "partition": "-q", "reservation": "-ar"},
    unprobed={
        "account": "A P",
        "example": "M a ar dl hold_jid hold_jid_ad",
        "file": "@ b C clear e i jsv o S verify w wd",
        "session": "display inherit",
    },
    variable_prefixes=["SGE_"],
    config_prefixes=["SGE_ROOT", "SGE_CELL"],
    cluster_variables=["SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT"],
    # start.sh sets this. JOB_ID is the same for all of an array's tasks, and pages use that name for their own ends.
    id_variables=["GUIDECHECK_SGE_TASK"],
    list_nodes="qconf -sel",
    # The first host is the script's own, where the job may have no slot left for a task.
    on_each_node="""local host task tasks=()
for host in $(awk '!seen[$1]++ && NR > 1 {print $1}' "$PE_HOSTFILE"); do
  qrsh -inherit -nostdin -V "$host" "$@" & tasks+=($!)
done
"$@"
for task in "${tasks[@]}"; do wait "$task"; done""",
)
