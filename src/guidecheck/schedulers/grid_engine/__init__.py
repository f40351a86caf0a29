"""Describes Grid Engine. It has no back end: its requests are linted, and its jobs are never submitted."""

from guidecheck.schedulers.grid_engine import options
from guidecheck.schedulers.pbs.options import FILLED_VARIABLES, RESOURCES
from guidecheck.schedulers.spec import Dialect, Patterns, Role, SchedulerSpec

SPEC = SchedulerSpec(
    name="grid_engine",
    title="Grid Engine",
    dialects=[
        Dialect(
            "qsub",
            options=options.QSUB,
            claims=options.is_grid_engine,
            prefix="#$",
            stops_at_command=False,
            shell_flag="-S",
            forms=options.FORMS,
            # A qsub line does not say whose it is, so the two share these.
            resources=RESOURCES,
            filled_variables=FILLED_VARIABLES,
            size=options.size,
        )
    ],
    commands={Role.SESSION: ["qrsh", "qlogin", "qsh"], Role.CANCEL: ["qdel"], Role.REPORT: ["qhost"]},
    patterns=Patterns(job_variable="SGE"),
    variables=options.VARIABLES,
    variable_meanings=options.VARIABLE_MEANINGS,
    labels=["sge"],
    suffixes=["sge"],
)
