"""A guide with a page in each state, for the tests in a browser."""

from guidecheck.results.diagnosis import Diagnosis

from support.harness import block
from support.published import SITE, Published

MATERIAL = """\
theme:
  name: material
  font: false
  features: [content.code.copy, content.tabs.link, navigation.instant, navigation.tabs, navigation.tabs.sticky,
             navigation.tracking]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, toggle: {icon: material/weather-night, name: Dark}}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, toggle: {icon: material/weather-sunny, name: Light}}
"""
_SETTINGS = """\
site_name: Demo
site_url: {address}
docs_dir: site_docs
plugins: [search, guidecheck: {{show: {show}}}]
markdown_extensions:
  - admonition
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.tabbed: {{alternate_style: {is_material}}}
"""
WHY = Diagnosis(
    "module load wavelib/5.1",
    "The module `wavelib/5.1` has been retired.",
    "Load `wavelib/5.4`, which has taken its place.",
    "`module` exited with status 1.\n" + "/a/long" * 30 + "\nand more" * 24,
)
FAILED = {
    "status": "failed",
    "command": WHY.command,
    "message": f"{WHY.cause}\n{WHY.detail}\n{WHY.cure}",
    "details": WHY.as_details(),
}
_PROSE = '<p style="height: 1200px">Words to scroll past.</p>\n\n'


def _inside(opening, *parts):
    return f"{opening}\n\n" + "".join(f"    {line}\n" for line in "\n".join(parts).splitlines()) + "\n"


def _tabs(**contents):
    return "".join(_inside(f'=== "{title}"', text) for title, text in contents.items())


_LOAD = block(WHY.command, "id=load")
_LONG = block("true\n" * 60 + WHY.command, "id=load")
_STEPS = block("id <USER>", "id=who") + _PROSE + "## Load\n\n" + _LOAD + block("hostname", "id=last") + _PROSE
_FOLDED = _inside('??? note "More"', _tabs(Pip=block("echo pip"), Conda=_LOAD))
PAGES = {
    "page": _STEPS,
    "failing": _STEPS,
    "stale": _STEPS,
    "never": _STEPS,
    "long": _PROSE + _tabs(First=block("true"), **{"Second way": _LONG}) + _PROSE,
    "tabs": _tabs(Old=block("echo old"), New=block("echo new", "id=new"))
    + _PROSE
    + _tabs(Old=block("echo older"), New=_FOLDED)
    + _PROSE,
    "inline": "Run `id <username>`.\n\n" + _tabs(Old="Run `mkdir b`.", New="Run `mkdir b`."),
    "files": block("cat > job.sh <<'END'\n#!/bin/bash\n\techo $HOME <PROJECT_NAME>\nEND")
    + block("cat > now.txt <<END\n$(date)\nEND")
    + block("cd <YOUR_FOLDER>", title="go.sh"),
}


def sample_guide(root, address, theme=MATERIAL, show="all"):
    """Build the guide into `root/site`, to be served at that address."""
    site = SITE.replace("[page.md]", f"[{', '.join(f'{name}.md' for name in PAGES)}]")
    guide = Published(root, "", site + "tabs: [New, Conda, '*']\ninfer: [inline]\n")
    settings = _SETTINGS.format(address=address, show=show, is_material=theme == MATERIAL)
    guide.write("mkdocs.yml", settings + theme)
    for name, text in PAGES.items():
        guide.write(f"site_docs/{name}.md", f"# A page\n\n{text}")
    guide.write("site_docs/index.md", "# Home\n\n[Onward](tabs.md#gc-demo-load)\n\n<!-- guidecheck-sites -->\n")
    guide.record(who={"adaptations": ("`<USER>` stands for student",), "seconds": 2})
    guide.record(9, of="stale")
    guide.record(of="failing", load=FAILED, last={"status": "blocked", "message": "`load` did not pass."})
    guide.record(of="long", **{"load[Second way]": FAILED})
    guide.record(of="tabs", load=FAILED)
    guide.record(of="inline")
    guide.build()
    return guide
