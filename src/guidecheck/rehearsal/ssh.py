"""Makes fresh keys, and configures both ends of the login."""

from pathlib import Path

from guidecheck.rehearsal import host
from guidecheck.rehearsal.layout import RUN, USER, outside, write

CLIENT = "/.client"  # not mounted inside


def configure(root: Path, alias: str, port: int) -> None:
    write(root, f"{RUN}/authorized_keys", _key(outside(root, f"{CLIENT}/id")))
    write(root, f"{CLIENT}/known_hosts", f"rehearsal {_key(outside(root, f'{RUN}/host_key'))}")
    write(
        root,
        "/etc/ssh/sshd_config",
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {RUN}/host_key",
        f"AuthorizedKeysFile {RUN}/authorized_keys",
        "PidFile none",
        "StrictModes no",
        "UsePAM no",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
        "PrintLastLog no",
        "MaxStartups 200",  # all of xdist's workers log in at once
        "LogLevel VERBOSE",  # a line for each connection and each refused key
        "Subsystem sftp internal-sftp",
        "SetEnv PATH=/usr/bin:/bin LANG=C.UTF-8",
    )
    write(root, "/etc/ssh/ssh_config", "ProxyCommand false")  # nor is any host dialled from inside
    client = str(outside(root, CLIENT)).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    write(
        root,
        f"{CLIENT}/ssh_config",
        f"Host {alias}",
        "  HostName 127.0.0.1",
        f"  Port {port}",
        f"  User {USER}",
        f'  IdentityFile "{client}/id"',
        "  IdentitiesOnly yes",
        "  IdentityAgent none",
        "  HostKeyAlias rehearsal",
        f'  UserKnownHostsFile "{client}/known_hosts"',
        "  StrictHostKeyChecking yes",
        "  KexAlgorithms curve25519-sha256",  # the default takes several times as long
        "  LogLevel ERROR",
        f"Host * !{alias}",
        "  ProxyCommand false",
    )


def _key(file: Path) -> str:
    """Make a key pair, and return its public half."""
    file.parent.mkdir(parents=True, exist_ok=True)
    host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", file, cure="Is there room for its keys?")
    return file.with_suffix(".pub").read_text().strip()
