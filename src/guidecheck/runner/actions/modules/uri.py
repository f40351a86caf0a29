"""Defines the action `uri`, which asks a web server with curl."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from guidecheck.errors import SiteError
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, Texts, failed, passed
from guidecheck.shell import quote
from guidecheck.sites.fields import Text

_NOT_FOUND = 127
_OURS = ("ansible_facts", "changed", "content", "failed", "json", "msg", "skipped")


def _looking(method: str) -> str:
    if method.upper() not in ("GET", "HEAD"):
        raise ValueError(f"{method} may change something, and checks only look. Write GET or HEAD")
    return method.upper()


class Uri(AnsibleModule):
    """An address that must answer the site with a status."""

    aliases: ClassVar[dict[str, str]] = {"user": "url_username", "password": "url_password"}
    url: Text = Field(description="The address: http or https.")
    method: Annotated[str, AfterValidator(_looking)] = Field(default="GET", description="GET or HEAD.")
    status_code: Texts = Field(default=("200",), description="The statuses that pass. Default: 200.")
    return_content: bool = Field(default=False, description="Register the body as `content`.")
    headers: dict[str, str] = Field(default_factory=dict, description="More headers.")
    body_format: str = Field(default="raw", description="Ignored, as no body is sent.")
    follow_redirects: str = Field(default="safe", description="`none` or `no` leaves a redirection as the answer.")
    timeout: int = Field(default=30, gt=0, description="The most seconds to wait.")
    url_username: str = Field(default="", description="The user, if the server asks for one.")
    url_password: str = Field(default="", description="That user's password.")
    force_basic_auth: bool = Field(default=False, description="Send these two without being asked.")
    validate_certs: bool = Field(default=True, description="Check the server's certificate.")
    ca_path: str = Field(default="", description="A file of certificates to trust, on the site.")
    use_proxy: bool = Field(default=True, description="Use the proxy that the environment names.")

    def run(self, context: Context) -> Outcome:
        # Given on standard input, a password is not in the list of processes.
        done = context.run(f"builtin printf %s {quote(self._settings())} | command curl -q -K -")
        if done.status == _NOT_FOUND:
            raise SiteError("`uri` needs curl, which is not on the site's PATH.")
        *heads, end = re.split(r"\n(?=HTTP/|guidecheck )", "\n" + done.stderr.replace("\r", ""))
        if done.status:
            cause = next(iter(re.findall(r"(?m)^curl: (.*)", done.stderr)), f"status {done.status}")
            return failed(f"{self.url} did not answer: {cause}", status=-1, url=self.url, redirected=False)
        _, status, redirects, url = end.strip().split(" ", 3)
        headers = re.findall(r"(?m)^([\w-]+): *(.*)", heads[-1])
        values: dict[str, Any] = {name.lower().replace("-", "_"): value for name, value in headers}
        # No header may pose as a value of ours.
        values = {name: each for name, each in values.items() if name not in _OURS}
        values |= {"status": int(status), "url": url, "redirected": redirects != "0"}
        values |= {"content": done.stdout} if self.return_content else {}
        with suppress(ValueError):
            values |= {"json": json.loads(done.stdout)} if "json" in values.get("content_type", "") else {}
        if status not in map(str.strip, self.status_code):
            return failed(f"{self.url} answered with status {status}, not {' or '.join(self.status_code)}.", **values)
        return passed(f"{url}: {status}", msg="OK", **values)

    def _settings(self) -> str:
        """Return the request in the form of curl's configuration file."""
        flags = {
            "head": self.method == "HEAD",
            "location": self.follow_redirects.lower() not in ("none", "no"),
            "insecure": not self.validate_certs,
            "anyauth": bool(self.url_username) and not self.force_basic_auth,
            **dict.fromkeys(("silent", "show-error", "globoff"), True),
        }
        values = [
            ("url", self.url),
            ("proto", "=http,https"),
            ("max-time", str(self.timeout)),
            ("output", "/dev/null" if self.method == "HEAD" else ""),
            ("dump-header", "/dev/stderr"),
            ("write-out", "%{stderr}\nguidecheck %{http_code} %{num_redirects} %{url_effective}"),
            ("user", self.url_username and f"{self.url_username}:{self.url_password}"),
            ("cacert", self.ca_path),
            ("noproxy", "" if self.use_proxy else "*"),
            *(("header", f"{name}: {value}") for name, value in self.headers.items()),
        ]
        lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values if value]
        return "\n".join([*lines, *(name for name, is_on in flags.items() if is_on), ""])
