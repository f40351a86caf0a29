"""A docs repository in a temporary folder, whose commands run in this process."""

import json
import subprocess

from typer.testing import CliRunner

from guidecheck.cli import app

from support.harness import Guide, block

BAD = block("srun --time=1h hostname")
GOOD = block("echo fine")
SNIPPETS = "site_name: Guide\ndocs_dir: site_docs\nmarkdown_extensions: [pymdownx.snippets]\n"


class Repository(Guide):
    def git(self, *words):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgSign=false"]
        return subprocess.run(["git", *who, *words], cwd=self.root, check=True, text=True, capture_output=True).stdout

    def files(self, files):
        """Write each file, or remove it if its text is None."""
        for name, text in files.items():
            (self.root / name).unlink() if text is None else self.write(name, text)

    def commit(self, files=None):
        self.files({".gitignore": ".guidecheck/\nwork/\nrecord.json\nbuilt/\n", **(files or {})})
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "A change"]):
            self.git(*words)

    def invoke(self, *args):
        return CliRunner().invoke(app, args, catch_exceptions=False)

    def findings(self, *args):
        return json.loads(self.invoke("lint", "site_docs", "--format=json", *args).stdout)

    def places(self, *args):
        return [f"{row['path']}:{row['line']}" for row in self.findings(*args)]

    def snapshot(self, *modules):
        kinds = {"format": 1, "target": "live", "scheduler": "slurm", "module_system": "lmod"}
        names = {"partitions": {"short": {}}, "modules": {name: {} for name in modules}, "aliases": {}}
        self.write("checks/snapshots/demo.json", json.dumps(kinds | names | {"nodes": [], "default_modules": []}))

    @property
    def entries(self):
        return json.loads((self.root / "checks/baseline.json").read_text())["entries"]
