import os
import shlex
import shutil
from dataclasses import replace

import pytest
from manual.examples import read, ssh_settings

from guidecheck.plan import plan_page
from guidecheck.runner import Access, PageRun, Run
from guidecheck.shell import Route
from guidecheck.sites import Project

from support.harness import BIN, Guide


class Reader(Guide):
    """Someone with an empty project, who types what the manual says. Every host is the shared rehearsal."""

    def __init__(self, folder, remote):
        super().__init__(folder / "project", remote)
        shutil.rmtree(self.root / "checks")
        self.terminal = Guide(folder / "terminal")
        self.reach(remote)
        # The commands get a user's environment, in place of the new home and the shims that a page's shell has.
        kept = ("HOME", "USER", "LANG", "TMPDIR", "XDG_CACHE_HOME", "PYTHONPATH")
        user = [f"{name}={os.environ[name]}" for name in kept if name in os.environ]
        user += [f"PATH={self.terminal.root}/ssh:{os.environ['PATH']}", "PYTEST_ADDOPTS=-p no:hypothesispytest"]
        for name in ("guidecheck", "mkdocs", "pytest"):
            self._program(f"bin/{name}", "env", "-i", *user, BIN / name)

    def reach(self, remote):
        """Whatever host or user an example names, ssh goes to this cluster, on loopback."""
        config = self.terminal.write("ssh_config", "Host *\n" + ssh_settings(remote))
        self._program("ssh/ssh", shutil.which("ssh"), "-F", config, "-o", "User=student")

    def types(self, example, **site):
        """Run a block as a step of the manual's own page, on local://, and give its output."""
        self.terminal.site(setup=f"cd {shlex.quote(str(self.root))}; PATH={self.terminal.root}/bin:$PATH", **site)
        chosen, run_id = Project(self.terminal.root).site("demo"), Run.new_id()
        plan = plan_page(replace(read(example.page), blocks=(example.block,)), chosen)
        (scratch := self.terminal.root / run_id).mkdir()
        run = PageRun(Access(Run(run_id, self.terminal.root, scratch), chosen, Route()), plan, example.page)
        try:
            [result] = (run.result(step.name) for step in plan.steps)
        finally:
            run.close()
        assert result.status == "passed", f"{example.page}:{result.line}: {result.message}\n{result.output}"
        return result.output

    def _program(self, name, *words):
        self.terminal.write(name, f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n').chmod(0o755)


@pytest.fixture
def reader(tmp_path, remote):
    return Reader(tmp_path, remote)
