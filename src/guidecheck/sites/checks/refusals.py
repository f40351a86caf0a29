"""Says why a word of Ansible's is refused, and what to write in its place."""

from collections.abc import Collection, Mapping

from guidecheck.errors import suggest

_IN_PLACE = {
    "`stat`, then `assert`": "acl archive assemble copy fetch file get_url git synchronize template unarchive",
    "`slurp`, then `assert`, or `file` with `contains`": "blockinfile ini_file lineinfile replace",
    "`package` with `is_installed`": "apt apt_key apt_repository dnf dnf5 package rpm_key yum yum_repository zypper",
    "`pip` with `is_installed`": "pip",
    "`service` with `is_running`": "service systemd systemd_service sysvinit",
    "`user` with `exists`": "authorized_key user",
    "`group` with `exists`": "group",
    "`mount_point`": "filesystem lvg lvol mount parted",
    "`sysctl` with `value`": "sysctl",
    "`shell`, in the workspace that the file's tasks share": "make script tempfile",
    "`command`, to read the setting, then `assert`": (
        "alternatives cron firewalld hostname iptables known_hosts modprobe reboot seboolean selinux timezone"
    ),
}
_CHANGING = {module: cure for cure, modules in _IN_PLACE.items() for module in modules.split()}
# With one of these keys, a resource of ours is meant as Ansible's module of the same name.
_CHANGING_KEYS = {"state", "enabled", "dest", "src", "recurse", "owner", "reload", "sysctl_set", "append"}
_ONE_ACCOUNT = "Every task runs as the site's account. Remove it, and write `sudo -n` in a command that needs root."
_NO_HANDLERS = "A handler runs after a change, and checks change nothing. Make it a task."
_NO_ROLES = "Read the role's tasks with `include_tasks`, and its variables with `vars_files`."
_NO_INVENTORY = "Name the hosts under `groups` in the site file."
_UNSUPPORTED = {
    "add_host": _NO_INVENTORY,
    "async": "Give the task a `timeout`, or make it a `job`.",
    "become_user": _ONE_ACCOUNT,
    "group_by": _NO_INVENTORY,
    "handlers": _NO_HANDLERS,
    "include": "Write `include_tasks` or `import_tasks`.",
    "import_role": _NO_ROLES,
    "include_role": _NO_ROLES,
    "module_defaults": "Give each task its own keys.",
    "notify": _NO_HANDLERS,
    "poll": "Give the task a `timeout`, or make it a `job`.",
    "port": "The site file's `connect` says how to log in.",
    "raw": "Write `shell`.",
    "remote_user": _ONE_ACCOUNT,
    "roles": _NO_ROLES,
    "vars_prompt": "Nobody is asked during a run. Give the value with --site-var.",
}
BECOME = "`become` is refused, as the task would not run as the user that it names", _ONE_ACCOUNT


def short_name(key: str) -> str:
    """Return a module's name without the collection, if that is the one that comes with Ansible."""
    return key.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")


def change_by(key: str, arguments: object, actions: Collection[str]) -> tuple[str, str] | None:
    """Return the cause and the cure if this is a module that changes the machine."""
    is_ours = key in actions and not (isinstance(arguments, Mapping) and _CHANGING_KEYS & arguments.keys())
    is_added = key in actions and key not in ("file", "group", "package", "pip", "service", "sysctl", "user")
    if is_ours or is_added or (cure := _CHANGING.get(key.rpartition(".")[2])) is None:
        return None
    return f"the module '{key}' would change the machine, and checks only look", f"Write {cure}."


def refusal(key: str, known: Collection[str]) -> tuple[str, str]:
    """Return the cause and the cure for a key that is none of the known ones."""
    word = short_name(key)
    if word in _UNSUPPORTED:
        return f"checks files do not take Ansible's '{key}'", _UNSUPPORTED[word]
    if word.startswith("with_"):
        return f"checks files do not take '{key}'", "Give `loop` a list, such as a command's `stdout_lines`."
    if "." in word:
        return f"the module '{key}' is not one of guidecheck's", "Ask with `command`, and judge with `assert`."
    return f"unknown keyword or action '{key}'", suggest(word, known)
