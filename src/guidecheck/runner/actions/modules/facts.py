"""Gathers a machine's facts under Ansible's names, and defines the action `setup`."""

import ipaddress
import posixpath
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone
from fnmatch import fnmatchcase
from typing import Any, NoReturn

from pydantic import Field

from guidecheck.errors import SiteError
from guidecheck.files import script
from guidecheck.runner.actions.action import Outcome
from guidecheck.runner.actions.context import Context
from guidecheck.runner.actions.modules.base import AnsibleModule, Texts, cause_in, passed
from guidecheck.shell import quote

#: For each ID in /etc/os-release, Ansible's names for the distribution and for its family.
_DISTRIBUTIONS = {
    "almalinux": ("AlmaLinux", "RedHat"),
    "amzn": ("Amazon", "RedHat"),
    "arch": ("Archlinux", "Archlinux"),
    "centos": ("CentOS", "RedHat"),
    "debian": ("Debian", "Debian"),
    "fedora": ("Fedora", "RedHat"),
    "ol": ("OracleLinux", "RedHat"),
    "opensuse-leap": ("openSUSE Leap", "Suse"),
    "rhel": ("RedHat", "RedHat"),
    "rocky": ("Rocky", "RedHat"),
    "sles": ("SLES", "Suse"),
    "sles_hpc": ("SLES", "Suse"),
    "ubuntu": ("Ubuntu", "Debian"),
}
_DMI = (
    "bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor board_version "
    "chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial product_uuid "
    "product_version"
)
_NOT_GATHERED = (
    "default_ipv6 device_links devices fibre_channel_wwn form_factor hostnqn is_chroot iscsi_iqn local "
    "locally_reachable_ips lsb lvm python python_version system_capabilities virtualization_role virtualization_type"
)
_LINK_TYPES = {"1": "ether", "32": "infiniband", "772": "loopback"}


class NotGathered:
    """Stands for a fact that Ansible has and we lack. It counts as defined, or `default` would hide the lack."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return "(not gathered)"

    def _refuse(self, *_: object) -> NoReturn:
        raise SiteError(f"guidecheck does not gather the fact {self._name}. Register what a command says of it.")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    __str__ = __bool__ = __len__ = __iter__ = __contains__ = __getitem__ = __eq__ = __hash__ = _refuse


def gather(context: Context) -> dict[str, Any]:
    """Return the facts of the context's machine, by the names that they have within `ansible_facts`."""
    source = quote(script("runner.actions.modules", "facts.sh"))
    done = context.run(f"command env -0; builtin printf '\\0'; LC_ALL=C \"$BASH\" --norc -c {source}")
    environment, _, rest = done.stdout.partition("\0\0")
    parts = rest.split("\0")
    said = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=False))
    if done.status or not said.get("uname"):
        raise SiteError(f"Cannot gather facts: {cause_in(done)}.")
    pairs = (each.partition("=") for each in environment.split("\0"))
    return facts_in(said) | {"env": {name: value for name, _, value in pairs if not name.startswith("BASH_FUNC_")}}


