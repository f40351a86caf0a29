"""Writes the cluster's own /etc and folders, and gives the bubblewrap options that assemble them."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from guidecheck.rehearsal import pip
from guidecheck.rehearsal.layout import APPS, LOGIN_NODE, MODULES, RUN, UID, USER, outside, provide, write

# What programs in /usr need of the machine's /etc. The rest (profiles, users, a Slurm of its own) stays out.
_BORROWED = (
    *("alternatives", "ca-certificates", "debian_version", "fonts", "ld.so.*", "lmod", "localtime", "mime.types"),
    *("os-release", "perl", "protocols", "python3*", "resolv.conf", "services", "ssl", "terminfo"),
    *("groff", "manpath.config"),
)
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
# What a new home starts with. As on Debian, a shell that is not interactive leaves .bashrc at its first line.
_SKEL = {
    ".bashrc": (
        "[[ $- == *i* ]] || return 0",
        "HISTCONTROL=ignoreboth",
        "shopt -s histappend checkwinsize",
        r"PS1='\u@\h:\w\$ '",
        "alias ls='ls --color=auto'",
        "if [ -f ~/.bash_aliases ]; then . ~/.bash_aliases; fi",
    ),
    ".profile": (
        'if [ -n "$BASH_VERSION" ] && [ -f ~/.bashrc ]; then . ~/.bashrc; fi',
        "if [ -d ~/bin ]; then PATH=~/bin:$PATH; fi",
        "if [ -d ~/.local/bin ]; then PATH=~/.local/bin:$PATH; fi",
    ),
    ".bash_logout": ("# A login shell runs this file as it ends.",),
}


def configure(root: Path, nodes: Iterable[str], folders: Iterable[str]) -> list[str]:
    """Write the system's files and make its folders. Return the top folders that the user can write."""
    user = f"{USER}:x:{UID}:{UID}::/home/{USER}:/bin/bash"
    write(root, "/etc/passwd", "root:x:0:0::/root:/bin/false", user, "nobody:x:65534:65534::/:/bin/false")
    # With a tty group, sshd would try to give it each pty, and fail.
    write(root, "/etc/group", "root:x:0:", f"{USER}:x:{UID}:", "nogroup:x:65534:")
    write(root, "/etc/nsswitch.conf", "passwd: files", "group: files", "hosts: files dns")
    known = Path("/etc/hosts").read_text(errors="replace") if Path("/etc/hosts").exists() else ""
    write(root, "/etc/hosts", "127.0.0.1 localhost", *(f"127.0.0.1 {name}" for name in (LOGIN_NODE, *nodes)), known)
    write(
        root, "/etc/rehearsal.env", *(f"export {name}={shlex.quote(value)}" for name, value in _network(root).items())
    )
    for script, place in (("profile.sh", "/etc/profile"), ("init.sh", "/etc/init.sh")):
        provide(root, script, place)
    for name, lines in _SKEL.items():
        write(root, f"/etc/skel/{name}", *lines)
    writable = [f"/home/{USER}", "/tmp", *(folder.replace("$USER", USER) for folder in folders)]
    for folder in (*writable, f"{RUN}/log", MODULES):
        outside(root, folder).mkdir(parents=True, exist_ok=True)
    return sorted({f"/{Path(folder).parts[1]}" for folder in writable})


def _network(root: Path) -> dict[str, str]:
    """Return the proxy and certificate variables with which this machine reaches the internet."""
    variables = {name: value for name, value in os.environ.items() if name.lower() in _PROXIES}
    for name in _CERTIFICATES:
        if os.access(file := Path(os.environ.get(name, "")), os.R_OK) and file.is_file():
            variables[name] = pip.copy_in(root, file)
    return variables


def options(
    root: Path, parts: Path, writable: list[str], shared: dict[str, Path], borrowed: list[Path], stored: dict[str, Path]
) -> list[str]:
    """Return bwrap's options.

    `writable` are the cluster's own folders, and `shared` outlive it. `borrowed` and `stored` are read-only, the
    first under their own names.
    """
    words: list[object] = ["--unshare-user", "--uid", UID, "--gid", UID, "--unshare-pid", "--as-pid-1"]
    words += ["--unshare-ipc", "--unshare-uts", "--hostname", LOGIN_NODE, "--chdir", "/"]
    words += ["--overlay-src", "/usr", "--overlay-src", parts / "usr", "--ro-overlay", "/usr"]
    for name in ("bin", "sbin", "lib", "lib64"):
        words += ["--symlink", f"usr/{name}", f"/{name}"]
    # This /dev holds no GPU, whatever the machine has.
    words += ["--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys"]
    words += ["--size", 16 << 20, "--tmpfs", "/run"]  # it holds only sockets, in this machine's memory
    for folder in ("/etc", RUN, *writable):
        words += ["--bind", outside(root, folder), folder]
    words += ["--bind", root / "tmp", "/var/tmp", "--ro-bind", outside(root, APPS), APPS]
    # One by one: an overlay of /etc fails in containers, where some of its files are mounts.
    layers = (Path("/etc"), parts / "etc")
    entries = {path.name: path for layer in reversed(layers) for pattern in _BORROWED for path in layer.glob(pattern)}
    for name, path in entries.items():
        words += ["--ro-bind-try", path, f"/etc/{name}"]
    for folder, path in shared.items():
        words += ["--bind", path, folder]
    for folder, path in stored.items():
        words += ["--ro-bind", path, folder]
    for path in sorted(set(borrowed)):
        if not path.is_relative_to("/usr"):
            words += ["--ro-bind", path, path]
    return [*map(str, words), "--remount-ro", "/etc", "--remount-ro", "/"]
