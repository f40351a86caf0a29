import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture(autouse=True)
def _no_real_addresses(monkeypatch):
    for name in ("GUIDECHECK_NOTIFY", "GUIDECHECK_NOTIFY_FILE", "GUIDECHECK_RESULTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def inbox():
    """A web hook on loopback. It keeps each message with its `path`, and refuses the paths in `down`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path not in server.down:
                server.messages.append({**message, "path": self.path})
            self.send_response(503 if self.path in server.down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.down, server.url = [], set(), f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
