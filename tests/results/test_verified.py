"""Nothing is published as verified that was not seen to work, and no piece of a secret is published."""

from guidecheck.results.history import History
from guidecheck.results.masking import Mask
from guidecheck.results.page_status import page_status

from support.harness import block
from support.records import PAGE, night, result, steps, write_record


def test_a_failure_in_an_earlier_steps_place_is_that_steps(tmp_path):
    write_record(tmp_path, 0, steps("pp"), whole=True)
    write_record(tmp_path, 1, [result("b", "failed", details={"earlier": {"name": "a", "digest": "a"}})], whole=False)
    for digests in ({"a": "a", "b": "b"}, {"a": "a"}):
        found = page_status(History(tmp_path), "demo", PAGE, digests, night(1))
        assert (found.state, found.failing.name) == ("failing", "a")
    write_record(tmp_path, 2, steps("pp"), whole=True)
    assert page_status(History(tmp_path), "demo", PAGE, {"a": "a", "b": "b"}, night(2)).state == "verified"


def test_a_hidden_step_alone_verifies_nothing(tmp_path):
    write_record(tmp_path, 0, steps("pu"), whole=True)
    assert page_status(History(tmp_path), "demo", PAGE, {"a": "a", "b": "b"}, night(0), hidden=["a"]).state == "never"


def test_a_changed_replacement_changes_the_digest(local_guide):
    digests = set()
    for value in ("hello", "other"):
        local_guide.site(replace={"<NAME>": value})
        digests.add(local_guide.follow(block("echo <NAME>"))[0].digest)
    assert len(digests) == 2


def test_a_secret_that_was_cut_is_masked():
    mask = Mask(["s3cr3tABCDEFGH"])
    assert mask.text("000s3cr3tABC\nDEFGH and s3cr3tABCDEFGH.") == "000<secret>\n<secret> and <secret>."
