"""A project in a temporary folder, and two ways to run it: in this process, or through pytest as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from guidecheck.pages import read_page
from guidecheck.plan import plan_page
from guidecheck.runner import Access, PageRun, Run
from guidecheck.shell import Route
from guidecheck.sites import Project

BIN = Path(sys.executable).parent


def block(text, note="", label="bash", title=""):
    """A fence, with an annotation above it."""
    comment = f"<!-- guidecheck: {note} -->\n" if note else ""
    options = f' title="{title}"' if title else ""
    return f"{comment}```{label}{options}\n{textwrap.dedent(text).strip(chr(10))}\n```\n\n"


class Results(list):
    @property
    def statuses(self):
        return [str(result.status) for result in self]

    @property
    def messages(self):
        return "\n".join(result.message for result in self)


class Remote:
    """A running rehearsal, which a test treats as a live site. Its route shares one login."""

    def __init__(self, cluster, route):
        self.cluster, self.route = cluster, route

    def sh(self, command, check=True):
        """Run a command as the account's owner would, in the real home."""
        done = subprocess.run([*self.route.ssh(), "bash -l"], input=command, text=True, capture_output=True, timeout=60)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout


@dataclass
class Finished:
    returncode: int
    output: str
    record: dict

    @property
    def results(self):
        return self.record["results"]

    @property
    def statuses(self):
        return [result["status"] for result in self.results]

    @property
    def kept(self):
        """The first workspace that the terminal says was kept."""
        return self.output.split("workspace kept in\n")[1].partition("\n")[0].strip()


class Guide:
    """One site, `demo`: on `remote` if that is given, else on local://."""

    def __init__(self, root, remote=None):
        self.root, self.remote = root, remote
        self.write("pytest.ini", "[pytest]\n")
        self.site()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def site(self, name="demo", limits=None, **keys):
        """Write the site file. The scheduler is asked often, so that tests are quick."""
        if self.remote:
            place = {"connect": f"ssh://{self.remote.cluster.host}"}
        else:
            place = {"connect": "local://", "workspace": str(self.root / "work")}
        values = {**place, "hosts": ["login.example.org"], "run": ["*.md"], **keys}
        values["limits"] = {"poll": 0.2, "step": "60s", "queue_wait": "60s", **(limits or {})}
        YAML(typ="safe").dump(values, self.write(f"checks/sites/{name}.yml", ""))

    def page(self, *blocks, name="page.md"):
        """The first block begins on line 3."""
        return self.write(f"site_docs/{name}", "# Guide\n\n" + "".join(blocks))

    def follow(self, *blocks):
        """Follow a page in this process, and give its results."""
        page, site = read_page(self.page(*blocks)), Project(self.root).site("demo")
        run_id = Run.new_id()
        (scratch := self.root / f"scratch-{run_id}").mkdir()
        access = Access(Run(run_id, self.root, scratch), site, self.remote.route if self.remote else Route())
        plan = plan_page(page, site)
        run = PageRun(access, plan, "site_docs/page.md")
        try:
            return Results(run.result(step.name) for step in plan.steps)
        finally:
            run.close()

    def start(self, *args, sites=("demo",), **options):
        """Start pytest, in a process group of its own."""
        config = [f"--ssh-config={self.remote.cluster.ssh_config}"] if self.remote else []
        chosen = [word for site in sites for word in ("--site", site)]
        (self.root / "record.json").unlink(missing_ok=True)
        argv = [BIN / "pytest", *chosen, *config, "--site-report=record.json", "-p", "no:hypothesispytest", *args]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
        return subprocess.Popen(argv, cwd=self.root, env=_environment(), start_new_session=True, **streams)

    def finish(self, process):
        output = process.communicate(timeout=600)[0]
        record = self.root / "record.json"
        return Finished(process.returncode, output, json.loads(record.read_text()) if record.exists() else {})

    def pytest(self, *args, sites=("demo",)):
        return self.finish(self.start(*args, sites=sites))

    def cli(self, *args, **options):
        argv = [BIN / "guidecheck", *args]
        return subprocess.run(argv, cwd=self.root, env=_environment(), text=True, capture_output=True, **options)


def _environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_") and name != "CI"}
