"""What an editor says of each key."""

from guidecheck.runner.actions import basic, jobs, partition
from guidecheck.runner.actions.resources import RESOURCES, Resource
from guidecheck.sites import checks, rehearsal, site

_WORDS: dict[type, dict[str, str]] = {
    site.Site: {
        "title": "The site's name in reports.",
        "connect": "ssh://[user@]host[:port], local:// or rehearsal.",
        "hosts": "The names under which pages mention this site.",
        "scheduler": "Detected when left out.",
        "workspace": "Where pages run. Compute nodes must see it. Default: ~/guidecheck.",
        "isolate": "Other folders that pages write in. Each page gets a fresh one below them.",
        "setup": "Commands that run first in every shell.",
        "run": "Pages followed in full: globs below the docs folder. !glob leaves out.",
        "probe": "Pages only probed: globs, as for `run`.",
        "languages": 'More fence labels that mean shell. "" is no label.',
        "tabs": "Of a set of tabs, the one whose blocks are steps. Default: the first.",
        "vars": "Variables for templates.",
        "secrets": "The names of those vars whose values are masked in records and reports.",
        "replace": "Literal text on a page, and what runs in its place.",
        "submit": "What is forced on every job.",
        "limits": "How much a run may ask of the site.",
        "lint": "What `guidecheck lint --site` should know of this site.",
        "rehearsal": "The stand-in cluster for `connect: rehearsal`.",
    },
    site.Lint: {
        "options": "Scheduler options that are this site's own, such as --uenv.",
        "off": "Rules to switch off.",
    },
    site.Submit: {
        "account": "The account that every job is charged to.",
        "partition": "The partition that every job goes to.",
        "qos": "Every job's quality of service.",
        "reservation": "The reservation that every job runs in.",
        "args": "More options for every submission.",
    },
    site.Limits: {
        "jobs": "Jobs at once, across workers. Default: 4.",
        "nodes": "A request for more nodes is only dry-run. Default: 2.",
        "gpus": "A request for more GPUs is only dry-run. Default: 4.",
        "array": "A larger job array is only dry-run. Default: 8.",
        "walltime": "The cap on a job's time limit, with its unit. Default: 15m.",
        "queue_wait": "How long a job may wait in the queue. Default: 2h.",
        "poll": "The longest gap between scheduler queries. Default: 60s.",
        "step": "How long a step or task may take. Default: 10m.",
        "keep": "How many failed workspaces stay for inspection. Default: 3.",
    },
    rehearsal.Scheduler: {"partitions": "Partitions by name. Default: one, called batch."},
    rehearsal.Rehearsal: {
        "clusters": "Further clusters by name, which a module can select.",
        "module_system": "Default: lmod.",
        "modules": "Modules by name, such as python/3.11.10.",
        "default_modules": "Modules that are loaded at login, in order.",
        "folders": "Folders that exist, such as /scratch/$USER.",
        "pip": "What pip does differently here.",
        "conda": "Whether there is an installer of conda, /rehearsal/Miniconda3.sh.",
        "compute_internet": "Whether jobs can download. Default: true.",
        "replace": "As the site's `replace`, on a rehearsal only.",
        "accounting": "Whether sacct works.",
        "slurm": "More settings for slurm.conf.",
    },
    rehearsal.Partition: {
        "nodes": "How many nodes. Default: 1.",
        "cpus": "CPUs in each node. Default: 64.",
        "memory": "Memory in each node. Default: 256G.",
        "gpus": "GPUs in each node, by type, such as {a100: 4}. They can be requested, and compute nothing.",
        "max_time": "The time limit, such as 12h. Default: unlimited.",
        "state": "Default: up.",
        "default": "Whether jobs that name no partition go here.",
    },
    rehearsal.Module: {
        "python": "Whether it brings a Python.",
        "packages": "Python packages that it brings.",
        "cluster": "The one of `clusters` that it selects.",
        "env": "Variables that it sets.",
        "paths": "Folders that it adds to variables such as PATH.",
        "requires": "The chain of modules that makes it visible, or a list of such chains.",
        "loads": "Modules that it loads.",
        "family": "Only one module of a family is loaded at a time.",
    },
    rehearsal.Pip: {"constraints": "Versions that pip is held to, such as torch==2.13.0."},
    checks.Play: {
        "name": "What these tasks are about.",
        "sites": "The sites that they are for. Default: every site.",
        "vars": "Defaults for variables. A site's own win over them.",
        "tags": "pytest markers for every task.",
        "tasks": "Each has one action, and any keywords.",
    },
    checks.Keywords: {
        "name": "A sentence that should be true. It names the pytest item.",
        "vars": "Variables for this task.",
        "when": "Expressions. Unless all hold, the task is unchecked.",
        "loop": "A list, or a template that gives one. The task runs for each `item`.",
        "register": "The variable that keeps the result.",
        "failed_when": "Expressions. The task fails if all hold, and passes otherwise.",
        "until": "Expressions. The task is tried again until all hold.",
        "retries": "How many more tries. Default: 3 with `until`, else 0.",
        "delay": "The pause between tries. Default: 5s.",
        "ignore_errors": "Report a failure as known.",
        "tags": "pytest markers, for -m.",
        "environment": "Variables for the task's shell.",
        "timeout": "How long it may take, such as 90s. Default: the site's limits.step.",
        "metric": "A figure to keep in history: NAME=REGEX, or keys.",
    },
    checks.Figure: {
        "name": "The figure's name.",
        "regex": "Finds it in the output, with one (group). The last match counts.",
        "value": "An expression that gives it.",
        "reference": "What it should be, within `tolerance`.",
        "tolerance": "A number, or a share such as 10%.",
        "min": "The least that passes.",
        "max": "The most that passes.",
    },
    basic.Shell: {"cmd": "The command."},
    basic.Module: {"load": "A module, or a list in order.", "then": "A command that must then work."},
    basic.Assert: {"that": "Expressions that must all hold.", "fail_msg": "What to say if one does not."},
    partition.PartitionCheck: {
        "name": "The partition's name.",
        "state": "The state that it must be in.",
        "min_nodes": "How many nodes must be up, at least.",
        "max_time": "The time limit that it must have, such as 12h.",
        "gres": "What some node must offer, such as gpu:a100:4.",
    },
    jobs.Submitted: {
        "partition": "Where it runs.",
        "gpus": "GPUs on each node: a number, or all.",
        "time": "The job's time limit, such as 5m. A bare number is minutes.",
        "args": "More options for the submission.",
        "nodes": "A number, or each for a verdict on every node of the partition.",
    },
    jobs.JobCheck: {"script": "The job's commands."},
    jobs.Torch: {"setup": "Commands that make PyTorch available in the job.", "device": "Default: cuda."},
}


def description(model: type, key: str) -> str:
    if issubclass(model, Resource):
        if key == RESOURCES[model.resource][0]:
            return f"The {model.resource} to look at."
        return "A pattern that it must hold." if key == "contains" else f"The value that testinfra's {key} must have."
    return next((_WORDS[each][key] for each in model.__mro__ if key in _WORDS.get(each, {})), "")
