"""Pages as people write them. In the tables, `#!!` marks the line that must be blamed, and `---` parts blocks."""

import pytest

from guidecheck.errors import SiteError
from guidecheck.runner.steps import preparation

from support.harness import Guide, block

FAILING = {
    "left of &&": "true\ncd /nope && ls #!!\ntrue",
    "in a continued chain": "true &&\n  ls /nope && #!!\n  true\ntrue",
    "in a loop": "for n in 1 2; do\n  cd /nope && ls #!!\n  true\ndone",
    "in a piped loop": "echo a | while read -r n; do\n  false #!!\n  true\ndone",
    "in a case": "case a in\n  a)\n    false #!!\n    true;;\nesac",
    "in a timed group": "time {\n  cd /nope && ls #!!\n  true\n}",
    "in a timed subshell": "time (\n  false #!!\n  true\n)",
    "in a subshell": "(\n  false #!!\n  true\n)",
    "in an export": "true\nexport A=$(ls /nope) #!!\ntrue",
    "in an earlier function": "f() {\n  false #!!\n  true\n}\n---\ntrue\nf",
    "in a function's subshell": "f() (\n  false #!!\n  true\n)\n---\ntrue\nf",
    "in a function that is also a test": "f() {\n  cd /nope #!!\n  true\n}\nif f; then :; fi\n---\nf",
    "in a function after a subshell": "f() {\n  x=$(true)\n  false #!!\n  true\n}\n---\nf",
    "after a long pipeline": "echo a | cat | cat\ncd /nope && ls #!!\ntrue",
    "an unaliased command": "echo a\n\\ls /nope && ls #!!\ntrue",
    "after a here-document": "cat >a <<EOF\nx\n\nEOF\nfalse #!!",
    "a here-document's command": "cat >/dev/null/a <<EOF && true #!!\nx\nEOF\ntrue",
    "after accents": "echo é ü 日本 && cd /nope && echo é #!!\ntrue",
    "a redirection": "while read -r n; do :; done </nope #!!\ntrue",
    "a sourced file": "echo false >a\n. ./a #!!\ntrue",
    "a bad expansion": "echo ${nope?} #!!\ntrue",
    "a division by zero": "echo $((1 / 0)); true #!!\ntrue",
    "a read-only variable": "readonly A=1\nA=2; true #!!\ntrue",
    "a question with no answer": "read -rp 'Go on? ' a #!!",
    "pipefail": "set -o pipefail\n---\nfalse | true #!!\ntrue",
    "pipefail and a closed pipe": "set -eo pipefail\nyes | head -1; true #!!",
    "set -eux": "set -eux\n---\ntrue\nfalse #!!\ntrue",
    "set -u": "set -u\n---\necho $nope #!!\ntrue",
    "set +eE": "set +eE\nf() {\n  false #!!\n  true\n}\nf",
    "posix mode": "set -o posix\n---\nfalse; true #!!",
    "exit": "true\nexit 3 #!!\ntrue",
    "exec": "true\nexec false #!!\ntrue",
    "a killed shell": "kill -9 $$ #!!\ntrue",
    "exec >log": "exec >log 2>&1\n---\nfalse; true #!!",
    "its own ERR trap": "trap 'echo oops' ERR\n---\nfalse; true #!!",
    "a lower-case trap": "trap 'echo oops' err\n---\nfalse; true #!!",
    "a sourced ERR trap": "echo 'trap : ERR' >a; . ./a\n---\nfalse; true #!!",
    "an EXIT trap that exits": "trap 'exit 0' EXIT\n---\nexit 3 #!!",
    "INT ignored": "trap '' INT\n---\nwhile :; do\n  false #!!\ndone",
    "INT trapped": "trap 'echo bye' INT TERM\n---\nwhile :; do\n  false #!!\ndone",
    "IFS and PATH": "IFS=0123456789 PATH=\n---\ncd /nope && true #!!\ntrue",
    "functions named like builtins": "kill() { :; }; printf() { :; }; read() { :; }\n---\nwhile :; do false; done #!!",
    "aliases named like builtins": "alias set=: local=: return=: eval=: kill=:\n---\nf() { false; true; }; f #!!",
    "bad syntax": "touch a\nfi #!!\ntrue",
    "an open quote": "true\necho it's #!!",
    "beside hard syntax": "exec 3<>a\ncd /nope && ls #!!\ntrue",
    "in a loop with hard syntax": "for n in 08; do\n  : $((10#$n)) 3<>a\n  cd /nope && ls #!!\n  true\ndone",
    "on a line with hard syntax": "cd /nope && echo ${a:-(none)} $[1+1] 3<>a; true #!!",
    "after two here-documents": "cat <<A <<B\na\nA\nb\nB\ncd /nope && ls; true #!!",
    "wrong output": "$ echo 1\n1\n$ echo 42 #!!\n4",
    "another command's output": "$ echo a\n$ echo b #!!\na",
}
PASSING = {
    "guards": "false || true\nif false; then :; fi\n[ -f x ] && false\n! false\nuntil true; do :; done",
    "a guard in a loop": "for n in a b; do\n  [ -f $n ] && cat $n\ndone",
    "a guard beside hard syntax": "for n in 08; do\n  : $((10#$n)) 3<>a\n  [ -f $n ] && cat $n\ndone",
    "a guarded group": "{ false; cd /nope && ls; } || true\n(false; false) || true",
    "a function as a test": "f() { cd /nope && ls; }\n---\nif f; then false; fi",
    "others' scripts count by status": "printf 'false\\ntrue\\n' | dd of=a\n. ./a\nbash a\necho oops >&2",
    "strict options": "set -euxo pipefail\n---\nA=1\n---\n$ echo $A\n1",
    "odd options": "set -aCfHm -o history\nshopt -s nocasematch extglob nullglob failglob\n---\n$ echo a\na",
    "a log": 'exec >log 2>&1\n---\necho a\n---\n[ "$(cat log)" = a ]',
    "a log and the screen": "exec > >(tee log) 2>&1\n---\n$ echo a\na",
    "nothing set": "unset HOME PATH PWD; set -u\n---\necho a",
    "a process id": "$ sleep 100 &\n[1] 12345",
    "descriptors": "exec 3>a 4>&1 9>b 10>c 11>d 12>e\n---\n$ echo a\na",
    "exec <file": "echo false >a\nexec <a\n---\ntrue",
    "a new shell": "echo 'export A=1' >>~/.bashrc\nexec bash\n---\n$ echo $A\n1",
    "a prompt of its own": "PS1='\\u> ' PROMPT_COMMAND='false; echo x'\n---\nfalse || true\n---\ntrue",
    "a DEBUG trap": "trap 'last=$BASH_COMMAND' DEBUG\n---\ntrue",
    "cd redefined": 'cd() { builtin cd "$@" && ls; }\nalias ls="ls -F" echo="echo -e"\n---\ncd /\necho a',
    "a logout": "touch a\nexit\n---\nls a",
    "the background": "sleep 100 &\ntrue &\n---\nkill %1",
    "a removed folder": "mkdir a; cd a; rmdir ../a\n---\ncd",
    "ls in columns": "$ touch a b c\n$ ls\na  b  c",
    "wrapped output": "$ echo one two three\none two\n   three",
    "no last newline": "$ printf a\na\n$ cat\n$ printf 'b\\0\\377' >&2",
}


