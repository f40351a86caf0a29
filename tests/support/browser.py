"""Chromium for the tests of published pages, kept to this machine, and axe-core."""

import os
import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

AXE = Path(__file__).parents[2] / ".guidecheck/axe/node_modules/axe-core/axe.min.js"
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 640}
#: Options of `opened` for the three ways in which a page must be usable.
VIEWS = {"light": {}, "dark": {"color_scheme": "dark"}, "phone": {"viewport": PHONE}}
_RUN_AXE = """async (within) => {
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
  const { violations } = await axe.run(within, { runOnly, resultTypes: ["violations"], preload: false });
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`));
}"""


def _require(is_there, reason):
    """Skip a test whose tool is missing, except in CI, where that would hide it."""
    if not is_there:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(reason)


@contextmanager
def launched():
    """Yield a Chromium that can resolve no name and reach no address but the loopback's."""
    from playwright.sync_api import sync_playwright

    _require(path := shutil.which("chromium"), "needs chromium on PATH")
    with sync_playwright() as playwright:
        args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=path, args=args)


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    """Serve a folder on loopback, and yield its address, which ends in a slash."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as web:
        Thread(target=web.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{web.server_port}/"
        finally:
            web.shutdown()


@contextmanager
def opened(browser, address, **options):
    """Yield a page in a context of its own. It fails if a script raises an error, or asks another host for anything."""
    faults = []
    usual = {"viewport": DESKTOP, "permissions": ["clipboard-read", "clipboard-write"], "reduced_motion": "reduce"}
    with browser.new_context(**usual | options) as context:
        context.on("weberror", lambda each: faults.append(each.error))
        context.route(
            lambda url: not url.startswith(("http://127.0.0.1:", "file:")),
            lambda to: (faults.append(to.request.url), to.abort()),
        )
        page = context.new_page()
        page.goto(address)
        yield page
    assert not faults, faults


def violations(page, within="html"):
    """Return what axe-core finds against WCAG 2.1 A and AA in the elements that the selector picks."""
    _require(AXE.is_file(), "needs axe-core: run scripts/setup-axe")
    if not page.evaluate("Boolean(window.axe)"):
        page.add_script_tag(path=AXE)
    return page.evaluate(_RUN_AXE, within)
