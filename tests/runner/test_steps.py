from support.harness import block


def test_a_failure_names_its_line_and_blocks_the_rest(local_guide):
    results = local_guide.follow(block("true\nls /nope\ntrue"), block("true"))
    assert results.statuses == ["failed", "blocked"]
    assert (results[0].line, results[0].command) == (5, "ls /nope")
