import json
from dataclasses import replace
from pathlib import Path

import pytest

from guidecheck.errors import InputError
from guidecheck.results import Record, Status
from guidecheck.results.record import from_json, to_json

# Users have records like this one, so it is never edited.
SAMPLE = Path(__file__).with_name("format-1.json")


def test_format_1_always_opens():
    record = Record.read(SAMPLE)
    (result,) = record.results
    assert (result.status, result.line, result.jobs[0].state) == (Status.FAILED, 41, "FAILED")
    assert (record.started, record.sites["demo"].other_blocks) == ("2026-01-31T02:00:00Z", 2)


def test_what_is_written_is_read_back_even_if_it_is_not_valid_text(tmp_path):
    record = Record.read(SAMPLE)
    result = replace(record.results[0], output="é \x00 \udcff")
    assert from_json(to_json(result)) == result
    record = replace(record, results=(result,))
    record.write(tmp_path / "new/run.json")
    assert Record.read(tmp_path / "new/run.json") == record


def test_keys_that_a_later_release_adds_are_passed_over(tmp_path):
    data = json.loads(SAMPLE.read_text())
    data["colour"] = data["results"][0]["colour"] = "red"
    (tmp_path / "run.json").write_text(json.dumps(data))
    assert Record.read(tmp_path / "run.json") == Record.read(SAMPLE)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SAMPLE.read_text()[:300], "not a whole record"),
        ("", "not a whole record"),
        ("[]", "not a whole record"),
        (SAMPLE.read_text().replace('"failed"', '"fine"'), "not a whole record"),
        ('{"format": 2}', "format 2. Upgrade guidecheck"),
    ],
    ids=["cut-off", "empty", "list", "unknown-status", "newer"],
)
def test_a_record_that_cannot_be_trusted_is_refused(tmp_path, text, said):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=f"run.json: .*{said}"):
        Record.read(tmp_path / "run.json")
