"""Joins our shell files with what the registry of schedulers has to add to them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from shlex import quote

from guidecheck.files import script
from guidecheck.schedulers import SHIMMED, SPECS, SUPPORTED, VARIABLE_PREFIXES, Role, commands_for
from guidecheck.syntax import containers, remote

_CONTAINERS = "runner.workspace.containers"


def for_login(more: Iterable[str] = ()) -> str:
    """Return the code that puts the shims in place in a page's shell. `more` are further commands that get one."""
    shimmed = " ".join(dict.fromkeys([*SHIMMED, *remote.OPTIONS, *containers.PROGRAMS, *more]))
    cancellers = " ".join(commands_for(Role.CANCEL, supported=True))
    settings = f"__gc_shimmed={quote(shimmed)} __gc_cancellers={quote(cancellers)}\n"
    settings += f"__gc_wrapped={quote(' '.join(containers.PROGRAMS))}\n"
    return settings + script("runner.shims", "shims.sh") + script(_CONTAINERS, "defaults.sh") + "__gc_refresh\n"


@cache
def for_workspace() -> dict[str, str]:
    """Return the files of a workspace's `state` folder, by name."""
    ids = [spec.id_variables for spec in SUPPORTED.values() if spec.id_variables]
    task, job = _first_set(each[-1] for each in ids), job_id()
    intercepted = [*(name for spec in SPECS.values() for name in spec.intercepted), *remote.OPTIONS]
    variables = " ".join(f'"${{!{start}@}}"' for start in VARIABLE_PREFIXES)
    settings = (
        f"own_job={job} own_task={task} __gc_schedulers=({' '.join(SUPPORTED)})\n"
        f"intercepted={quote('|'.join(intercepted))} __gc_variables=({variables})\n"
    )
    to_wrapper = f'case $1 in {"|".join(containers.PROGRAMS)}) exec "$BASH" -p "${{0%/*}}/wrapper.sh" "$@" ;; esac\n'
    find_trace = f"__gc_job={task}\n" + script("runner.jobs", "find_trace.sh")
    defaults = script(_CONTAINERS, "defaults.sh")
    return {
        **_container_files(find_trace),
        "shim.sh": to_wrapper
        + settings
        + _owner_finder()
        + of_schedulers("shim.sh")
        + script("runner.shims", "shim.sh"),
        "nest.sh": of_schedulers("nest.sh") + script("runner.shims", "nest.sh"),
        "job.sh": f"__gc_job={task}\n" + script("runner.jobs", "job.sh") + defaults + '. "$__gc_state/script.sh"\n',
        "script.sh": script("shell", "checks.sh") + find_trace + script("runner.jobs", "script.sh"),
        "run_copy.sh": script("runner.jobs", "run_copy.sh"),
        "watch.sh": script("shell", "modules.sh") + script("shell", "watch.sh"),
        "prompt.py": script("runner.steps", "prompt.py"),
    }


def _container_files(find_trace: str) -> dict[str, str]:
    """Return Apptainer's wrapper. shims.sh makes the programs that run it."""
    options = containers.OPTIONS
    valued = [name for name, value in options.values.items() if value]
    valued += [letter for letter, name in options.letters.items() if name in valued]
    settings = f"valued=' {' '.join(valued)} ' __gc_state=${{0%/*}}\n"
    return {
        "wrapper.sh": settings + find_trace + script(_CONTAINERS, "wrapper.sh"),
        "enter.sh": script(_CONTAINERS, "enter.sh"),
    }


def _owner_finder() -> str:
    """Return the function that sets `owner` for a name that schedulers share, and fails if that one wants no shim."""
    cases = ""
    for program, specs in SHIMMED.items():
        if len(specs) > 1:
            tests = "".join(f"{{ {each.detection}; }} && owner={each.name}; " for each in specs[1:] if each.detection)
            shimming = " ".join(each.name for each in specs if program in each.intercepted)
            cases += f"{program}) owner={specs[0].name}; {tests}[[ ' {shimming} ' == *\" $owner \"* ]] ;;\n"
    return f'find_owner() {{\nlocal PATH=${{PATH//"$state/bin":/}}\ncase $name in\n{cases}esac\n}}\n'


def job_id() -> str:
    """Return the shell's word for the id of the job that it runs in, or of that job's array."""
    return _first_set(name for spec in SUPPORTED.values() for name in spec.id_variables)


def _first_set(variables: Iterable[str]) -> str:
    """Return the shell's word for the value of the first of these variables that has one."""
    names = list(variables)
    return "".join(f"${{{name}:-" for name in names) + "}" * len(names)


def of_schedulers(name: str) -> str:
    """Return the files of this name in the supported schedulers' folders, joined."""
    text = ""
    for folder in SUPPORTED:
        with suppress(FileNotFoundError):
            text += script(f"schedulers.{folder}", name)
    return text
