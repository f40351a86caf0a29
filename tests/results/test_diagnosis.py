"""What a reader is told of a stored failure."""

from dataclasses import replace

from guidecheck.results import Result, Status
from guidecheck.results.causes import for_notices
from guidecheck.results.diagnosis import Diagnosis, diagnose
from guidecheck.results.diagnosis.explanation import Explanation, Group

FAILED = Result("a.md::s::b", "s", "live", "step", "a.md", 3, Status.FAILED, "It failed.\none\ntwo", command="make")


def test_the_message_stands_for_the_cause_in_an_earlier_record():
    assert diagnose(FAILED) == Diagnosis("make", "It failed.", "", "one\ntwo")


def test_a_stored_diagnosis_comes_back():
    told = Diagnosis("make", "There is no command `make`.", "Run `module load make` first.", "make: not found")
    assert diagnose(replace(FAILED, details=told.as_details())) == told


def test_another_action_may_use_the_key_for_something_else():
    assert diagnose(replace(FAILED, details={"diagnosis": {"cause": 3}})) == diagnose(FAILED)


def test_a_notice_names_the_directive_at_fault():
    stored = {"command": "#SBATCH -p gone", "cause": "It is refused.", "cure": "", "detail": ""}
    (notice,) = for_notices([replace(FAILED, command="", details={"diagnosis": stored})])
    assert notice.command == "#SBATCH -p gone"


def test_a_notice_begins_with_the_cure_and_counts_the_pages_of_steps_and_probes():
    told = Explanation("There is no module `a/1`.", "Load `a/2` instead.", groups=[Group("a/1 is gone")])
    step = replace(FAILED, details=told.as_details("long\n" * 500))
    probe = replace(FAILED, path="b.md", kind="probe", details={"cause": "a/1 is gone"})
    notices = [each.message.split("\n")[:2] for each in for_notices([step, probe, FAILED])]
    assert notices == [
        ["There is no module `a/1`. Load `a/2` instead.", "a/1 is gone: 2 pages"],
        ["It failed.", "a/1 is gone: 2 pages"],
        ["It failed.", "one"],
    ]
