"""A scheduler for test_registry.py. Its commands are shell scripts that run a job at once."""

from guidecheck.schedulers.forms import COUNT
from guidecheck.schedulers.spec import Dialect, Role, SchedulerSpec
from guidecheck.syntax.options import Options

SPEC = SchedulerSpec(
    name="toy",
    title="Toy",
    backend=f"{__name__}.backend:Toy",
    dialects=[
        Dialect("toysub", options=Options("nodes="), has_long_options=True, prefix="#TOY", forms={"nodes": COUNT})
    ],
    commands={Role.CANCEL: ["toydel"], Role.QUEUE: ["toystat"]},
    id_variables=["TOY_JOB"],
)
