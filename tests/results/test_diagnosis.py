"""What a reader is told of a stored failure."""

from dataclasses import replace

from guidecheck.results import Result, Status
from guidecheck.results.diagnosis import Diagnosis, diagnose

FAILED = Result("a.md::s::b", "s", "live", "step", "a.md", 3, Status.FAILED, "It failed.\none\ntwo", command="make")


def test_the_message_stands_for_the_cause_in_an_earlier_record():
    assert diagnose(FAILED) == Diagnosis("make", "It failed.", "", "one\ntwo")


def test_a_stored_diagnosis_comes_back():
    told = Diagnosis("make", "There is no command `make`.", "Run `module load make` first.", "make: not found")
    assert diagnose(replace(FAILED, details=told.as_details())) == told


def test_another_action_may_use_the_key_for_something_else():
    assert diagnose(replace(FAILED, details={"diagnosis": {"cause": 3}})) == diagnose(FAILED)
