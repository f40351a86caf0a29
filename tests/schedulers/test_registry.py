"""A scheduler is one folder and one line of the registry, and no other package knows its words."""

import ast
import re
import shutil
from pathlib import Path

import pytest

import guidecheck
from guidecheck.schedulers import PREFIXES, SPECS, Role, any_of

from support.harness import Guide, block

SOURCE = Path(guidecheck.__file__).parent
#: The files that may name a scheduler's command, each with the names and the reason.
EXEMPT = {
    # A rehearsal is a real Slurm or Grid Engine. These configure and start it.
    "rehearsal/grid_engine/config.py": {"qconf", "qmod"},
    "rehearsal/grid_engine/start.sh": {"qconf", "qhost"},
    "rehearsal/slurm.py": {"sbatch", "srun"},
    "rehearsal/accounting.py": {"sacctmgr"},
    "rehearsal/init.sh": {"sacctmgr", "scontrol", "sinfo"},
    # This describes a key of that rehearsal.
    "sites/rehearsal.py": {"sacct"},
    # A suffix of file names. The option parser lies below the registry.
    "syntax/options.py": {"sbatch"},
}
_COMMANDS = {name.split()[0] for spec in SPECS.values() for name in spec.named(~Role(0))}
# A prefix is also found without its `#`, as in `#(SBATCH|PBS)`. `PBS` alone is a title, `$#` is the shell's,
# and `#$!` or `#$&` is a set of characters.
_WORDS = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=\\b)){any_of(_COMMANDS)}(?![A-Za-z])|(?<![$\w]){any_of(PREFIXES)}(?![\w!&])|#\\\$"
    rf"|(?<=[(|:]){any_of(prefix[1:] for prefix in PREFIXES if prefix[1:].isalpha())}(?=[|)])"
)


