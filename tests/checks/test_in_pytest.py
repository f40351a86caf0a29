from support.checks import play
from support.harness import Guide

ACTION = """
from guidecheck.runner.actions import Action, Outcome

class Words(Action):
    text: str
    count: int

    def run(self, context):
        found = int(context.run(f"echo {self.text} | wc -w").stdout)
        return Outcome("" if found == self.count else f"{found} words", {"found": found})
"""
TESTS = """
import pytest

testinfra_hosts = ["local://"]

def test_place(host):
    open("ran", "w").close()
    assert host.check_output("echo $PLACE") in ("demo", "other")

def test_wrong(host):
    place = host.check_output("echo $PLACE")
    assert place == "demo"

@pytest.mark.sites("other")
def test_one(host):
    assert host.run("module load wavelib/5.1").rc == 0
"""


def install(action, guide, monkeypatch):
    guide.write("lib/words.py", action)
    guide.write("lib/words-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: words\nVersion: 1\n")
    guide.write("lib/words-1.dist-info/entry_points.txt", "[guidecheck.actions]\nwords = words:Words\n")
    monkeypatch.setenv("PYTHONPATH", str(guide.root / "lib"), prepend=":")


def test_an_action_may_have_a_detail_of_its_own_called_nodes(local_guide, monkeypatch):
    install(ACTION.replace('{"found": found}', 'details={"nodes": found}'), local_guide, monkeypatch)
    local_guide.page()
    local_guide.write("checks/site.yml", play("- {name: a, words: {text: a b, count: 2}}"))
    run = local_guide.pytest("checks/site.yml")
    assert (run.returncode, run.statuses) == (0, ["passed"]), run.output
    assert run.results[0]["details"] == {"nodes": 2}


def test_tags_and_an_action_of_another_package(local_guide, monkeypatch):
    install(ACTION, local_guide, monkeypatch)
    tasks = """
        - {name: a, words: {text: a b, count: 2}, register: a}
        - {name: b, words: {text: a b, count: 3}, register: b}
        - {name: c, assert: {that: a.found == n | int}, tags: gpu}
        - {name: d, assert: {that: b.found == 2}, tags: [gpu]}
        """
    local_guide.page()
    local_guide.write("checks/site.yml", play(tasks))
    run = local_guide.pytest("-m", "gpu", "--strict-markers", "--site-var", "n=2")
    assert (run.returncode, run.statuses) == (1, ["passed", "failed"]), run.output
    assert run.results[1]["id"] == "checks/site.yml::demo::d"
    assert "2 words" in run.results[1]["message"]

    local_guide.write("checks/site.yml", play("- words: {text: a, cont: 2}"))
    run = local_guide.pytest()
    assert run.returncode == 2
    assert "site.yml:3" in run.output
    assert "count" in run.output
    assert "Traceback" not in run.output


def test_host_is_each_site(guide):
    for name in ("demo", "other"):
        guide.site(name, setup=f"export PLACE={name}", run=[])
    guide.write("checks/test_site.py", TESTS)
    run = guide.pytest("-n", "2", "-W", "error::pytest.PytestWarning", sites=["all"])
    assert {each["id"].partition("::")[2]: (each["status"], each["line"]) for each in run.results} == {
        "test_place[demo]": ("passed", 6),
        "test_place[other]": ("passed", 6),
        "test_wrong[demo]": ("passed", 10),
        "test_wrong[other]": ("failed", 12),
        "test_one[other]": ("passed", 14),
    }, run.output


def test_host_is_never_this_machine(guide):
    guide.site(connect="local://", setup="export PLACE=demo; test -d /rehearsal", run=[])
    guide.site("other", run=[])
    guide.write("checks/test_site.py", TESTS)
    run = guide.pytest(".", "checks/test_site.py", "--hosts=local://", sites=[])
    assert run.returncode == 5, run.output
    assert not (guide.root / "ran").exists()
    run = guide.pytest("checks/test_site.py::test_place", f"--hosts=ssh://{guide.remote.cluster.host}")
    assert (run.returncode, run.statuses) == (0, ["passed"]), run.output


def test_the_recap_names_the_nodes_that_a_sweep_missed(tmp_path, own_cluster):
    remote = own_cluster()
    remote.sh("scontrol update nodename=node02 state=drain reason=repair")
    guide = Guide(tmp_path, remote)
    guide.site(run=[])
    guide.write("checks/site.yml", "- tasks:\n    - job: {script: 'true', partition: short, nodes: each}\n")
    run = guide.pytest("--site-strict")
    assert (run.statuses, run.returncode) == (["passed"], 1)
    assert "1 of 2 nodes passed. Not checked: node02." in run.output
