"""A small project, made-up records of it, and its built guide."""

from datetime import UTC, datetime, timedelta

from bs4 import BeautifulSoup
from mkdocs.commands.build import build
from mkdocs.config import load_config

from guidecheck.publish.guide import CheckedGuide

from support.records import result, write_record

SITE = """\
title: Demo
connect: ssh://demo.example.org
run: [page.md]
vars: {project: test-account-77}
replace: {"<USER>": "{{ user }}", "<PROJECT_NAME>": "{{ project }}", "epochs=100": "epochs=1"}
"""
MKDOCS = """\
site_name: Demo
docs_dir: site_docs
theme: {name: material, font: false, features: [content.code.copy]}
extra: {python: python/3.11}
plugins: [search, guidecheck%s]
markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.snippets
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
"""


class Published:
    def __init__(self, root, page, site=SITE, plugins=""):
        self.root = root
        self.write("site_docs/page.md", page)
        self.write("site_docs/index.md", "# Home\n")
        self.write("checks/sites/demo.yml", site)
        self.write("mkdocs.yml", MKDOCS % plugins)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def report(self, of="page"):
        return CheckedGuide(self.root).report(self.root / f"site_docs/{of}.md")

    def record(self, days_ago=0, target="live", folder=".guidecheck/results", of="page", **changes):
        """Every item passes and prints its site and name, but for `changes`: a Result's fields, by item name.

        `of` names the page.
        """
        results, path = [], f"site_docs/{of}.md"
        for check in self.report(of).checks:
            for item in check.items:
                fields = {"kind": getattr(item, "kind", "probe"), "output": f"{check.site.name} ran {item.name}"}
                fields |= {"path": path} | changes.get(item.name, {})
                results.append(result(item.name, site=check.site.name, target=target, digest=item.digest, **fields))
        when = datetime.now(UTC) - timedelta(days=days_ago)
        write_record(self.root / folder, when, results, run=f"{when:%Y%m%d-%H%M%S}-{of}")
        return f"{when.day} {when:%B %Y}"

    def build(self, strict=True):
        build(load_config(str(self.root / "mkdocs.yml"), strict=strict))
        return self.page()

    def page(self):
        return BeautifulSoup((self.root / "site/page/index.html").read_text(), "html.parser")