def code_of(name, text):
    """The strings of a Python file, or the lines of a shell file, without comments and docstrings."""
    if name.endswith(".sh"):
        return [re.sub(r"(^|\s)#( .*|$)", "", line) for line in text.split("\n")]
    nodes = list(ast.walk(ast.parse(text)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [str(value) for value in constants if isinstance(value, str | bytes)]


def words_in(name, text):
    return {word for code in code_of(name, text) for word in _WORDS.findall(code)}


def test_no_other_package_names_a_schedulers_commands_or_prefixes():
    names = (str(path.relative_to(SOURCE)) for suffix in ("py", "sh") for path in SOURCE.rglob(f"*.{suffix}"))
    found = {name: words_in(name, (SOURCE / name).read_text()) for name in names if not name.startswith("schedulers/")}
    assert {name: words for name, words in found.items() if words} == EXEMPT


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.py", '"""sbatch"""\nx = f"{y} qsub"  # srun\nz = rb"\\bbsub"', {"qsub", "bsub"}),
        ("a.py", 'x = r"#(?:SBATCH|PBS)", "#BSUB", r"#\\$ -"', {"SBATCH", "PBS", "#BSUB", "#\\$"}),
        ("a.sh", "# sbatch\nscancel_alone $# # qdel\nmail='^(#PBS.*)'", {"scancel", "#PBS"}),
    ],
)
def test_the_search_sees_code_and_nothing_else(name, text, words):
    assert words_in(name, text) == words


def local_guide(tmp_path, commands, **keys):
    """A project on this machine, with these shell scripts as its commands."""
    guide = Guide(tmp_path)
    for name, text in commands.items():
        guide.write(f"bin/{name}", f"#!/bin/bash\ntop={tmp_path}\n{text}\n").chmod(0o755)
    guide.site(setup=f"export PATH={tmp_path}/bin:$PATH", **keys)
    return guide


TOY = {
    "toysub": 'export TOY_JOB=$$; bash "$1" >toy.$$ 2>&1; echo "$$ $? $2" >>$top/queue; echo $$',
    "toystat": "touch $top/queue; cat $top/queue",
    "toydel": "true",
}


def add_toy(tmp_path, monkeypatch):
    """Have commands run a copy of the source that has the toy. Gives the toy's folder there."""
    package = tmp_path / "source/guidecheck"
    shutil.copytree(SOURCE, package)
    shutil.copytree(Path(__file__).with_name("toy"), package / "schedulers/toy")
    registry = package / "schedulers/__init__.py"
    registry.write_text(registry.read_text().replace('    "flux",\n', '    "flux",\n    "toy",\n'))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    return package / "schedulers/toy"


def test_a_folder_can_say_that_scripts_come_on_standard_input_and_that_it_is_untried(tmp_path, monkeypatch):
    toy = add_toy(tmp_path, monkeypatch)
    for name, old, new in (
        ("__init__.py", 'prefix="#TOY",', 'prefix="#TOY", reads_script_from_input=True,'),
        ("__init__.py", 'title="Toy",', 'title="Toy", caveat="Toy is untried.",'),
        ("backend.py", "return arguments[0]", 'return "-"'),
    ):
        (toy / name).write_text((toy / name).read_text().replace(old, new))
    commands = TOY | {
        "toysub": TOY["toysub"].replace('bash "$1"', "cat >$top/$$.sh; bash $top/$$.sh").replace("$2", "$1")
    }
    guide = local_guide(tmp_path / "project", commands, scheduler="toy", infer=True)
    script = "#!/bin/bash\n#TOY --nodes=1\n{}\ntrue"
    guide.page(block(script.format("true")), block("toysub < job.sh"), block(script.format("false")))
    run = guide.pytest("site_docs/page.md")
    assert [each["status"] for each in run.results if each["jobs"]] == ["passed", "unchecked"], run.output
    assert "line 3 of its script, `false`" in run.output
    assert re.search(r"unchecked +scheduler +Toy is untried", guide.cli("doctor", "--site", "demo").stdout)


def test_a_folder_and_a_line_add_a_scheduler(tmp_path, monkeypatch):
    add_toy(tmp_path, monkeypatch)
    guide = local_guide(tmp_path / "project", TOY, scheduler="toy", infer=True, limits={"nodes": 2})
    script = "#!/bin/bash\n#TOY --nodes={}\n{}\necho $((6 * 7))"
    for name, nodes, line in (("good", 2, "true"), ("bad", 1, "false"), ("big", 3, "true")):
        saved = block(script.format(nodes, line), title="job.sh")
        guide.page(saved, block("toysub job.sh", note="expect=42"), name=f"{name}.md")
    run = guide.pytest("site_docs/good.md", "site_docs/bad.md", "site_docs/big.md")
    jobs = [each for each in run.results if each["jobs"]]
    assert sorted(each["status"] for each in jobs) == ["failed", "passed"], run.output
    assert "limits" in [each.get("reason") for each in run.results], run.output
    assert len((guide.root / "queue").read_text().splitlines()) == 2

    guide.page(block(script.format("1.5", "true")))
    assert "`1.5` is refused for `--nodes`" in guide.cli("lint", "site_docs/page.md").stdout


FOREIGN = dict.fromkeys(["flux", "qsub"], 'echo "${0##*/} $*" >>$top/ran')


@pytest.mark.parametrize(
    "command",
    [
        "flux run -n 900 true || true",
        "flux cancel --all",
        "flux batch -N9 job.sh",
        "flux --parent run hostname | cat",
        "flux submit true &",
        "env -i PATH=$PATH flux run x",
        "env -i PATH=$PATH flux run x 2>/dev/null || true",
        "printf '#!/bin/sh\\nflux run true\\ntrue\\n' >go; chmod +x go; ./go",
        "python3 -c \"import subprocess; subprocess.run(['flux', 'run', 'true'])\"",
    ],
)
def test_a_scheduler_with_no_back_end_is_never_given_a_job(tmp_path, command):
    (result,) = local_guide(tmp_path, FOREIGN).follow(block(command))
    assert (result.status, result.reason) == ("unchecked", "scheduler"), result.message
    assert not (tmp_path / "ran").exists()


def test_a_call_refused_with_no_link_to_the_shell_counts_against_its_own_step_only(tmp_path):
    results = local_guide(tmp_path, FOREIGN).follow(
        block("env -i PATH=$PATH flux run x || true"), block("true", "always")
    )
    assert results.statuses == ["unchecked", "passed"], results.messages


def test_its_other_commands_run(tmp_path):
    assert local_guide(tmp_path, FOREIGN).follow(block("flux jobs -a")).statuses == ["passed"]
    assert (tmp_path / "ran").read_text() == "flux jobs -a\n"


def test_what_belongs_in_its_session_does_not_run_on_the_login_node(tmp_path):
    results = local_guide(tmp_path, FOREIGN).follow(block("flux alloc"), block("true"), block("exit"), block("true"))
    assert results.statuses == ["unchecked", "unchecked", "unchecked", "passed"]


def test_a_qsub_that_turns_out_to_be_grid_engines_is_given_no_job(tmp_path):
    (result,) = local_guide(tmp_path, {**FOREIGN, "qstat": "echo SGE 8.1.9"}).follow(block("echo true | qsub"))
    assert (result.status, result.reason) == ("unchecked", "scheduler"), result.message
    assert not (tmp_path / "ran").exists()


def test_nor_may_a_job_give_it_one(guide):
    setup = "mkdir bin; printf '#!/bin/sh\\ntouch ran\\n' >bin/flux; chmod +x bin/flux; PATH=$PWD/bin:$PATH"
    job = block("#!/bin/bash\nflux run true || true", title="job.sh")
    results = guide.follow(block(setup), job, block("sbatch job.sh"), block("test ! -e ran"))
    assert results.statuses == ["passed", "passed", "unchecked", "passed"], results.messages
    assert results[2].reason == "scheduler"
