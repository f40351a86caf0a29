from guidecheck.schedulers.toy import SPEC

from guidecheck.schedulers.base import Answer, Cancellation, DryRun, Phase, Request, Scheduler, Submitted, Task
from guidecheck.schedulers.headers import directives
from guidecheck.schedulers.inventory import Node, Partition
from guidecheck.syntax.options import last_values


class Toy(Scheduler):
    spec = SPEC
    name_of_stdin = "stdin"
    one_minute = ()

    def script_of(self, command, arguments):
        return arguments[0]

    def request(self, command, arguments, script, environment):
        values = last_values(option for each in directives(script, SPEC.dialects[0]) for option in each.options)
        return Request(command, (), tuple(arguments), values, nodes=int(values.get("nodes", 1)))

    def dry_run(self, ask, request, script_path):
        return DryRun(Answer.ACCEPTED)

    def is_unavailable(self, message):
        return False

    def default_walltime(self, ask, request, forced):
        return 60

    def command(self, request, terms, operands):
        return ["toysub", *operands, terms.tag]

    def submitted(self, output):
        return Submitted(output.strip())

    def tasks(self, ask, user, jobs):
        return [
            Task(job, Phase.FAILED if int(code) else Phase.COMPLETED, "over", own_id=job, tag=tag, exit_code=int(code))
            for job, code, tag in map(str.split, ask(["toystat"]).stdout.splitlines())
        ]

    def recall(self, ask, job):
        return []

    def exit_code(self, ask, task):
        return task.exit_code

    def logs(self, ask, request, task, folder, user):
        return [f"{folder}/toy.{task.job}"]

    def cancel(self, ask, jobs):
        return ask(["toydel", *jobs])

    def confine(self, arguments, own, still_open):
        kept = [job for job in arguments if job in own]
        return Cancellation(kept or None, kept, [job for job in arguments if job not in own])

    def destinations(self, request, user):
        return "", []

    def partitions(self, ask):
        return [Partition("all", "up", 60, (Node("here", "idle", is_up=True),))]

    def submission(self, ask, job):
        return ["toysub", job.script]
