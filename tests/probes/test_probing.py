import pytest

from guidecheck.pages import read_page
from guidecheck.runner import Access, Run
from guidecheck.runner.probes import prober as prober_module
from guidecheck.runner.probes.lasting import lasting_probers
from guidecheck.runner.probes.run import ProbeRun
from guidecheck.shell import Route, Shell
from guidecheck.sites import Project

from support.harness import Guide, Results, block

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def probe(tmp_path_factory, remote):
    """Probes pages as one run does: in one shell, and with its answers kept."""
    guide = Guide(tmp_path_factory.mktemp("probes"), remote)
    (scratch := guide.root / "scratch").mkdir()
    access = Access(Run(Run.new_id(), guide.root, scratch), Project(guide.root).site("demo"), remote.route)

    def probe(*blocks):
        blocks = [each if "```" in each else block(each) for each in blocks]
        run = ProbeRun(access, read_page(guide.page(*blocks)), "page.md")
        return Results(map(run.result, run.names))

    with pytest.MonkeyPatch.context() as patch, lasting_probers(access.run):
        patch.setattr(prober_module, "GAP", 0)
        yield probe


def header(*directives):
    return "\n".join(["#!/bin/bash", *(f"#SBATCH {each}" for each in directives)])


@pytest.mark.parametrize(
    ("blocks", "wanted"),
    [
        (["ml mpi-red/4", "ml latticer/2"], "passed passed"),
        (["ml mpi-red/4", "module purge", "ml latticer/2"], "passed failed"),
        (["ml mpi-red/4", "module unload mpi-red\nml latticer/2"], "passed failed"),
        (["ml mpi-blue/4", "module swap mpi-blue mpi-red\nml latticer/2"], "passed passed"),
        (["ml mpi-red/4", "#!/bin/bash\nml mpi-blue/4", "ml latticer/2"], "passed passed passed"),
        (["ml mpi-red/3", "ml latticer/2", "ml wavelib/3.2", "ml wavelib"], "failed blocked failed passed"),
        (["ml wavelib/3.2", "ml latticer/2"], "failed failed"),
        (["ml latticer/1", "ml latticer/2"], "failed failed"),
        (["#!/bin/bash\nml mpi-red/3", "#!/bin/bash\nml latticer/2"], "failed failed"),
        (["ml mpi-red/3", "#!/bin/bash\nml latticer/2"], "failed blocked"),
        (["#!/bin/bash\nml mpi-red/3\nml latticer/2", "ml latticer/2"], "failed blocked"),
        (["ml $MPI", "ml latticer/2", "ml wavelib/3.2"], "unchecked unchecked failed"),
        (["module use $HOME/modules\nml own/1"], "unchecked"),
        (["module swap wavelib/5.1 wavelib/5.4", "module swap wavelib wavelib/3.2"], "passed failed"),
        (["ml wavelib/3.2 || ml wavelib/5.1", "module try-load wavelib/3.2"], "passed unchecked"),
        (["module load wavelib/3.2 || exit 1"], "failed"),
        (["module load wavelib/3.2\n$ echo ok"], "failed"),
        (["srun –p gone hostname"], "unchecked"),
        ([block("ml wavelib/3.2", 'known="retired"'), block("ml wavelib/3.2", 'skip="old"')], "known unchecked"),
        ([header("-A project_2001", "--reservation=course", "-d afterok:123456", "-t 5")], "passed"),
        (["#SBATCH --gres=gpu:1", "#SBATCH -p gone", "srun -N 64 ./app"], "unchecked failed unchecked"),
        ([header("-p <partition>", "--gres=gpu:1")], "unchecked"),
        ([header("--gres=gpu:1"), "sbatch -p gpu job.sh"], "unchecked passed"),
        (["salloc -p gpu --gres=gpu:1", "srun -p gone --pty bash", "salloc -p gone"], "passed failed failed"),
    ],
)
def test_verdicts(probe, blocks, wanted):
    results = probe(*blocks)
    assert results.statuses == wanted.split(), results.messages


def test_each_module_at_fault_is_named(probe):
    (result,) = probe("module load mpi-red/4 \\\n  wavelib/3.2\nml Latticer/2")
    assert (result.kind, result.line, result.details["module"]) == ("probe", 5, "wavelib/3.2")
    assert (result.details["cause"], result.details["replacement"]) == ("wavelib/3.2 is gone", "wavelib/5.1")
    assert [(each["line"], each["replacement"]) for each in result.details["others"]] == [(6, "latticer/2")]


@pytest.mark.parametrize(
    "fault",
    ["--time=13:00:00", "--gres=gpu:a100:9", "--mem=1.5G", "--cpus_per_task=2", "--time=01: 30:00", "--mem=900T"],
)
def test_the_directive_at_fault_is_named(probe, fault):
    (result,) = probe(header("-p gpu", fault, "-N 1"))
    assert (str(result.status), result.line) == ("failed", 6), result.message


def test_no_reservation_lifts_the_time_limit_of_a_qos(own_cluster, tmp_path):
    guide = Guide(tmp_path, own_cluster(accounts={"demo": {}}, qos={"debug": {"MaxWall": 10}}))
    guide.site(run=[], probe=["*.md"])
    asked = ["-p short -q debug -t 30", "-p short -q debug -t 5", "-p <partition> -q debug -t 30", "-p short -t 90"]
    guide.page(*(block(f"salloc --reservation=course {each}") for each in asked))
    done = guide.pytest()
    assert done.statuses == ["failed", "passed", "unchecked", "unchecked"], done.output