def follow(guide, text):
    return guide.follow(*(block(part) for part in text.split("\n---\n")))


@pytest.mark.parametrize("text", FAILING.values(), ids=FAILING)
def test_an_unguarded_failure_is_blamed_on_its_line(local_guide, text):
    local_guide.site(limits={"step": "5s"})
    results = follow(local_guide, text)
    lines = (local_guide.root / "site_docs/page.md").read_text().split("\n")
    assert results.statuses == ["passed"] * text.count("\n---\n") + ["failed"], results.messages
    assert "#!!" in lines[results[-1].line - 1], results.messages


@pytest.mark.parametrize("text", PASSING.values(), ids=PASSING)
def test_what_works_for_a_reader_passes(local_guide, text):
    local_guide.site(limits={"step": "5s"})
    results = follow(local_guide, text)
    assert results.statuses == ["passed"] * (text.count("\n---\n") + 1), results.messages


def test_a_failure_names_its_line_and_blocks_the_rest(local_guide):
    results = local_guide.follow(block("true\nls /nope\ntrue"), block("true"))
    assert results.statuses == ["failed", "blocked"]
    assert (results[0].line, results[0].command) == (5, "ls /nope")


def test_a_fault_in_preparing_the_next_step_is_not_this_steps(local_guide, monkeypatch):
    real = preparation.instrument

    def instrument(text, *rest):
        if "second" in text:
            raise SiteError("It cannot be prepared.")
        return real(text, *rest)

    monkeypatch.setattr(preparation, "instrument", instrument)
    results = local_guide.follow(block("echo first"), block("echo second"))
    assert results.statuses == ["passed", "error"], results.messages


def test_a_step_that_was_prepared_is_not_run_after_a_failure(local_guide, tmp_path):
    results = local_guide.follow(block("$ echo a\nb", label="console"), block(f"touch {tmp_path}/ran"))
    assert results.statuses == ["failed", "blocked"] and not (tmp_path / "ran").exists()


def test_a_traceback_at_pythons_prompt_fails_at_its_line(local_guide):
    results = local_guide.follow(block(">>> a = 2\n>>> a\n2", label="pycon"), block(">>> a\n>>> a / 0", label="pycon"))
    assert results.statuses == ["passed", "failed"]
    assert results[1].line == 11


def test_a_file_is_written_whatever_the_page_did_to_its_shell(local_guide):
    results = local_guide.follow(
        block("D='a b'; set -Ceu; mkdir() { false; }; alias dirname=false; PATH=/nope"),
        block("100% $HOME \\n `é`", label="text", title="~/$D/c.txt"),
        block('$ echo "$(<"a b/c.txt")"\n100% $HOME \\n `é`'),
    )
    assert results.statuses == ["passed"] * 3, results.messages


def test_the_accounts_own_start_up_files_stay_out(tmp_path, own_cluster):
    remote = own_cluster()
    remote.sh("for f in .bashrc .bash_profile; do echo 'export MINE=1 PATH=/mine:$PATH; echo Hello' >~/$f; done")
    results = Guide(tmp_path, remote).follow(
        block('[ -z "${MINE-}" ]\n[[ $PATH != */mine* ]]\n[ "$PWD" = ~ ]\n[ -z "$(ls)" ]\nmodule load wavelib')
    )
    assert results.statuses == ["passed"], results.messages
