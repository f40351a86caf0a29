import base64
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from guidecheck.errors import InputError
from guidecheck.sites.templates import TemplateError, evaluate

from support.checks import as_named, check


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_let_in = self.headers["Authorization"] == "Basic " + base64.b64encode(b'a:b" \\c').decode()
        self.send_response({"/": 200, "/old": 302, "/own": 200 if is_let_in else 401}.get(self.path, 404))
        headers = {"Content-Type": "application/json", "Location": "/", "WWW-Authenticate": 'Basic realm="a"'}
        for name, value in (headers | {"Skipped": "yes"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps({"asked": self.headers["X-Ask"]}).encode() * (self.command == "GET"))

    do_HEAD = do_GET


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_uri(local_guide):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        head = f"  hosts: all\n  vars: {{at: 'http://127.0.0.1:{server.server_port}'}}\n"
        head += "  environment: {no_proxy: 127.0.0.1}\n"
        try:
            as_named(
                local_guide,
                """
                - {name: passed get, uri: {url: "{{ at }}/old", headers: {X-Ask: "$(a)"}}, register: r}
                - name: passed values
                  assert:
                    that: [r.status == 200, r.json.asked == '$(a)', r.redirected, r is not skipped, r.url == at ~ '/']
                - {name: failed absent, uri: "url={{ at }}/absent"}
                - {name: passed expected, uri: {url: "{{ at }}/absent", method: HEAD, status_code: [200, 404]}}
                - {name: failed moved, uri: {url: "{{ at }}/old", follow_redirects: none}}
                - {name: failed locked, uri: {url: "{{ at }}/own"}}
                - {name: passed let in, uri: {url: "{{ at }}/own", user: a, password: 'b" \\c'}}
                - {name: failed no web, uri: {url: "file://{{ workspace }}"}}
                """,
                head,
            )
        finally:
            server.shutdown()
    with pytest.raises(InputError, match="checks only look"):
        check(local_guide, "- uri: {url: '{{ at }}', method: POST}")


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'10.1.2.3/255.255.0.0' | ansible.utils.ipaddr", "10.1.2.3/16"),
        ("'10.1.2.256' | ansible.utils.ipaddr", False),
        ("'' | ipaddr('bool')", False),
        ("'10.1.2.0/24' | ipaddr('address')", None),
        ("'10.1.2.3/24' | ipaddr('broadcast')", "10.1.2.255"),
        ("['10.1.2.3', '10.9.0.1', 'x'] | ipaddr('10.1.0.0/16')", ["10.1.2.3"]),
        ("['10.1.2.3', '2001:DB8::5'] | ansible.utils.ipv6", ["2001:db8::5"]),
        ("['a', 'b', 'a'] | community.general.counter", {"a": 2, "b": 1}),
        ("{'a': 1, 'b': [{'a': 2, 'c': 3}]} | ansible.utils.remove_keys(target=['a'])", {"b": [{"c": 3}]}),
    ],
)
def test_a_filter_of_a_collection_gives_what_ansible_12_gave(expression, value):
    assert evaluate(expression, {}) == value


def test_a_query_that_ipaddr_does_not_know_is_no_answer():
    with pytest.raises(TemplateError, match="'private'"):
        evaluate("'10.1.2.3' | ipaddr('private')", {})
