import pytest

from support.harness import block

FLOOD = "seq 400000; echo needle; seq 400000"
# The word lies across the place where a line too long to hold is cut.
ACROSS = "head -c 999999 /dev/zero | tr '\\0' .; printf nee; sleep 0.2; echo dle"


@pytest.mark.parametrize(
    ("note", "text", "status"),
    [
        ('expect="a" expect="c"', "echo a b", "failed"),
        ('expect="hello"', "true hello", "failed"),
        (r'expect="a" expect-re="^\d+$" reject="z"', "echo a >&2\necho 12", "passed"),
        ('expect="needle"', FLOOD, "passed"),
        ('reject="needle"', FLOOD, "failed"),
        ('reject="needle"', ACROSS, "failed"),
        ('expect="needle"', ACROSS, "passed"),
        ('reject="__gc"', "set -x\ntrue && echo a\n(true)\nf() { :; }\nf", "passed"),
        ("output=ignore", "$ echo a\nb", "passed"),
        ("output=ignore", "$ false\nb", "failed"),
        ("exit=2", "ls /nope", "passed"),
        ("exit=2", "$ ls /nope\n$ echo $?\n2\n$ false", "passed"),
        ('reject="tcsetattr"', "sh -c 'kill $$' || true", "passed"),
        ("exit=2", "exit 2", "passed"),
        ("exit=1", "ls /nope", "failed"),
        ("exit=nonzero", "true", "failed"),
        ("exit=nonzero", "$ ls /nope\nsomething else", "failed"),
        ('exit=nonzero expect="other"', "ls /nope", "failed"),
        ("exit=nonzero", "fi", "failed"),
        ("exit=nonzero", "if", "failed"),
        ("exit=nonzero timeout=0.3s", "sleep 100", "failed"),
        ("strict=false", "false\ncd /nope && ls\nfor n in 1; do false; true; done", "passed"),
        ("strict=false", "true\nfalse", "failed"),
        ("strict=false", "exit 3\ntrue", "failed"),
        ("strict=false", "set -e\nfalse\ntrue", "failed"),
        ("strict=false exit=1", "ls /nope\nfalse", "passed"),
        ('input="y"', 'read -r a\n[ "$a" = y ]', "passed"),
        ('instead="false"', "true", "failed"),
        ('instead="true"', "$ nope <NAME>\noutput", "passed"),
        ('known="old"', "true", "failed"),
        ('known="old"', "false", "known"),
        ('known="old"', "touch /etc/nope", "error"),
        ("retries=1", "false", "failed"),
    ],
)
def test_verdict(local_guide, note, text, status):
    results = local_guide.follow(block(text, note))
    assert results.statuses == [status], results.messages


def test_a_retry_starts_in_the_same_folder_and_is_flaky(local_guide):
    text = "mkdir -p a; cd a\necho x >>tries\n[ $(wc -l <tries) = 3 ]"
    first, second = local_guide.follow(block(text, "retries=2"), block("true", "retries=2"))
    assert (first.status, first.flaky, second.status, second.flaky) == ("passed", True, "passed", False)


def test_a_retry_is_judged_by_its_own_output(local_guide):
    text = "[ -e tried ] || { touch tried; echo fine; exit 1; }"
    assert local_guide.follow(block(text, 'retries=1 expect="fine"')).statuses == ["failed"]


def test_skip_and_known_block_nothing_and_always_runs(local_guide):
    results = local_guide.follow(
        block("touch skipped", 'skip="slow"'),
        block("set -e; A=1; false", 'known="old"'),
        block("sleep 100", "timeout=0.3s"),
        block("touch blocked"),
        block('[ -z "$(ls)" ]\n[ $A = 1 ]', "always"),
        block("false", "always"),
    )
    assert results.statuses == ["unchecked", "known", "failed", "blocked", "passed", "failed"]


def test_the_sites_limit_is_an_error(local_guide):
    local_guide.site(limits={"step": "1s"})
    assert local_guide.follow(block("sleep 100", 'known="slow"')).statuses == ["error"]


def test_input_is_for_its_step_alone(local_guide):
    assert local_guide.follow(block("true", 'input="y"'), block("read -r a")).statuses == ["passed", "failed"]


def test_hidden_copy_and_file(local_guide):
    local_guide.write("site_docs/data.bin", "a\0%s\\n")
    results = local_guide.follow(
        '<!-- guidecheck: hidden="mkdir lab; cd lab" -->\n\n<!-- guidecheck: copy=data.bin -->\n\n',
        block("all:\n\techo made", "file=src/Makefile", label="make"),
        block("$ wc -c <~/lab/data.bin\n6\n$ grep -cP '^\\t' src/Makefile\n1"),
        '<!-- guidecheck: hidden="false" -->\n',
    )
    assert results.statuses == ["passed"] * 4 + ["failed"], results.messages
    assert results[-1].line == 20
