"""Defines those of Ansible's modules that only look at a machine.

Each takes Ansible's keys and registers what Ansible's returns. It works through `Context.run` alone, with bash and
GNU's tools, so the machine needs no Python. Facts are returned under `ansible_facts`, as in Ansible.
"""

from guidecheck.runner.actions.action import Action
from guidecheck.runner.actions.modules.command import Command, Shell
from guidecheck.runner.actions.modules.facts import Setup
from guidecheck.runner.actions.modules.find import Find
from guidecheck.runner.actions.modules.messages import Debug, Fail, Ping, WaitForConnection
from guidecheck.runner.actions.modules.stat import Slurp, Stat
from guidecheck.runner.actions.modules.system import Getent, PackageFacts, ServiceFacts
from guidecheck.runner.actions.modules.uri import Uri
from guidecheck.runner.actions.modules.waiting import Pause, WaitFor

MODULES: dict[str, type[Action]] = {
    "command": Command,
    "debug": Debug,
    "fail": Fail,
    "find": Find,
    "gather_facts": Setup,
    "getent": Getent,
    "package_facts": PackageFacts,
    "pause": Pause,
    "ping": Ping,
    "service_facts": ServiceFacts,
    "setup": Setup,
    "shell": Shell,
    "slurp": Slurp,
    "stat": Stat,
    "uri": Uri,
    "wait_for": WaitFor,
    "wait_for_connection": WaitForConnection,
}
