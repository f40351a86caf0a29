import json
from pathlib import Path

import pytest

from guidecheck.errors import InputError
from guidecheck.lint.snapshot import offline_findings, snapshot_of
from guidecheck.pages import read_page
from guidecheck.sites import Project, Rehearsal
from guidecheck.sites.snapshot import SavedPartition, Snapshot, read_snapshot
from guidecheck.sites.snapshot_changes import changes, loss
from guidecheck.sites.twin import twin

from support.harness import block

SAMPLE = Path(__file__).with_name("format-1.json")  # never edited: every release must open it
TEXT = SAMPLE.read_text()
SECOND = Path(__file__).with_name("format-2.json")  # nor is this
TEXT_2 = SECOND.read_text()
TEXT_4 = Path(__file__).with_name("format-4.json").read_text()  # nor this


@pytest.mark.parametrize("text", [TEXT, TEXT_2, TEXT_4], ids=[1, 2, 4])
def test_each_format_opens_however_it_was_saved(tmp_path, text):
    (tmp_path / "s.json").write_text("\ufeff" + text, newline="\r\n")
    assert read_snapshot(tmp_path / "s.json").text() == text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TEXT[:400], "is cut off"),
        ("", "is cut off"),
        ("[]", "is not a snapshot"),
        (TEXT.replace('"format": 1', '"format": 9'), "has format 9.*Upgrade"),
        ('{"format": 1}', "is damaged at 'target'"),
        (TEXT.replace('"mpi/4"', '"../mpi"'), "not a usable name"),
        (TEXT.replace('"mpi/4"', '"mpi/4\\n"'), "not a usable name"),
        (TEXT.replace('"old":', '"old\\nInclude x":'), "not a usable name"),
        (TEXT_2.replace('"ALL"', '"ALL\\nInclude x"'), "is damaged at 'settings > EnforcePartLimits'"),
        (TEXT_2.replace('"MaxArraySize"', '"Prolog"'), "is damaged at 'settings > Prolog"),
        (TEXT_2.replace("cpu=4,mem", "cpu=4 mem"), "is damaged at 'qos > debug': in MaxTRESPerJob, .* cannot be read"),
        (TEXT_2.replace('"brief"', '"a b"'), "not a usable name"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_a_clear_error(tmp_path, text, said):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(InputError, match=said):
        read_snapshot(tmp_path / "s.json")


def test_changes_and_losses(tmp_path):
    data = json.loads(TEXT)
    data["partitions"]["cpu"]["max_time"] = 120
    data["nodes"][0]["count"] = 100
    (tmp_path / "s.json").write_text(json.dumps(data))
    old, new = read_snapshot(SAMPLE), read_snapshot(tmp_path / "s.json")
    assert str(changes(old, new)[0]).startswith("partition cpu: max_time was 10h, is 2h; nodes was 3000 x")
    assert (loss(old, new), loss(new, old), changes(old, old)) == ("400 of 3300 nodes", "", [])


def test_changes_of_limits():
    old = read_snapshot(SECOND)
    text = TEXT_2.replace('"ALL"', '"NO"').replace('"MaxSubmitJobs": "2"', '"MaxWall": "90"')
    new = Snapshot(**{key: value for key, value in json.loads(text).items() if key != "format"})
    assert list(map(str, changes(old, new))) == [
        "setting EnforcePartLimits: was ALL, is NO",
        "account physics in gpu: MaxSubmitJobs was 2, is none; MaxWall was none, is 1h30m",
    ]


def test_what_the_older_format_did_not_hold_is_no_change():
    new = read_snapshot(SECOND)
    kept = {"default", "max_time", "max_nodes"}
    partitions = {name: SavedPartition(**each.model_dump(include=kept)) for name, each in new.partitions.items()}
    old = new.model_copy(update={"partitions": partitions, "settings": {}, "qos": {}, "associations": ()})
    assert (old.format, changes(old, new)) == (1, [])


def test_the_twin_of_a_site_that_hides_its_accounts_says_so_and_enforces_none():
    built = twin(read_snapshot(SECOND).model_copy(update={"qos": {}, "associations": ()}), Rehearsal(), "s.json")
    assert built.slurm == {"EnforcePartLimits": "ALL", "MaxArraySize": "1001"}
    assert not built.has_accounting and "showed none" in built.notes[1]


def test_the_section_is_laid_over_the_snapshot():
    section = Rehearsal(
        partitions={"gpu": {"nodes": 2}, "cpu": {"max_time": 5}}, modules={"mpi/4": {"python": True}, "x": {}}
    )
    built = twin(read_snapshot(SAMPLE), section, "s.json")
    assert (built.partitions["cpu"].max_time, built.partitions["cpu"].default) == (5, True)
    assert [(group.count, group.gres) for group in built.groups if "gpu" in group.partitions] == [(2, {"gpu:a100": 4})]
    assert (built.modules["mpi/4"].python, built.modules["mpi/4"].requires) == (True, [["gcc/12.2"]])
    assert "`rehearsal:` adds modules that the snapshot lacks: x" in built.notes


def test_names_are_checked_offline(local_guide):
    project = Project(local_guide.root)
    site = project.site("demo")
    assert snapshot_of(project, site) is None
    local_guide.write("checks/snapshots/demo.json", TEXT)
    page = local_guide.page(
        block("module load gcc/12 mpi waves wavelib/4.0 wavelib/default $MINE\nml wavelib/3.2 wavelib/5.10"),
        block("#!/bin/bash\n#SBATCH -p cpu,gpus\nmodule try-load nope"),
        block("module load nope", 'skip="no"'),
        block("module load nope\nsrun -p nope x", "nolint=unknown-module"),
        block("module use ~/mine\nmodule load mine"),
    )
    found = offline_findings(read_page(page), site, snapshot_of(project, site))
    assert [(each.line, each.rule, each.severity) for each in found] == [
        (5, "unknown-module", "error"),
        (5, "unknown-module", "error"),
        (10, "unknown-partition", "error"),
        (22, "unknown-partition", "error"),
        (27, "unknown-module", "warning"),
    ]
    assert found[0].message == "There is no module wavelib/3.2. These versions exist: wavelib/5.1, wavelib/5.4."
    assert found[2].message == "There is no partition gpus. Did you mean 'gpu'?"


def linted(guide, code, text=TEXT_2, **site):
    guide.site(**site)
    guide.write("checks/snapshots/demo.json", text)
    project = Project(guide.root)
    chosen = project.site("demo")
    return offline_findings(read_page(guide.page(block(code))), chosen, snapshot_of(project, chosen))


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ("-J x|-t 601", (6, "over-limit", "error", "MaxTime of the partition cpu")),
        ("-t 600|-N 100", None),
        ("-t 601|--time-min=60", None),
        ("-t 601|-p cpu,gpu", None),
        ("-t 601|-p <partition>", None),
        ("-t 601|-M other", None),
        ("-t 601|-q <qos>", None),
        ("-p cpu|-N 101", (6, "over-limit", "error", "MaxNodes")),
        ("-p cpu|--mem=300G|-t 5", (6, "over-limit", "error", "No nodes of cpu")),
        ("-p gpu|--gres=gpu:v100:1", (6, "over-limit", "error", "No nodes of gpu")),
        ("-p gpu|--gres=gpu:a100:2", (6, "over-limit", "error", "the QoS onegpu of the partition gpu")),
        ("-p gpu|--gres=gpu:a100:1", None),
        ("-p gpu|--array=1-3", (6, "over-limit", "warning", "MaxSubmitJobs of the account physics")),
        ("-q debug|-t 5|-n 5", (7, "over-limit", "error", "cpu=5, above cpu=4")),
        ("-q debug", (5, "over-limit", "error", "default time limit, 30m")),
        ("-q wide|-n 4", (5, "over-limit", "error", "does not admit the QoS wide")),
        ("-q debgu", (5, "unknown-qos", "warning", "Did you mean 'debug'")),
        ("-p owned", None),
    ],
)
def test_requests_are_held_to_the_limits_offline(local_guide, options, found):
    header = "".join(f"#SBATCH {option}\n" for option in options.split("|"))
    findings = linted(local_guide, f"#!/bin/bash\n{header}hostname")
    assert [(each.line, each.rule, each.severity) for each in findings] == ([found[:3]] if found else [])
    assert all(found[3] in each.message for each in findings)


@pytest.mark.parametrize(("account", "count"), [("{{ project }}", 1), ("{{ unset }}", 0), ("other", 0), (None, 0)])
def test_the_limits_are_those_of_the_site_files_account(local_guide, account, count):
    assert len(linted(local_guide, "salloc -t 6 x", submit={"account": account}, vars={"project": "brief"})) == count


def test_a_submit_plugin_may_send_a_job_elsewhere(local_guide):
    text = TEXT_2.replace('"qos": {', '"submit_plugin": true, "qos": {')
    found = linted(local_guide, "salloc -t 601 x\nsalloc -p cpu -t 601 x", text)
    assert [each.severity for each in found] == ["warning", "error"]


def test_the_limits_of_format_1_are_used_too(local_guide):
    [found] = linted(local_guide, "salloc -t 600 -q any x\nsalloc -t 601 x", TEXT)
    assert (found.line, found.rule) == (5, "over-limit")
