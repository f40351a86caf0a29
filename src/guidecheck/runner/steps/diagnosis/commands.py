"""Explains why a command failed, where what it printed leaves no doubt."""

import re

from guidecheck.cluster.modules import ask_catalogue
from guidecheck.plan.infer.stand_ins import is_stand_in
from guidecheck.regex import lazy_regex
from guidecheck.results.diagnosis.explanation import Explanation, Group
from guidecheck.runner.failure import FailedCommand
from guidecheck.runner.module_advice import package_of
from guidecheck.runner.steps.context import PageContext
from guidecheck.runner.steps.diagnosis import paths
from guidecheck.runner.steps.diagnosis.clues import Clues
from guidecheck.shell import quote
from guidecheck.syntax.modules import is_literal, module_calls

_MOVES = lazy_regex(r"(?<![\w-])(?:cd|pushd|popd|chdir)\b")
_REMOVES = lazy_regex(r"(?<![\w-])(?:rm|rmdir|mv)\s")
_NODES_OWN = lazy_regex(r"/(?:tmp|var|run|dev|local\w*|nvme\w*|scratch)/|/.*\d{5}")
_MOST_TRIED = 4
#: Programs whose modules usually have another name.
_PACKAGES = {
    r"mpi(?:cc|cxx|c\+\+|f90|f77|fort|run|exec)": r"\w*mpi(?:ch)?",
    r"nvcc": r"cuda",
    r"gmx.*": r"gromacs",
    r"lmp.*": r"lammps",
    r"g\+\+|gfortran": r"gcc",
    r"conda|mamba": r"(?:ana|mini)(?:conda|forge)\d?",
    r"pip3?": r"python",
    r"Rscript": r"r",
}


def explain(failed: FailedCommand, page: PageContext) -> Explanation | None:
    """Return the cause of a command's failure, and its cure, or None if that is not certain."""
    clues, session = Clues(failed), page.session
    folder = None if _MOVES.search(_without_last_move(failed)) else failed.folder
    if (name := clues.missing_program).startswith("-"):
        cure = "If it goes with the line before, end that with a backslash, and nothing after it."
        return Explanation(f"The option `{name}` is typed as a command.", cure)
    if name and (variable := clues.variable_before(name)):
        cure = f"If `{variable}` should name the program, set it first. Otherwise load what provides `{name}`."
        return Explanation(f"`{name}` is taken for the program, and is not found.", cure)
    if name:
        return _in_folder(name, folder, page) or no_program(name, page, is_in_job=bool(failed.script))
    if found := clues.missing_in_script:
        return no_program(found[1], page, found[0], bool(failed.script))
    if found := clues.missing_library:
        cause = f"`{found[0]}` needs the library `{found[1]}`, which is not found."
        return Explanation(cause, "Load the modules that it was built with, or build it again.")
    if name := clues.unset_variable:
        return Explanation(f"The variable `{name}` is not set.", f"Set it first, or write `${{{name}:-}}`.")
    if name := clues.missing_r_package:
        cure = "Load a module that has it, or install it with `install.packages`."
        return Explanation(f"R has no package `{name}`.", cure, groups=[Group(f"R has no package {name}")])
    if error := clues.exception:
        return _of_python(error)
    if bad := clues.bad_path:
        if name := clues.empty_variable_in(bad.path):
            cause = f"The variable `{name}` is empty, so the path is just `{bad.path}`."
            return Explanation(cause, "Set it first, or load what sets it.", groups=[Group(f"${name} is empty")])
        if bad.is_denied:
            return paths.denied(bad.path, folder, session, bad.was_run)
        # The login node cannot tell what a container or a compute node had, nor what a job has removed since.
        is_elsewhere = (failed.script or session.shell.depth) and _NODES_OWN.match(bad.path)
        if session.shell.in_container or is_elsewhere or _REMOVES.search(failed.script):
            return None if bad.was_run else paths.not_found(bad.path)
        return None if bad.was_run and folder is None else paths.missing(bad.path, folder, session)
    return None


def _without_last_move(failed: FailedCommand) -> str:
    """Return the code that may have changed folder, without a failed `cd` that stands alone, and so has not."""
    is_move = re.fullmatch(r"cd [^;&|]*", failed.text)
    return failed.context.replace(failed.text, "", 1) if is_move else failed.context


def _of_python(error: str) -> Explanation | None:
    if found := re.match(r"ModuleNotFoundError: No module named '([\w.]+)'", error):
        cure = "Load the module or activate the environment that has it, or install its package, first."
        group = Group(f"Python cannot import {found[1]}")
        return Explanation(f"Python has no module named `{found[1]}`.", cure, groups=[group])
    if found := re.fullmatch(r"FileNotFoundError: \[Errno 2\] [^:]+: '([^']+)'", error):
        return Explanation(f"The program did not find `{found[1]}`.", "Create or copy it first, or correct the path.")
    if re.match(r"[\w.]+: (?:CUDA|HIP) out of memory", error):
        return Explanation("The GPU ran out of memory.", "Use a smaller batch or model, or a GPU with more memory.")
    if re.match(r"(?:[\w.]+\._Array)?MemoryError\b", error):
        return Explanation("The program ran out of memory.", "Run it in a job that asks for more memory.")
    return None


def _in_folder(name: str, folder: str | None, page: PageContext) -> Explanation | None:
    test = f"( cd {quote(folder or '')} && [[ -f {quote(name)} && -x {quote(name)} ]] )"
    if folder is None or page.session.connection.run(test, patient=False).status:
        return None
    return Explanation(f"The command `{name}` is not found.", f"It is in the current folder, so write `./{name}`.")


def no_program(name: str, page: PageContext, caller: str = "", is_in_job: bool = False) -> Explanation:
    """Return the explanation of a program that is not in PATH. `caller` is the script that wanted it, if any."""
    aside = f", which `{caller}` calls," if caller else ""
    cause, group = f"The command `{name}`{aside} is not found.", f"the command {name} is not found"
    if module := _provider(name, page):
        cure = f"Run `module load {module}` first{' in the job script' * is_in_job}."
        return Explanation(cause, cure, groups=[Group(group, f"load {module}")])
    return Explanation(cause, "Check its spelling, and load or install what provides it first.", groups=[Group(group)])


def _provider(program: str, page: PageContext) -> str:
    """Return a module that was seen to bring the program when it is loaded, or "". Only the likeliest are tried."""
    if not page.session.shell.is_open or page.session.shell.in_python:
        return ""
    wanted = next((package for name, package in _PACKAGES.items() if re.fullmatch(name, program)), None)
    stem = re.escape(re.sub(r"(?<=[a-z])[\d.]*(?:[_.-].*)?$", "", program.lower()))
    pattern = re.compile(rf"(?i)(?:.*/)?(?:{wanted or stem}|{re.escape(program)})\d?")
    catalogue = ask_catalogue(page.session.capture)
    packages = {package_of(name) for name in catalogue.modules}
    on_page = [name for block in page.plan.blocks for call in module_calls(block.text) for name in call.loads]
    named = [name for name in on_page if is_literal(name) and not is_stand_in(name) and catalogue.named(name)]
    alike = sorted(filter(pattern.fullmatch, packages), key=lambda name: (len(name), name))
    # Of a package, the page's own version comes first.
    likely = [name for name in named if pattern.fullmatch(package_of(name))]
    finds = f"type -t {quote(program)} >/dev/null"
    for module in list(dict.fromkeys([*likely, *alike, *named]))[:_MOST_TRIED]:
        if not page.session.capture(f"! {finds} && {{ module load {quote(module)} >/dev/null 2>&1; {finds}; }}").status:
            return module
    return ""
