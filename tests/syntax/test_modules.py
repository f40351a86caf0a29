import shlex
import subprocess

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from guidecheck.shell import script
from guidecheck.syntax.modules import ModuleCall, is_literal, module_calls, read_call

CASES = {
    "module load a/1 'b'": ModuleCall(0, ("a/1", "b")),
    "module -w 80 --ignore_cache add a/ >/dev/null": ModuleCall(0, ("a",)),
    "module load a @1.2 +debug mpi=red": ModuleCall(0, ("a@1.2",)),
    "ml a -b c": ModuleCall(0, ("a", "c"), ("b",)),
    "ml -b": ModuleCall(0, (), ("b",)),
    "ml load a": ModuleCall(0, ("a",)),
    "module swap a b/2": ModuleCall(0, ("b/2",), ("a",), is_swap=True),
    "module switch b/2": ModuleCall(0, ("b/2",), is_swap=True),
    "module rm a b": ModuleCall(0, (), ("a", "b")),
    "ml try-load a": ModuleCall(0, ("a",), is_optional=True),
    "ml purge": ModuleCall(0, clears=True),
    "ml": ModuleCall(0),
    "ml -t spider a": ModuleCall(0),
    "module load --help a": ModuleCall(0),
    "module a": ModuleCall(0),
    "echo module load a\nif true; then module load $B; fi": ModuleCall(1, ("$B",)),
}


@pytest.mark.parametrize("text", CASES)
def test_what_a_command_changes(text):
    assert module_calls(text) == [CASES[text]]


def test_a_name_that_the_shell_expands_is_not_literal():
    assert [is_literal(name) for name in ("g++/1.2-x", "a/$V", "a/{1,2}", "`b`")] == [True, False, False, False]


WORDS = "load lo add swap sw swi rm try-load purge av spider is-loaded sl stash a b/1 c/ -b -t -w --force -h +v k=v @2"


@settings(derandomize=True, max_examples=15, deadline=None, phases=[Phase.generate])
@given(
    st.lists(
        st.tuples(st.sampled_from(["module", "ml"]), st.lists(st.sampled_from(WORDS.split()), max_size=4)),
        min_size=40,
        max_size=40,
    )
)
def test_the_shell_reads_a_command_as_python_does(commands):
    commands = [[name, *words] for name, words in commands]
    lines = (f'__gc_names=(); __gc_wanted {shlex.join(words)}; echo "${{__gc_names[*]}}"' for words in commands)
    text = "\n".join([script("shell", "modules.sh"), *lines])
    done = subprocess.run(["/bin/bash"], input=text, text=True, capture_output=True, env={})
    wanted = ["" if call.is_optional else " ".join(call.loads) for call in map(read_call, commands)]
    assert (done.stdout.splitlines(), done.stderr) == (wanted, "")
