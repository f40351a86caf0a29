"""A snapshot carries a site's accounts, QoS and limits, and its twin keeps to them. Both are real Slurms."""

import shutil
from pathlib import Path

import pytest

from guidecheck.cli.options import connected
from guidecheck.cli.snapshot import snapshot
from guidecheck.done import Done
from guidecheck.errors import SiteError
from guidecheck.lint.snapshot import offline_findings
from guidecheck.pages import read_page
from guidecheck.schedulers.slurm.saved import read_policy
from guidecheck.sites import Project
from guidecheck.sites.snapshot import read_snapshot

from support.harness import Guide, Remote, block

pytestmark = pytest.mark.cluster

SITE = {
    "partitions": {
        "short": {"nodes": 2, "max_time": "1h", "default_time": "3m", "deny_qos": "wide"},
        "gpu": {"gpus": {"a100": 4}, "qos": "onegpu", "allow_accounts": ["physics", "narrow", "elsewhere"]},
        "whole": {"exclusive": True},
        "owned": {"allow_accounts": "elsewhere"},
        "staff": {"allow_qos": "secret"},
    },
    "qos": {
        "debug": {"MaxWall": "10m", "MaxTRESPerJob": "cpu=4,mem=6G,billing=99,license/x=1,gres/y=1"},
        "strict": {"MaxWall": "10m", "Flags": "DenyOnLimit,NoDecay"},
        "wide": {"MinTRESPerJob": "cpu=4"},
        "onegpu": {"MaxTRESPerJob": "gres/gpu:a100=1", "Flags": "DenyOnLimit"},
        "plain": None,
        "secret": None,
    },
    "accounts": {
        "physics": {"QOS": "normal,debug,strict,wide", "GrpTRES": "cpu=100"},
        "brief": {"QOS": "plain,strict", "DefaultQOS": "plain", "MaxWall": 5},
        "narrow": {"QOS": "normal", "Partitions": "gpu", "MaxTRESPerJob": "gres/gpu=0"},
    },
    "slurm": {"MaxArraySize": 10},
}
# What becomes of each request: it runs, it is refused with these words, or it waits for this reason.
REQUESTS = {
    "": "runs",
    "-t 61": "PartitionConfig",
    "-a 10": "Invalid job array",
    "-A nobody": "Invalid account",
    "-A narrow": "Invalid account",
    "-A narrow -p gpu": "runs",
    "-A narrow -p gpu -G 1": "AssocMaxGRESPerJob",
    "-A brief": "runs",
    "-A brief -t 6": "AssocMaxWallDurationPerJobLimit",
    "-A brief -q normal": "Invalid qos",
    "-A brief -p gpu": "account not permitted",
    "-q secret": "Invalid qos",
    "-q debug -n 4": "runs",
    "-q debug -n 5": "QOSMaxCpuPerJobLimit",
    "-q debug --mem 7G": "QOSMaxMemoryPerJob",
    "-q strict -t 11": "QOSMaxWallDurationPerJobLimit",
    "-q wide -n 4": "QOS not permitted",
    "-q wide -p gpu": "QOSMinCpuNotSatisfied",
    "-p gpu --gres gpu:a100:1": "runs",
    "-p gpu --gres gpu:a100:2": "QOSMaxGRESPerJob",
    "-n 101": "AssocGrpCpuLimit",
    "-p whole -q debug": "QOSMaxCpuPerJobLimit",
    "-p owned": "account not permitted",
    "-p staff": "QOS not permitted",
}


def fates(sh):
    submit = "\n".join(f"echo $(sbatch --parsable -o /dev/null {options} --wrap true 2>&1)" for options in REQUESTS)
    answers = sh(submit).splitlines()
    listing = sh("""
        for _ in {1..300}; do squeue -ht PD -o %r | grep -qE '^(None|Priority|Resources)' || break; sleep .1; done
        squeue -ht PD -o '%i %r' | sed 's/ (.*//; s/PartitionTimeLimit/PartitionConfig/'; scancel --me
    """)
    waiting = dict(line.split(" ", 1) for line in listing.splitlines())
    found = (waiting.get(answer, "runs") if answer.isdecimal() else answer for answer in answers)
    return dict(zip(REQUESTS, found, strict=True))


