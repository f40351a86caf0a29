"""Describes PBS: Torque, OpenPBS, and the qsub commands that hand their jobs to Slurm."""

from guidecheck.schedulers.pbs import options, syntax
from guidecheck.schedulers.spec import Dialect, Patterns, Role, SchedulerSpec

_CHANGERS = ["qalter", "qhold", "qrls", "qsig", "qrerun", "qmove", "qorder", "qmsg"]

SPEC = SchedulerSpec(
    name="pbs",
    title="PBS",
    backend=f"{__name__}.backend:Pbs",
    dialects=[
        Dialect(
            "qsub",
            options=options.QSUB,
            prefix="#PBS",
            reads_indented=True,
            is_continued=True,
            may_refuse_comments=True,
            partition="q",
            partition_noun="queue",
            letters={"-A": "account", "-N": "job-name", "-M": "mail-user", "-q": "partition"},
            session_flags=["-I"],
            shell_flag="-S",
            forms=options.FORMS,
            resources=options.RESOURCES,
            faults=syntax.faults,
            adding_up=["l", "W"],
            exclusive=[("-l select", "-l nodes"), ("-l select", "-l ncpus")],
            filled_variables=options.FILLED_VARIABLES,
            size=options.size,
        )
    ],
    commands={
        Role.CANCEL: ["qdel"],
        Role.ALTER: _CHANGERS,
        Role.QUEUE: ["qstat"],
        Role.REPORT: ["pbsnodes"],
    },
    patterns=Patterns(
        grant="qsub: waiting for job",
        already_ended="Job has finished|invalid state for job - COMPLETE",
        forgotten="Unknown Job Id",
        certain_refusal=r"Unknown queue|Unknown resource|illegal -\w value|Illegal attribute|directive error",
        before_id=r"qdel|qstat(?: -\w+)*",
        takes_full_id="q(?:stat|del|hold|rls|alter|sig|peek)|tracejob",
        job_variable="PBS",
        sizeless_variable="PBS_(?:O_|JOB|ARRAY_?I)",
    ),
    variables=options.VARIABLES,
    variable_meanings=options.VARIABLE_MEANINGS,
    labels=["pbs"],
    suffixes=["pbs", "qsub"],
    cues=["#pbs"],
    submit_flags={"account": "-A", "partition": "-q"},
    unprobed={"account": "A P", "example": "W M u", "file": "b C d D e o S w wd", "session": "I X x"},
    variable_prefixes=["PBS_"],
    config_prefixes=["PBS_CONF"],
    cluster_variables=["PBS_DEFAULT", "PBS_SERVER", "PBS_CONF_FILE"],
    id_variables=["PBS_JOBID"],
    temporary_variables=["PBS_JOBFS"],
    setuid_clients=[
        *("qsub", "qdel", "qstat", "qselect", "qalter", "qhold", "qrls", "qsig", "qmove", "qrerun", "qorder", "qmsg"),
        *("qmgr", "pbsnodes", "pbs_rstat"),
    ],
    task_starters=["pbsdsh"],
    job_changers=_CHANGERS,
    shimmed_in_jobs=["pbsdsh"],
    may_wrap=["slurm"],
    has_routing_queues=True,
)
