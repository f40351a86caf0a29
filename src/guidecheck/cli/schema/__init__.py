"""Define the `guidecheck schema` command."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

from guidecheck.cli.schema.sidecar import sidecar_schema
from guidecheck.cli.schema.types import TEMPLATE, TEXT, Schema, any_of, schema_of
from guidecheck.sites import Site
from guidecheck.sites.checks import Keywords, Play
from guidecheck.sites.checks.figure import LIMITS
from guidecheck.sites.checks.model import LATE, LOOKUPS
from guidecheck.sites.checks.reader import IGNORED, IGNORED_IN_PLAY, OF_BLOCK, TASK_LISTS

_NOTHING = {"type": "null"}
_ANSIBLES: Schema = {"description": "As in Ansible."}


class Kind(StrEnum):
    SITE = "site"
    LOCAL = "local"
    CHECKS = "checks"
    SIDECAR = "sidecar"


def schema(
    kind: Annotated[Kind, typer.Argument(help="A site file, checks/local.yml, a checks file, or a sidecar.")],
) -> None:
    """Print a JSON Schema, with which an editor completes and checks that kind of file."""
    definitions: Schema = {}
    top = {Kind.SITE: _site, Kind.LOCAL: _local, Kind.CHECKS: _checks, Kind.SIDECAR: sidecar_schema}[kind](definitions)
    # Draft 7 is the one that every editor knows.
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"guidecheck: {kind} file"}
    typer.echo(json.dumps(top | header | {"definitions": definitions}, indent=2))


def _site(definitions: Schema) -> Schema:
    site = schema_of(Site, definitions)
    keys = site["properties"]
    del keys["name"]
    # A key with nothing after it is a key left out.
    return site | {
        "properties": {key: each if key == "connect" else any_of(each, _NOTHING) for key, each in keys.items()}
    }


def _local(definitions: Schema) -> Schema:
    overrides = _site(definitions) | {"type": ["object", "null"], "description": "Keys laid over this site's file."}
    del overrides["required"]
    return {"type": ["object", "null"], "additionalProperties": overrides}


def _checks(definitions: Schema) -> Schema:
    from guidecheck.runner.actions.registry import action_class, action_names
    from guidecheck.runner.actions.resources import RESOURCES

    play, task = schema_of(Play, definitions), schema_of(Keywords, definitions)
    keys, tasks = task["properties"], {"type": ["array", "null"], "items": {"$ref": "#/definitions/task"}}
    figure = definitions["Figure"]["properties"]
    figure |= {key: any_of(figure[key], TEMPLATE) for key in LIMITS}
    keys["metric"] = any_of(keys["metric"], {"type": "string"})
    figures = any_of(keys["metric"], {"type": "array", "items": keys["metric"]})
    keys["metrics"] = figures | {"description": keys["metrics"]["description"]}
    keys["loop"] |= {"anyOf": [{"type": "array"}, TEMPLATE]}
    keys |= {key: any_of(keys[key], TEMPLATE) for key in LATE}
    keys |= dict.fromkeys(sorted({*IGNORED, "any_errors_fatal", "connection"}), _ANSIBLES)
    shared = {key: keys[key] for key in sorted({*OF_BLOCK, *IGNORED, "any_errors_fatal", "connection"})}
    play["properties"] = shared | dict.fromkeys(sorted(IGNORED_IN_PLAY), _ANSIBLES) | play["properties"]
    del play["properties"]["when"]
    for key in TASK_LISTS:
        play["properties"][key] = tasks | {"description": Play.model_fields[key].description}
    tasks_given = {"type": "array", "minItems": 1, "description": "A play needs some tasks."}
    play["anyOf"] = [{"required": [key], "properties": {key: tasks_given}} for key in TASK_LISTS]
    keys |= {f"with_{name}": _ANSIBLES for name in LOOKUPS} | {"args": _ANSIBLES | {"type": "object"}}
    actions: Schema = {"action": _ANSIBLES, "local_action": _ANSIBLES}
    for name in action_names():
        definitions[f"action.{name}"] = _action(name, definitions)
        actions[name] = {"allOf": [{"$ref": f"#/definitions/action.{name}"}], "description": action_class(name).__doc__}
        if name not in RESOURCES:
            actions[f"ansible.builtin.{name}"] = actions[name]
    # With `args`, an action's keys are in two places.
    task["if"], task["else"] = {"required": ["args"]}, {"properties": actions}
    keys |= {name: {"description": each["description"]} for name, each in actions.items()}
    task["oneOf"] = [{"required": [name]} for name in actions]
    definitions["task"] = any_of(task, _beside(shared, dict.fromkeys(("block", "rescue", "always"), tasks), "block"))
    imports = [_beside(shared, {key: TEXT}, key) for key in ("import_playbook", "ansible.builtin.import_playbook")]
    return any_of({"type": ["array", "null"], "items": any_of(play, *imports)}, tasks)


def _beside(keywords: Schema, own: Schema, required: str) -> Schema:
    return {
        "type": "object",
        "properties": keywords | {key: _ANSIBLES | each for key, each in own.items()},
        "required": [required],
        "additionalProperties": False,
    }


def _action(name: str, definitions: Schema) -> Schema:
    from guidecheck.runner.actions.registry import action_class

    action = action_class(name)
    own: Schema = {}
    whole = _with_templates(schema_of(action, own, prefix=f"{name}."))
    definitions |= {key: _with_templates(each) for key, each in own.items()}
    short = [whole["properties"][action.short_for]] if action.short_for in whole.get("properties", {}) else []
    # Without `not`, a short form that takes anything would let unknown keys through.
    forms = [{"allOf": [each], "not": {"type": "object"}} for each in short]
    return any_of(whole, *forms, *([] if whole.get("required") else [_NOTHING]))


def _with_templates(part: Any) -> Any:
    """Return the schema with a template allowed for any value. An action checks one only once it is filled in."""
    if not isinstance(part, dict):
        return part

    def loosened(value: Schema) -> Schema:
        takes_any_text = value.get("type") == TEXT["type"] or set(value) <= {"description"}
        return value if takes_any_text else any_of(_with_templates(value), TEMPLATE)

    found = dict(part)
    if "properties" in part:
        found["properties"] = {key: loosened(each) for key, each in part["properties"].items()}
    if "anyOf" in part:
        found["anyOf"] = [_with_templates(each) for each in part["anyOf"]]
    return found | {
        key: loosened(part[key]) for key in ("items", "additionalProperties") if isinstance(part.get(key), dict)
    }