def as_variables(facts: Mapping[str, Any], earlier: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return the variables that a module's `ansible_facts` sets, given the `ansible_facts` so far."""
    short = {name.removeprefix("ansible_"): value for name, value in facts.items()}
    return {**facts, "ansible_facts": {**(earlier or {}), **short}}


def facts_in(said: Mapping[str, str]) -> dict[str, Any]:
    """Return the facts that follow from the parts that facts.sh printed."""
    facts: dict[str, Any] = {name: NotGathered(name) for name in _NOT_GATHERED.split()}
    for read in (_system, _distribution, _account, _memory, _processors, _network, _mounts, _date):
        facts |= read(said)
    return facts


class Setup(AnsibleModule):
    """The machine's facts, gathered anew."""

    filter: Texts = Field(default=(), description="Globs, of which a fact's name must match one.")
    gather_subset: Texts = Field(default=("all",), description="Ignored: all facts are gathered.")
    gather_timeout: int = Field(default=10, description="Ignored.")

    def run(self, context: Context) -> Outcome:
        facts = {
            f"ansible_{name}": value
            for name, value in gather(context).items()
            if any(fnmatchcase(each, glob) for glob in self.filter or "*" for each in (name, f"ansible_{name}"))
        }
        return passed(ansible_facts=facts)


def _settings(text: str) -> dict[str, str]:
    return {name: value.strip("\"' ") for name, value in re.findall(r"^([^#=\s]+)=(.*)$", text, re.MULTILINE)}


def _system(said: Mapping[str, str]) -> dict[str, Any]:
    system, node, kernel, machine = said["uname"].split()
    names = said["names"].partition("\n")[0].split()[1:] or [node]
    fqdn = next((name for name in names if "." in name), names[0])
    dmi = {posixpath.basename(path): value for path, value in _settings(said["dmi"]).items()}
    options: dict[str, list[str | bool]] = {}
    for name, has_value, value in (word.partition("=") for word in said["/proc/cmdline"].split()):
        options.setdefault(name, []).append(value if has_value else True)
    selinux = {"status": "disabled"}
    if mode := {"0": "permissive", "1": "enforcing"}.get(said["/sys/fs/selinux/enforce"]):
        config = _settings(said["/etc/selinux/config"])
        selinux = {"status": "enabled", "mode": mode, "config_mode": config.get("SELINUX", "unknown")}
        selinux["type"] = config.get("SELINUXTYPE", "unknown")
    return {
        "system": system,
        "nodename": node,
        "hostname": node.partition(".")[0],
        "fqdn": fqdn,
        "domain": fqdn.partition(".")[2],
        "kernel": kernel,
        "kernel_version": said["kernel_version"],
        **dict.fromkeys(("machine", "architecture"), machine),
        "userspace_bits": said["bits"],
        **({"machine_id": said["/etc/machine-id"]} if said["/etc/machine-id"] else {}),
        "uptime_seconds": int(float(said["/proc/uptime"].partition(" ")[0] or 0)),
        "loadavg": dict(zip(("1m", "5m", "15m"), map(float, said["/proc/loadavg"].split()[:3]), strict=False)),
        "cmdline": {name: values[-1] for name, values in options.items()},
        "proc_cmdline": {name: values if values[1:] else values[0] for name, values in options.items()},
        "service_mgr": "systemd" if said["systemd"] else said["/proc/1/comm"] or "service",
        "fips": said["/proc/sys/crypto/fips_enabled"] == "1",
        "selinux": selinux,
        "apparmor": {"status": "enabled" if said["apparmor"] else "disabled"},
        "system_vendor": dmi.get("sys_vendor") or "NA",
        **{name: dmi.get(name) or "NA" for name in _DMI.split()},
    }


def _distribution(said: Mapping[str, str]) -> dict[str, Any]:
    release = _settings(said["/etc/os-release"])
    own = release.get("ID", "")
    known = [_DISTRIBUTIONS[each] for each in (own, *release.get("ID_LIKE", "").split()) if each in _DISTRIBUTIONS]
    name = known[0][0] if own in _DISTRIBUTIONS else release.get("NAME", "NA")
    family = known[0][1] if known else name
    version = release.get("VERSION_ID", "NA")
    if own == "debian" and said["/etc/debian_version"][:1].isdigit():
        version = said["/etc/debian_version"]
    in_brackets = re.search(r"\((.*)\)", release.get("VERSION", ""))
    codename = release.get("VERSION_CODENAME") or (in_brackets[1] if in_brackets else "NA")
    programs = [posixpath.basename(path).removesuffix("-get") for path in said["programs"].split()]
    return {
        "distribution": name,
        "os_family": family,
        "distribution_version": version,
        "distribution_major_version": version.partition(".")[0],
        **({"distribution_minor_version": version.split(".")[1]} if own == "debian" and "." in version else {}),
        "distribution_release": version.partition(".")[2] or "0" if family == "Suse" else codename,
        "pkg_mgr": "apt" if family == "Debian" else next(iter(programs), "unknown"),
    }


def _account(said: Mapping[str, str]) -> dict[str, Any]:
    *numbers, user = said["ids"].split(" ", 4)
    names = ("real_user_id", "effective_user_id", "real_group_id", "effective_group_id")
    facts: dict[str, Any] = {"user_id": user, **dict(zip(names, map(int, numbers), strict=True))}
    if len(entry := said["passwd"].split(":")) == 7:
        facts |= {"user_uid": int(entry[2]), "user_gid": int(entry[3])}
        facts |= dict(zip(("user_gecos", "user_dir", "user_shell"), entry[4:], strict=True))
    return facts


def _memory(said: Mapping[str, str]) -> dict[str, Any]:
    mb = {name: int(kb) // 1024 for name, kb in re.findall(r"^(\w+): +(\d+)", said["/proc/meminfo"], re.MULTILINE)}
    if not mb:
        return {}
    free = mb["MemFree"] + mb.get("Cached", 0) + mb.get("Buffers", 0)
    real, swap = (
        {"total": mb[f"{kind}Total"], "free": mb[f"{kind}Free"], "used": mb[f"{kind}Total"] - mb[f"{kind}Free"]}
        for kind in ("Mem", "Swap")
    )
    return {f"{name.lower()}_mb": mb[name] for name in ("MemTotal", "MemFree", "SwapTotal", "SwapFree")} | {
        "memory_mb": {
            "real": real,
            "nocache": {"free": free, "used": mb["MemTotal"] - free},
            "swap": swap | {"cached": mb.get("SwapCached", 0)},
        }
    }


def _processors(said: Mapping[str, str]) -> dict[str, Any]:
    pairs = re.findall(r"^(.*?)[ \t]*: ?(.*)$", said["/proc/cpuinfo"], re.MULTILINE)
    last = dict(pairs)
    threads = sum(name == "processor" for name, _ in pairs)
    cores = int(last.get("cpu cores", 1))
    return {
        "processor": [value for name, value in pairs if name in ("processor", "vendor_id", "model name", "cpu")],
        "processor_count": len({value for name, value in pairs if name == "physical id"}) or threads,
        "processor_cores": cores,
        "processor_threads_per_core": int(last.get("siblings", cores)) // cores,
        "processor_vcpus": threads,
        "processor_nproc": int(said["nproc"] or threads),
        **({"flags": last["flags"].split()} if "flags" in last else {}),
    }


def _network(said: Mapping[str, str]) -> dict[str, Any]:
    files: dict[str, dict[str, str]] = {}
    for path, value in _settings(said["links"]).items():
        files.setdefault(path.split("/")[-2], {})[posixpath.basename(path)] = value
    links = {name: _link(name, each) for name, each in files.items()}
    every: dict[int, list[str]] = {4: [], 6: []}
    pattern = r"^\d+: (\S+) +inet6? (\S+/\d+)(?: metric \d+)?(?: brd (\S+))?.*? scope (\S+)"
    for name, written, broadcast, scope in re.findall(pattern, said["addresses"], re.MULTILINE):
        address, link = ipaddress.ip_interface(written), links.setdefault(name, {"device": name})
        entry = {"address": str(address.ip), "prefix": str(address.network.prefixlen)}
        every[address.version] += [] if address.ip.is_loopback else [str(address.ip)]
        if address.version == 6:
            link.setdefault("ipv6", []).append(entry | {"scope": scope})
            continue
        entry |= {"broadcast": broadcast, "netmask": str(address.netmask), "network": str(address.network[0])}
        if link.setdefault("ipv4", entry) is not entry:
            link.setdefault("ipv4_secondaries", []).append(entry)
    default: dict[str, Any] = {}
    if (route := re.match(r"default(?: via (\S+))? dev (\S+)", said["routes"])) and route[2] in links:
        link = links[route[2]]
        default = link.get("ipv4", {}) | {key: link[key] for key in ("macaddress", "mtu", "type") if key in link}
        default |= {"interface": route[2], "alias": route[2]} | ({"gateway": route[1]} if route[1] else {})
    addresses = {"all_ipv4_addresses": every[4], "all_ipv6_addresses": every[6], "default_ipv4": default}
    dns = {
        name: " ".join(found).split()
        for name, word in (("nameservers", "nameserver"), ("search", "search"))
        if (found := re.findall(rf"^{word}\s+(.*)", said["/etc/resolv.conf"], re.MULTILINE))
    }
    return {
        **{re.sub("[-:]", "_", name): link for name, link in links.items()},
        **(addresses if said["addresses"] else {name: NotGathered(name) for name in addresses}),  # There is no `ip`.
        "interfaces": list(links),
        "dns": dns,
    }


def _link(name: str, files: Mapping[str, str]) -> dict[str, Any]:
    link: dict[str, Any] = {"device": name, "active": files.get("operstate") != "down"}
    link |= {"type": _LINK_TYPES.get(files.get("type", ""), "unknown")}
    link |= {key: int(files[key]) for key in ("mtu", "speed") if key in files}
    link["promisc"] = bool(int(files.get("flags", "0"), 16) & 0x100)
    return link | ({"macaddress": files["address"]} if files.get("address", "").strip("0:") else {})


def _mounts(said: Mapping[str, str]) -> dict[str, Any]:
    uuids = {posixpath.basename(path): uuid for path, uuid in re.findall(r"(\S+) (\S+)", said["uuids"])}
    mounts = []
    for line in said["mounts"].splitlines():
        words = [re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), word) for word in line.split()]
        mount: dict[str, Any] = dict(zip(("device", "mount", "fstype", "options"), words, strict=False))
        mount |= {
            "dump": int(words[4]),
            "passno": int(words[5]),
            "uuid": uuids.get(posixpath.basename(words[0]), "N/A"),
        }
        if words[6:]:
            size, blocks, free, inodes, free_inodes = map(int, words[6:])
            mount |= {"block_size": size, "size_total": size * blocks, "size_available": size * free}
            for kind, total, left in (("block", blocks, free), ("inode", inodes, free_inodes)):
                mount |= {f"{kind}_total": total, f"{kind}_available": left, f"{kind}_used": total - left}
        mounts.append(mount)
    return {"mounts": mounts}


def _date(said: Mapping[str, str]) -> dict[str, Any]:
    epoch, nanoseconds, offset, zone = said["date"].split()
    utc = datetime.fromtimestamp(int(epoch), UTC) + timedelta(microseconds=int(nanoseconds) // 1000)
    local = utc.astimezone(timezone(datetime.strptime(offset, "%z").utcoffset() or timedelta()))
    formats = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S"}
    formats |= {"weekday": "%A", "weekday_number": "%w", "weeknumber": "%W", "date": "%Y-%m-%d", "time": "%H:%M:%S"}
    formats |= {"iso8601_basic": "%Y%m%dT%H%M%S%f", "iso8601_basic_short": "%Y%m%dT%H%M%S"}
    values = {name: local.strftime(each) for name, each in formats.items()}
    values |= {"iso8601": f"{utc:%Y-%m-%dT%H:%M:%SZ}", "iso8601_micro": f"{utc:%Y-%m-%dT%H:%M:%S.%fZ}"}
    return {"date_time": values | {"epoch": epoch, "epoch_int": epoch, "tz": zone, "tz_offset": offset}}
