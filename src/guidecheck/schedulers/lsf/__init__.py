"""Describes LSF. It has no back end: its job scripts are recognised, and its jobs are never submitted."""

from guidecheck.schedulers.spec import Dialect, Role, SchedulerSpec

SPEC = SchedulerSpec(
    name="lsf",
    title="LSF",
    dialects=[Dialect("bsub", prefix="#BSUB", session_flags=("-I", "-Ip", "-Is", "-IS", "-ISp", "-ISs"))],
    commands={Role.LAUNCH: ["lsrun", "lsgrun"], Role.CANCEL: ["bkill"]},
)
