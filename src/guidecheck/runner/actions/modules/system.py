"""Defines the actions `getent`, `package_facts` and `service_facts`."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, Texts, cause_in, failed, look, passed
from guidecheck.shell import quote
from guidecheck.sites.fields import Text

_WITH_COLONS = ("passwd", "shadow", "group", "gshadow")
_NO_SUCH_KEY = 2
_GETENT_FAILURES = {
    1: "Missing arguments, or database unknown.",
    _NO_SUCH_KEY: "One or more supplied key could not be found in the database.",
    3: "Enumeration not supported on this database.",
}
_MANAGERS = {"apt": "apt", **dict.fromkeys(("rpm", "dnf", "dnf5", "yum", "zypper"), "rpm")}
_LISTINGS = {
    "rpm": r"rpm -qa --qf '%{NAME}\t%{VERSION}\t%{RELEASE}\t%{EPOCH}\t%{ARCH}\n'",
    "apt": r"dpkg-query -W -f '${Package}\t${Version}\t${Architecture}\t${Section}\t${db:Status-Status}\n'",
}


class Getent(AnsibleModule):
    """Entries of one of the system's databases, which become the fact `getent_DATABASE`."""

    database: Text = Field(description="Such as passwd or group.")
    key: str | None = Field(default=None, description="The one entry to get.")
    service: Text | None = Field(default=None, description="The one source to ask, such as files.")
    split: Text | None = Field(default=None, description="What stands between an entry's fields.")
    fail_key: bool = Field(default=True, description="Fail if there is no such entry.")

    def run(self, context: Context) -> Outcome:
        words = [*(["-s", self.service] if self.service else []), "--", self.database]
        done = look(context, "getent " + " ".join(map(quote, words + ([] if self.key is None else [self.key]))))
        fact = f"getent_{self.database}"
        if done.status == _NO_SUCH_KEY and not self.fail_key:
            return passed(ansible_facts={fact: {self.key: None}}, msg=_GETENT_FAILURES[_NO_SUCH_KEY])
        if done.status:
            message = _GETENT_FAILURES.get(done.status, cause_in(done))
            return failed(f"getent {self.database} {self.key or ''}".strip() + f": {message}", msg=message)
        entries: dict[str, list[list[str]]] = {}
        for line in filter(str.strip, done.stdout.splitlines()):
            name, *fields = line.split(self.split or (":" if self.database in _WITH_COLONS else None))
            entries.setdefault(name, []).append(fields)
        return passed(ansible_facts={fact: {name: each if each[1:] else each[0] for name, each in entries.items()}})


class PackageFacts(AnsibleModule):
    """The installed packages, which become the fact `packages`."""

    manager: Texts = Field(default=("auto",), description="auto, apt or rpm.")
    strategy: Literal["first", "all"] = Field(default="first", description="Ask the first that has packages, or all.")

    @field_validator("manager")
    @classmethod
    def _is_known(cls, managers: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := {each.lower() for each in managers} - {"auto", *_MANAGERS}:
            raise ValueError(f"the packages of {min(unknown)} cannot be listed. Use auto, apt or rpm")
        return managers

    def run(self, context: Context) -> Outcome:
        names = [name.lower() for name in self.manager]
        packages: dict[str, list[dict[str, Any]]] = {}
        for source in _LISTINGS if "auto" in names else dict.fromkeys(_MANAGERS[name] for name in names):
            done = look(context, _LISTINGS[source])
            if done.status and done.stdout:
                return failed(f"Cannot list all packages: {cause_in(done)}.")
            for line in done.stdout.splitlines():
                if package := _package(source, line.split("\t")):
                    packages.setdefault(package["name"], []).append(package | {"source": source})
            if packages and self.strategy == "first":
                break
        if not packages:
            return failed(f"Could not detect a supported package manager from the following list: {names}")
        return passed(f"{len(packages)} packages are installed.", ansible_facts={"packages": packages})


def _package(source: str, fields: list[str]) -> dict[str, Any]:
    if source == "apt":
        is_there = fields[-1] not in ("not-installed", "config-files")
        return dict(zip(("name", "version", "arch", "category"), fields, strict=False)) if is_there else {}
    name, version, release, epoch, arch = (None if each == "(none)" else each for each in fields)
    return {"name": name, "version": version, "release": release, "epoch": epoch and int(epoch), "arch": arch}


class ServiceFacts(AnsibleModule):
    """The services and their states, which become the fact `services`."""

    def run(self, context: Context) -> Outcome:
        listing = "systemctl --no-pager --no-legend --plain --full --type service --all"
        done = look(
            context,
            'PATH=$PATH:/usr/sbin:/sbin; type -P chkconfig >/dev/null || service --status-all 2>&1; printf "\\0"\n'
            f'[[ -d /run/systemd/system ]] || {{ printf "\\0"; exit; }}\n'
            f'{listing} list-units && printf "\\0" && {listing} list-unit-files',
        )
        if done.status:
            return failed(f"Cannot list the services: {cause_in(done)}.")
        if not (services := services_in(*done.stdout.split("\0"))):
            return failed("Failed to find any services.")
        return passed(f"There are {len(services)} services.", ansible_facts={"services": services})


def services_in(scripts: str, units: str, unit_files: str) -> dict[str, dict[str, str]]:
    """Return the services in the listings of `service --status-all` and of systemd's units and unit files."""
    services = {
        name: {"name": name, "state": "running" if sign == "+" else "stopped", "source": "sysv"}
        for sign, name in re.findall(r"^ *\[ ([-+]) \] +(\S+)$", scripts, re.MULTILINE)
    }
    files = dict(re.findall(r"^(\S+\.service) +(\S+)", unit_files, re.MULTILINE))
    for name, status in files.items():
        state = "unknown" if name.endswith("@.service") else "inactive"
        services[name] = {"name": name, "state": state, "status": status, "source": "systemd"}
    for name, load, active, sub in re.findall(r"^\W*(\S+\.service) +(\S+) +(\S+) +(\S+)", units, re.MULTILINE):
        fault = next((each for each in (load, active) if each in ("not-found", "masked", "failed")), "")
        state = "running" if sub == "running" else "stopped"
        services[name] = {"name": name, "state": state, "status": fault or files.get(name, active), "source": "systemd"}
    return services
