"""Describes IBM Spectrum LSF. All of this folder is written from IBM's manuals, and has never met a real LSF."""

from guidecheck.schedulers.lsf import options
from guidecheck.schedulers.spec import Dialect, Patterns, Role, SchedulerSpec

# btop is left out, since that is also the name of a process viewer.
_CHANGERS = ["bstop", "bresume", "bmod", "brequeue", "bswitch", "bbot"]
#: These start or move work in ways that cannot be followed, so their shims refuse them.
UNFOLLOWED = ["lsrun", "lsgrun", "brestart", "bmig", "bchkpnt", "bresize", "bgdel"]
_REPORTS = ["bhist", "bacct", "busers", "bparams", "blimits", "lshosts", "lsid"]
_LISTS = ["bjobs", "bqueues", "bhosts"]

SPEC = SchedulerSpec(
    name="lsf",
    title="LSF",
    backend=f"{__name__}.backend:Lsf",
    caveat="LSF is untried: its support is written from IBM's manuals. What guidecheck does not recognise is an error.",
    dialects=[
        Dialect(
            "bsub",
            options=options.BSUB,
            prefix="#BSUB",
            stops_at_command=False,
            partition="q",
            partition_noun="queue",
            letters={"-P": "account", "-J": "job-name", "-u": "mail-user", "-q": "partition"},
            session_flags=[f"-{name}" for name in options.INTERACTIVE],
            reads_script_from_input=True,
            forms=options.FORMS,
            faults=options.faults,
            adding_up=["R", "f"],
            size=options.size,
        )
    ],
    commands={
        Role.CANCEL: ["bkill"],
        Role.ALTER: _CHANGERS,
        Role.QUEUE: _LISTS,
        Role.REPORT: _REPORTS,
        Role.JOB_REPORT: ["bpeek"],
        Role.ATTACH: ["battach"],
    },
    job_changers=[*_CHANGERS, *UNFOLLOWED],
    patterns=Patterns(
        receipt=r"Job(?= <\d+> is submitted)",
        progress=r"<<(?:Waiting for dispatch|Starting on|Job is finished).*",
        no_answer="Timeout on (?:connect|read)|Failed in an LSF library call|daemon not responding",
        certain_refusal=r"No such queue|llegal option|Bad (?:\w+ specification|job name|argument)",
        already_ended="Job has already finished",
        job_changed=r"^Job <[^>]+> (?:is being|is switched|has been moved)|^Parameters of job",
        forgotten=r"Job <[^>]+> is not found|No matching job found",
        before_id=r"b(?:kill|stop|resume|peek|jobs|hist)(?: -[lpadw]+)*",
        log_directive=r"#BSUB\s+-[oe]o?\s+",
        job_variable="LSB",
        sizeless_variable="LSB_(?:JOB|QUEUE|BATCH_JID)",
    ),
    variable_meanings=options.VARIABLE_MEANINGS,
    labels=["lsf", "bsub"],
    suffixes=["lsf", "bsub"],
    cues=["#bsub"],
    submit_flags={"account": "-P", "partition": "-q", "qos": "-sla", "reservation": "-U"},
    unprobed={
        "account": "P G",
        "example": "u w g U b t",
        "file": f"o oo e eo i is cwd outdir f k E Ep L hostfile data stage Zs {' '.join(options.FROM_FILE)}",
        "session": f"K XF tty {' '.join(options.INTERACTIVE)}",
    },
    variable_prefixes=["LSB_", "LSF_"],
    config_prefixes=["LSF_"],
    cluster_variables=["LSF_ENVDIR", "LSF_SERVERDIR", "LSF_LIBDIR", "LSF_BINDIR"],
    # An array's tasks share one id, so launch.sh gives each a name of its own.
    id_variables=["LSB_JOBID", "GUIDECHECK_LSF_TASK"],
    temporary_variables=["__LSF_JOB_TMPDIR__"],
    # Each proves who calls it through eauth, which is setuid.
    setuid_clients=["bsub", "bkill", "bpeek", "bwait", *_CHANGERS, *_LISTS],
    task_starters=["blaunch", "jsrun"],
    list_nodes="bhosts -w | awk 'NR > 1 {print $1}'",
)