def test_a_question_is_asked_once(probe, monkeypatch):
    page = ("ml wavelib/5.4\nml wavelib/9", header("-t 7"))
    first = probe(*page)
    monkeypatch.setattr(Shell, "capture", lambda *_: pytest.fail("asked again"))
    assert probe(*page).statuses == first.statuses == ["failed", "passed"]


def test_the_scheduler_is_asked_at_a_bounded_rate(probe, monkeypatch):
    pauses = []
    probe(header("-t 11"))
    monkeypatch.setattr(prober_module, "GAP", 1000)
    monkeypatch.setattr(prober_module.time, "sleep", pauses.append)
    probe(header("-t 12"))
    assert max(pauses) > 900


CHECKS = """
- name: Jobs
  tasks:
    - {name: a job, job: {script: "true"}, register: done}
    - {name: its result, assert: {that: "done.rc == 0"}}
    - {name: by hand, shell: sbatch --wrap true}
    - {name: no job, shell: "true"}
"""


def test_a_whole_guide_at_probe_depth(guide, remote):
    mark = f"/tmp/{guide.root.name}-ran"
    guide.site(run=["a.md"], probe=["*.md"])
    guide.page(block(f"ml wavelib/3.2; touch {mark}\nsbatch -t 5 --wrap 'touch {mark}'"), name="a.md")
    guide.page(block("ml wavelib/3.2", "no-such-key=1", label="text"), name="b.md")
    guide.write("site_docs/c.md", "").write_bytes(b"\xff\x00\xfe```\n")
    guide.write("checks/jobs.yml", CHECKS)
    state = f"squeue -h -t all -o %i | sort -n | tail -1; ls -d {mark} ~/guidecheck/*-probes 2>/dev/null | wc -l"
    before = remote.sh(state)
    done = guide.pytest("--site-depth", "probe", "-n", "2")
    assert done.statuses == ["unchecked"] * 3 + ["passed", "failed", "passed", "failed", "error"], done.output
    assert "wavelib/3.2 is gone: 2 pages; 5.1 and 5.4 exist\n      site_docs/a.md:4, site_docs/b.md:5" in done.output
    assert remote.sh(state) == before


QSTAT = """#!/bin/sh
case "$*" in
--version) echo "pbs_version = 22.05" ;;
*gone*) echo "qstat: Unknown queue gone" >&2; exit 170 ;;
*) printf 'Queue: workq\\n    resources_max.walltime = 01:00:00\\n' ;;
esac
"""


def test_a_scheduler_with_no_dry_run_says_so(local_guide):
    guide = local_guide
    guide.write("bin/qstat", QSTAT).chmod(0o755)
    guide.write("bin/qsub", f"#!/bin/sh\ntouch {guide.root}/submitted\n").chmod(0o755)
    guide.site(setup=f"PATH={guide.root}/bin:$PATH")
    page = guide.page(block("#PBS -q workq"), block("#PBS -N x\n#PBS -q gone"), block("qsub -I -q workq"))
    access = Access(Run(Run.new_id(), guide.root, guide.root), Project(guide.root).site("demo"), Route())
    run = ProbeRun(access, read_page(page), "page.md")
    results = Results(map(run.result, run.names))
    run.close()
    assert (results.statuses, results[1].line) == (["unchecked", "failed", "unchecked"], 9), results.messages
    assert "PBS has no dry run" in results[0].message
    assert not (guide.root / "submitted").exists()
    assert not list((guide.root / "work").iterdir())


MODULE = """module() {
  echo "$2" >>%s
  case $2 in gone) return 1 ;; hangs) sleep 60 ;; needs-a) [[ $LOADEDMODULES == *a ]] || return 1 ;; esac
  export LOADEDMODULES=${LOADEDMODULES:+$LOADEDMODULES:}$2
}"""


@pytest.mark.parametrize("args", [("-k", "not page8"), ("--ignore=site_docs/page8.md",)])
def test_loads_that_are_done_ahead_get_the_verdicts_of_those_done_alone(local_guide, tmp_path, args):
    """With -k, no load begins until the pages are collected."""
    local_guide.site(run=[], probe=["*.md"], setup=MODULE % (tmp_path / "asked"), limits={"step": "2s"})
    pages = ["a needs-a", "needs-a", "gone", "b", "c", "hangs", "d", "b", "unwanted"]
    for number, names in enumerate(pages):
        local_guide.page(*(block(f"module load {name}") for name in names.split()), name=f"page{number}.md")
    done = local_guide.pytest(*args)
    assert " ".join(done.statuses) == "passed passed failed failed passed passed error passed passed", done.output
    asked = (tmp_path / "asked").read_text().split()
    # One that failed among others was asked again, and each load had a shell of its own.
    assert (asked.count("gone"), asked.count("hangs"), asked.count("d")) == (2, 2, 1)
    assert (asked.count("a"), asked.count("b"), asked.count("unwanted")) == (1, 1, 0)


def test_nothing_is_loaded_on_this_machine_for_a_site_that_was_not_reached(local_guide, tmp_path):
    config = local_guide.write("ssh_config", "Host *\n  ProxyCommand false\n")
    local_guide.site(connect="ssh://away.invalid", run=[], probe=["*.md"], setup=MODULE % (tmp_path / "asked"))
    for name in "abcde":
        local_guide.page(block(f"module load {name}"), name=f"{name}.md")
    done = local_guide.pytest(f"--ssh-config={config}")
    assert done.statuses == ["error", *["blocked"] * 4], done.output
    assert not (tmp_path / "asked").exists()
