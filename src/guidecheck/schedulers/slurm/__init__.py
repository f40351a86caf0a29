"""Describes Slurm."""

from functools import partial

from guidecheck.schedulers.slurm import fields, options, variables
from guidecheck.schedulers.spec import Dialect, Patterns, Role, SchedulerSpec

_dialect = partial(
    Dialect,
    has_long_options=True,
    version_flag="--version",
    letters={"-A": "account", "-J": "job-name", "-p": "partition", "-q": "qos"},
    forms=options.FORMS,
    exclusive=options.EXCLUSIVE,
    adding_up={"mail-type", "gres", "verbose", "licenses", "export"},
    renamed={
        "workdir": "chdir",
        "share": "oversubscribe",
        "walltime": "time",
        "queue": "partition",
        "memory": "mem",
        "name": "job-name",
    },
    mail_events=options.MAIL_EVENTS,
    size=options.size,
)

SPEC = SchedulerSpec(
    name="slurm",
    title="Slurm",
    needs_partition=True,
    backend=f"{__name__}.backend:Slurm",
    dialects=[
        _dialect(
            "sbatch",
            options=options.SBATCH,
            variable_prefix="SBATCH_",
            prefix="#SBATCH",
            reads_indented=False,
            has_tight_comments=True,
            needs_shebang=True,
            separators=("hetjob", "packjob"),
        ),
        _dialect(
            "srun",
            Role.LAUNCH,
            options=options.SRUN,
            variable_prefix="SLURM_",
            session_flags=["--pty"],
            terminal_options=options.TERMINAL_OPTIONS,
            pipe_flags=options.PIPE_FLAGS,
        ),
        _dialect(
            "salloc",
            Role.ALLOCATE,
            options=options.SALLOC,
            variable_prefix="SALLOC_",
            dry_run_note="salloc has no dry run, so srun is asked in its place",
        ),
    ],
    commands={
        Role.SESSION: ["sinteractive", "srun.x11"],
        Role.CANCEL: ["scancel"],
        Role.MANAGE: ["scontrol"],
        Role.QUEUE: ["squeue", "sinfo"],
        Role.REPORT: ["sacct", "sprio", "sshare"],
        Role.JOB_REPORT: ["seff", "sstat"],
        Role.ATTACH: ["sattach"],
        Role.ADMIN: ["sacctmgr"],
        Role.SCREEN: ["sview"],
        Role.CRON: ["scrontab"],
    },
    patterns=Patterns(
        receipt="Submitted batch job",
        grant="Granted job allocation|srun: job",
        progress=r"(?:srun|salloc): (?:job \S+ (?:queued and waiting|has been allocated)"
        r"|(?:Pending|Granted|Relinquishing) job|Waiting for resource|Nodes \S+ are ready)",
        step_failed="srun: error: .*: ",
        no_answer="Socket timed out|Zero Bytes were transmitted|Unexpected message received",
        already_ended="Kill job error.*(?:Invalid job id specified|already complet)",
        before_id=r"scancel|seff|sstat|scontrol show job|(?:sacct|squeue|sstat)\b.*? (?:-j|--jobs?)[= ]?",
        log_name="slurm-",
        log_directive=r"#SBATCH\b[^#]*?\s(?:-[oe]\s*|--(?:output|error)[=\s]+)",
        never_ends=r"(?:squeue|sinfo) (?:.* )?(?:--iterate\S*|-i ?\d+)",
        job_variable="SLURM",
        sizeless_variable=r"SLURM_(?:SUBMIT_DIR|JOB_?ID|JOB_NAME|ARRAY_(?:JOB|TASK)_ID)\b",
    ),
    labels=["slurm", "sl", "sbatch"],
    suffixes=["slurm", "sbatch", "sl", "slm"],
    cues=["slurm"],
    submit_flags={key: f"--{key}" for key in ("account", "partition", "qos", "reservation")},
    unprobed={
        "account": "account wckey",
        "example": "reservation dependency nodelist exclude deadline mail-user uid gid",
        "file": "wrap chdir input output error prolog epilog task-prolog task-epilog bcast multi-prog nodefile "
        "export-file bbf container get-user-env no-allocate",
    },
    usual_options=options.USUAL,
    listed_fields=fields.LISTED,
    variables=variables.NAMES,
    variable_meanings=variables.MEANINGS,
    variables_set_by=variables.SET_BY,
    variable_prefixes=["SLURM_", "SBATCH_", "SRUN_", "SALLOC_"],
    filter_prefixes=["SQUEUE_", "SCANCEL_", "SINFO_", "SACCT_"],
    config_prefixes=["SLURM_CONF"],
    cluster_variables=["SLURM_CLUSTERS", "SLURM_CONF", "SLURM_CONF_SERVER"],
    id_variables=["SLURM_ARRAY_JOB_ID", "SLURM_JOB_ID"],
    temporary_variables=["SLURM_TMPDIR"],
    list_nodes="sinfo --all --noheader --format=%N",
    on_each_node='srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 '
    '--cpu-bind=none --export=ALL "$@"',
)
