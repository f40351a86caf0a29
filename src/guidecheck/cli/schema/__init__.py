"""Define the `guidecheck schema` command."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

from guidecheck.cli.schema.sidecar import sidecar_schema
from guidecheck.cli.schema.types import TEMPLATE, TEXT, Schema, any_of, schema_of
from guidecheck.sites import Site
from guidecheck.sites.checks import Keywords, Play

_NOTHING = {"type": "null"}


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
    from guidecheck.runner.actions.registry import action_names

    play, task = schema_of(Play, definitions), schema_of(Keywords, definitions)
    keys = task["properties"]
    keys["metric"] = any_of(keys["metric"], {"type": "string"})
    keys["loop"] |= {"anyOf": [{"type": "array"}, TEMPLATE]}
    keys |= {name: _action(name, definitions) for name in action_names()}
    task["oneOf"] = [{"required": [name]} for name in action_names()]
    play["properties"]["tasks"]["items"] = task
    return {"type": ["array", "null"], "items": play}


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
