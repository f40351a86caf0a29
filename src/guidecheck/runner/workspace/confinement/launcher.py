"""Confines this process, and then replaces it with a command. launch.sh gives the arguments.

This file runs on the site, on Python 3.6 or later. It starts each job, so it imports little.
See landlock(7), user_namespaces(7) and mount_namespaces(7).
"""

import ctypes
import errno
import os
import sys

_ALWAYS = ("/tmp", "/var/tmp", "/dev", "/proc", "/sys")
_SAVED = b"GUIDECHECK_SAVED_"

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # system calls
_ASK_VERSION, _PATH_BENEATH, _SET_NO_NEW_PRIVS = 1, 1, 38
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _SLAVE, _STRICT_ATIME = 1, 32, 1 << 12, 1 << 14, 1 << 19, 1 << 24
#: A remount must repeat these options.
_LOCKED = {b"nosuid": 2, b"nodev": 4, b"noexec": 8, b"noatime": 1 << 10, b"nodiratime": 1 << 11, b"relatime": 1 << 21}
_SIGPIPE, _SIGXFSZ = 13, 25

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: "int | bytes | None") -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    answer: int = getattr(_libc, function)(*words)
    if answer < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return answer


def _read(path: str, separator: bytes) -> "list[bytes]":
    with open(path, "rb") as file:
        return [entry for entry in file.read().split(separator) if entry]


def _write(path: str, text: str, mode: str = "w") -> None:
    with open(path, mode) as file:
        file.write(text)


def _is_within(path: bytes, folders: "list[bytes]") -> bool:
    return any((path + b"/").startswith(folder.rstrip(b"/") + b"/") for folder in folders)


def _landlock_version() -> int:
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def _landlock(writable: "list[bytes]") -> None:
    version = _landlock_version()
    if version < 2:
        # The first version refuses every move from one folder to another.
        raise OSError(errno.ENOSYS, "needs Linux 5.19" if version else "not in this kernel")
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    handled = on_files | _REMOVE_AND_MAKE | _REFER
    rules = _call("syscall", _CREATE_RULESET, handled.to_bytes(8, sys.byteorder), 8, 0)
    for path in writable:
        place, rights = os.open(path, os.O_PATH), handled if os.path.isdir(path) else on_files
        rule = rights.to_bytes(8, sys.byteorder) + place.to_bytes(4, sys.byteorder)
        _call("syscall", _ADD_RULE, rules, _PATH_BENEATH, rule, 0)
    _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)


def _namespace(writable: "list[bytes]") -> None:
    # There is no way back out of a namespace that turns out to be useless, so a child goes first.
    child = os.fork()
    if not child:
        code = errno.EINVAL
        try:
            _enter_namespace(writable)
            code = 0
        except OSError as error:
            code = error.errno or code
        finally:
            os._exit(code)
    status = os.waitpid(child, 0)[1]
    if status:
        raise OSError(status >> 8, "not allowed" if status >> 8 == errno.ENOSPC else os.strerror(status >> 8))
    _enter_namespace(writable)


def _enter_namespace(writable: "list[bytes]") -> None:
    user, group, folder = os.geteuid(), os.getegid(), os.getcwd()
    _call("unshare", _NEW_USERS | _NEW_MOUNTS)
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{user} {user} 1")
    _write("/proc/self/gid_map", f"{group} {group} 1")
    # What the automounter adds must still appear.
    _call("mount", None, b"/", None, _SLAVE | _RECURSIVE, None)
    for path in writable:
        if not _is_within(path, [other for other in writable if other != path]):
            _call("mount", path, path, None, _BIND | _RECURSIVE, None)
    # Of the mounts at one place, the last is the one that is seen.
    rows = (line.split(b" ") for line in _read("/proc/self/mountinfo", b"\n"))
    for escaped, options in {row[4]: row[5].split(b",") for row in rows}.items():
        place = escaped.decode("unicode_escape").encode("latin-1")
        if b"ro" in options or _is_within(place, writable):
            continue
        kept = sum(_LOCKED.get(option, 0) for option in options)
        kept |= 0 if b"noatime" in options or b"relatime" in options else _STRICT_ATIME
        try:
            _call("mount", None, place, None, _REMOUNT | _BIND | _READ_ONLY | kept, None)
        except OSError as error:
            # These mean that the place is covered by another mount, or is out of the account's reach.
            if error.errno not in (errno.ENOENT, errno.EACCES, errno.EINVAL, errno.ESTALE):
                raise
    os.chdir(folder)


def _writable(here: str, temporary: str, environment: "dict[bytes, bytes]") -> "list[bytes]":
    """Return the paths that stay writable, with links resolved. `temporary` names the variables for temporary ones."""
    (home,), listed = _read(f"{here}/home", b"\0"), _read(f"{here}/writable", b"\0")
    inherited = _read(f"{here}/inherited", b"\0")
    values = (environment.get(os.fsencode(name), b"") for name in temporary.split())
    own = [os.path.realpath(value) for value in values if value.startswith(b"/") and value not in inherited]
    # To look at the home also has the automounter mount it, in time to be made read-only.
    os.path.exists(home + b"/.")
    paths = [*listed, *map(os.fsencode, _ALWAYS), *(path for path in own if not _is_within(home, [path]))]
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def _confine(mechanism: str, writable: "list[bytes]") -> str:
    """Confine this process, and return the line for the log: the mechanism, or "none" and why."""
    choices = [("landlock", _landlock), ("namespace", _namespace)]
    if _landlock_version() < 3 or mechanism == "any-mounting":
        # That Landlock lets a file be truncated, and none lets a program mount.
        choices.reverse()
    reasons = {}
    for name, restrict in choices:
        if mechanism in ("", "any-mounting", name):
            try:
                restrict(writable)
                return name
            except OSError as error:
                reasons[name] = error.strerror
    return "none " + "; ".join(f"{name}: {why}" for name, why in sorted(reasons.items()))


def _given_environment() -> "dict[bytes, bytes]":
    """Return the variables as they were before launch.sh and Python changed them."""
    pairs = (entry.partition(b"=") for entry in _read("/proc/self/environ", b"\0"))
    return {name[len(_SAVED) :] if name.startswith(_SAVED) else name: value for name, _, value in pairs if name}


def _execute(kind: str, argv: "list[bytes]", environment: "dict[bytes, bytes]") -> None:
    """Become the command, or fail as a scheduler does that cannot start it."""
    name = argv[0]
    folders = [b""] if b"/" in name else [*environment.get(b"PATH", b".").split(b":"), b"."]
    found = (os.path.join(folder, name) for folder in folders)
    path = next((each for each in found if os.path.isfile(each) and os.access(each, os.X_OK)), name)
    for number in (_SIGPIPE, _SIGXFSZ):
        _libc.signal(number, None)  # Python ignores them.
    try:
        os.execve(path, argv, environment)
    except OSError as error:
        if kind == "script" and error.errno == errno.ENOEXEC:
            shell = environment.get(b"SHELL", b"/bin/bash")
            os.execve(shell, [shell, *argv], environment)
        os.write(2, b"error: execve(): %s: %s\n" % (name, str(error.strerror).encode()))
        sys.exit(error.errno)


def main(here: str, log: str, mechanism: str, temporary: str, kind: str, *command: str) -> None:
    environment = _given_environment()
    _write(log, _confine(mechanism, _writable(here, temporary, environment)) + "\n", "a")
    _execute(kind, [os.fsencode(word) for word in command], environment)


if __name__ == "__main__":
    main(*sys.argv[1:])
