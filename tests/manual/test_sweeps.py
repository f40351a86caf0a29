"""Runs the examples of docs/sweeps.md, and follows docs/sign-off.md on a cluster with three bad nodes."""

import json
import re
from xml.etree import ElementTree

from manual.examples import examples

from guidecheck.results.history import History

# Its figure and its answer are what the test has planted, so no verdict depends on this machine's load.
STREAM = r"""
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char path[200];
    int speed = 41000, status = 0;
    snprintf(path, sizeof path, "/scratch/student/fault.%s", getenv("SLURMD_NODENAME"));
    FILE *fault = fopen(path, "r");
    if (fault && fscanf(fault, "%d %d", &speed, &status) != 2) return 9;
    printf("Triad: %d\n", speed);
    return status;
}
"""


@examples("sweeps.md", first="sees scratch", figures="name: Figures")
def test_the_examples_pass(guide, first, figures):
    guide.site(run=[])
    guide.write("checks/manual.yml", first.text + figures.text)
    run = guide.pytest("--junitxml=junit.xml")
    names = ["every-node-sees-scratch", "nodes-compress-alike-gzip", "nodes-compress-alike-gzip-1"]
    assert [(each["id"].rpartition("::")[2], each["status"]) for each in run.results] == [
        (name, "passed") for name in names
    ], run.output
    usual, fast = (each["metrics"] for each in run.results[1:])
    assert set(usual) == {"bytes.node01", "bytes.node02", "cores.node01", "cores.node02"}
    assert usual["bytes.node01"] != fast["bytes.node01"]
    assert 'name="every-node-sees-scratch[node01]"' in (guide.root / "junit.xml").read_text()


@examples(
    "sign-off.md",
    reserve="scontrol create",
    local="reservation: works",
    checks="name: Sign-off",
    sign_off="--junitxml",
    recap="13 of 16",
    again="--lf",
    one="--site-nodes",
    release="scontrol delete",
)
def test_sign_off(reader, own_cluster, reserve, local, checks, sign_off, recap, again, one, release):
    remote = own_cluster(partitions={"batch": {"nodes": 16}})
    reader.reach(remote)
    reader.write("checks/sites/demo.yml", "connect: ssh://login.example.org\n")
    reader.write("checks/local.yml", local.text)
    reader.write("checks/sign-off.yml", checks.text)
    reader.write("checks/stream.c", STREAM)
    remote.sh("cd /scratch/student; echo 20000 0 >fault.node05; echo 41000 3 >fault.node11")
    remote.sh("scontrol update nodename=node14 state=down reason='no power'")
    remote.sh(reserve.text + "until [ $(sinfo -hNt maint | wc -l) -ge 15 ]; do sleep 0.1; done")

    def last():
        history = History(reader.root / ".guidecheck/results")
        [result] = json.loads(history.runs(1)[0].file.read_text())["results"]
        return result, history.latest("demo", "checks/sign-off.yml").results[0]

    output = reader.types(sign_off)
    assert re.sub(r"Job \d+", "Job", recap.text) in re.sub(r"Job \d+", "Job", output), output
    assert set(re.findall(r"node(\d+|\[.*?\])", output)) == {"05", "11", "14", "[05,11]"}
    cases = ElementTree.parse(reader.root / "sign-off.xml").findall(".//testcase")
    marked = {case.get("name")[-7:-1]: mark.tag for case in cases[1:] for mark in case}
    assert (len(cases), marked) == (17, {"node05": "failure", "node11": "failure", "node14": "skipped"})

    remote.sh("rm /scratch/student/fault.node05")
    reader.types(one)
    result, published = last()
    assert (result["status"], len(result["jobs"]), published.status) == ("passed", 1, "failed")

    remote.sh("rm /scratch/student/fault.node11; scontrol update nodename=node14 state=resume")
    remote.sh("until sinfo -hn node14 -o %T | grep -qx maint; do sleep 0.1; done")
    assert "16 of 16 nodes passed." in reader.types(again)
    result, published = last()
    assert (sorted(job["node"] for job in result["jobs"]), published.status) == (["node11", "node14"], "passed")
    remote.sh(release.text)
