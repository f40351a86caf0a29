"""The examples of inference and of the sidecar."""

from manual.examples import examples, names

from guidecheck.pages.model import INFERENCES
from guidecheck.pages.sidecar import KEYS

from support.harness import block


@examples("unedited.md", page="Load Python", commands="--site-depth run")
def test_an_unedited_page_is_followed(reader, page, commands):
    reader.write("docs/hello.md", page.text)
    site = 'connect: ssh://login.example.org\nreplace: {"python/3.11": wavelib/5.1}\n'
    reader.write("checks/sites/mycluster.yml", site)
    output = reader.types(commands)
    assert output.count("inferred by") == 3 and "3 passed" in output


@examples("sidecar.md", sidecar="after:")
def test_a_sidecar(guide, sidecar):
    guide.write("checks/pages/page.yml", sidecar.text)
    guide.write("checks/pages/train.py", "print('Finished')\n")
    guide.page(block("mkdir env"), name="start/conda.md")
    job = block("#!/bin/bash\nls env && test gompei = $USER && python3 train.py", title="run.sh")
    results = guide.follow(block("nano train.py"), job, block("sbatch run.sh"))
    assert results.statuses == ["passed", "unchecked", "passed", "passed"], results.messages


def test_the_tables_have_the_codes_names():
    assert names("unedited.md", "The kinds") == set(INFERENCES)
    assert names("sidecar.md", "The sidecar") == set(KEYS)
