from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from guidecheck.blocks.commands import as_written, masked, simple_commands
from guidecheck.blocks.reader import read_block
from guidecheck.blocks.requests import job_requests
from guidecheck.pages import Block, parse_page

from support.harness import block

TRANSCRIPT = """
$ cat > job.sh <<EOF
#!/bin/bash
#SBATCH -A <project>
module load a
EOF
$ cat other.sh
#!/bin/bash
#SBATCH -t 5
$ sbatch -p <name of it> \\
    job.sh
sbatch: error: invalid partition
"""


def read(text, **options):
    return read_block(parse_page(block(text), Path("a.md")).blocks[0], **options)


def test_each_script_has_its_place_its_name_and_its_lines_on_the_page():
    scripts = read(TRANSCRIPT)
    assert [(each.place, each.name, each.page_lines[0], each.is_refused) for each in scripts] == [
        ("prompt", None, 2, False),
        ("here-document", "job.sh", 3, False),
        ("prompt", None, 7, False),
        ("listing", "other.sh", 8, False),
        ("prompt", None, 10, True),
    ]
    options = [request.options[0].name for each in scripts for request in job_requests(each)]
    assert options == ["account", "time"]


def test_each_word_has_its_line_and_a_placeholder_is_one_word():
    [command] = simple_commands(masked(read(TRANSCRIPT)[-1]))
    assert [as_written([word]) for word in command.words] == ["sbatch", "-p", "<name of it>", "job.sh"]
    assert command.lines == (10, 10, 10, 11)


def test_a_here_document_is_no_part_of_the_commands_around_it():
    outer = read("cat >notes <<EOF\nmodule load a\nEOF\nmodule load b")[0]
    assert [each.words for each in simple_commands(masked(outer))] == [("cat",), ("module", "load", "b")]


def test_a_replacement_of_several_lines_stays_on_its_own_line():
    [script] = read("true\nLOADS\nfalse", fill=lambda line: line.replace("LOADS", "ml a\nml b"))
    assert [each.lines[0] for each in simple_commands(masked(script))] == [2, 3, 3, 4]


PIECES = ["$ ", "cat f", " <<E", "E", "\n", "\n", "#!/bin/bash", "#SBATCH -t 1", "<a b>", "'", "\\", " ", "srun", ">"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_lines_within_its_block(text):
    for script in read_block(Block(1, 2, text, "bash"), fill=str):
        job_requests(script)
        for command in simple_commands(masked(script)):
            assert all(2 <= line <= 3 + text.count("\n") for line in command.lines)
