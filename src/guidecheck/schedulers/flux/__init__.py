"""Describes Flux. It has no back end: its job scripts are recognised, and its jobs are never submitted."""

from guidecheck.schedulers.spec import Dialect, Role, SchedulerSpec

SPEC = SchedulerSpec(
    name="flux",
    title="Flux",
    dialects=[Dialect("flux batch", prefix="#flux:")],
    commands={
        # Older versions have `flux mini run` and the like.
        Role.LAUNCH: ["flux run", "flux submit", "flux bulksubmit", "flux job submit", "flux mini"],
        Role.SESSION: ["flux alloc"],
        Role.CANCEL: [
            "flux cancel",
            "flux pkill",
            *(f"flux job {end}" for end in ("cancel", "cancelall", "kill", "killall")),
        ],
    },
)