def test_a_twin_refuses_and_holds_back_what_its_site_does(own_cluster, tmp_path, monkeypatch, capsys):
    remote = own_cluster(**SITE)
    # The limit is that of one association, and not of the other in the same account.
    remote.sh("sacctmgr -i modify user student where account=physics set MaxTRESPerJob=gres/gpu=0")
    remote.sh("sacctmgr -i add user student account=physics partition=gpu")
    guide = Guide(tmp_path, remote)
    guide.page(block("srun -q debug x"))
    monkeypatch.chdir(tmp_path)
    snapshot("demo", None, remote.cluster.ssh_config)
    file = tmp_path / "checks/snapshots/demo.json"
    text = file.read_text()
    assert read_snapshot(file).text() == text
    assert not read_snapshot(file).submit_plugin  # the rehearsal's own changes no request
    assert not [name for name in ("elsewhere", "secret") if name in text]

    live = fates(remote.sh)
    assert {options: fate for options, fate in live.items() if REQUESTS[options] not in fate} == {}
    project = Project(tmp_path)
    with connected(project, project.site("demo").connected_by("rehearsal")) as access:
        sh = Remote(None, access.route).sh
        assert fates(sh) == live
        listing = "sacctmgr -nP show assoc user=student format=Account,Partition,QOS,DefaultQOS,MaxWall,MaxTRES | sort"
        assert sh(listing) == remote.sh(listing)

    # Lint finds each request that waits for ever, but leaves a partition that is closed to the account unjudged.
    tried = [options for options in REQUESTS if "-A" not in options]
    page = read_page(
        guide.page(*(block(f"salloc {each.replace('-a 10', '')} x") for each in tried), name="requests.md")
    )
    found = offline_findings(page, project.site("demo"), read_snapshot(file))
    assert {tried[(each.line - 4) // 4] for each in found} == {each for each in tried if live[each] != "runs"} - {
        "-a 10",
        "-p owned",
        # Only a dry run tells how many CPUs a job is given.
        "-p whole -q debug",
        "-q wide -p gpu",
    }

    remote.sh("sacctmgr -i modify qos debug set MaxWall=5 MaxSubmitJobsPerUser=2")
    snapshot("demo", None, remote.cluster.ssh_config)
    said = capsys.readouterr().out
    assert "qos debug: MaxWall was 10m, is 5m; MaxSubmitJobsPerUser was none, is 2\n  site_docs/page.md:4\n" in said

    # As when the accounting daemon is down.
    remote.sh("mkdir bin; ln -s /bin/false bin/sacctmgr")
    guide.site(setup="PATH=/home/student/bin:$PATH")
    with pytest.raises(SiteError, match=r"only 0 of 4 associations(.|\n)*Nothing was saved"):
        snapshot("demo", None, remote.cluster.ssh_config)


def test_a_large_twin_keeps_its_sites_settings_and_takes_the_sections_limits(local_guide, capsys):
    shutil.copy(Path(__file__).with_name("format-2.json"), local_guide.write("checks/snapshots/demo.json", ""))
    local_guide.site(
        rehearsal={"qos": {"debug": {"MaxWall": "20m"}}, "accounts": {"brief": {"MaxWall": 7}, "new": None}}
    )
    project = Project(local_guide.root)
    asked = {
        "-N 100 -t 600": "0",
        "-t 601": "1",
        "-p owned": "1",
        "-q debug -t 20": "0",
        "-q debug -t 20 -n 5": "1",
        "-A brief -q debug -t 1": "1",
        "-A new": "0",
    }
    with connected(project, project.site("demo").connected_by("rehearsal")) as access:
        sh = Remote(None, access.route).sh
        tries = "".join(f"sbatch --test-only {each} --wrap true </dev/null; echo $?\n" for each in asked)
        assert dict(zip(asked, sh(tries).split(), strict=True)) == asked
        assert sh("sacctmgr -nP show assoc user=student account=brief format=MaxWall").strip() == "00:07:00"
        assert sh("srun -t 1 printenv SLURM_JOB_ACCOUNT").strip() == "physics"
    said = capsys.readouterr().err
    assert "adds accounts that the snapshot lacks: new" in said and "QoS or accounts: debug, brief" in said


@pytest.mark.parametrize(
    ("version", "allowed", "denied"), [("22.05.8", "_others", ""), ("24.11.5", "student", "student")]
)
def test_an_account_is_saved_with_what_those_above_it_allow(version, allowed, denied):
    """Since 23.02, a partition's lists take in the accounts below those named. The rehearsal's Slurm may be older."""
    answers = {
        "show config": f"AccountingStorageEnforce = associations,limits\nSLURM_VERSION = {version}",
        "show partition": "PartitionName=a AllowAccounts=faculty\nPartitionName=b DenyAccounts=faculty",
        "id -un": "ada",
        "user=ada": "ada||normal|||||||cpu=64,node=2|",
        "account=ada": "|faculty|cpu=32",
        "account=faculty": "|root|cpu=500,gres/gpu=8",
        "account=root": "||",
    }

    def ask(argv):
        said = next((answer for key, answer in answers.items() if key in " ".join(argv)), "ada|ada")
        if "qos" in argv:
            said = "normal" + "|" * argv[-1].count(",")
        return Done(0, said.encode(), b"")

    partitions, keys = read_policy(ask)
    assert (partitions["a"]["allow_accounts"], partitions["b"]["deny_accounts"]) == ([allowed], denied.split())
    [association] = keys["associations"]
    assert (association["account"], association["limits"]["GrpTRES"]) == ("student", "cpu=32,gres/gpu=8,node=2")
