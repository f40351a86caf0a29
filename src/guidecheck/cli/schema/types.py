"""Build a JSON Schema of what people may write for a model. pydantic's default describes the values once read."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

Schema = dict[str, Any]

TEXT: Schema = {"type": ["string", "number", "boolean"]}
TEMPLATE: Schema = {"type": "string", "pattern": r"\{[{%]"}
_NUMBER = r"^\s*[-+]?[0-9_.]+([eE][-+]?[0-9]+)?\s*$"
_TRUTHS = ["true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0"]


def schema_of(model: type[BaseModel], definitions: Schema, prefix: str = "") -> Schema:
    """Return a model's schema, and add those of the models within it to `definitions`."""
    found = model.model_json_schema(ref_template=f"#/definitions/{prefix}{{model}}", schema_generator=_AsWritten)
    definitions |= {prefix + name: each for name, each in found.pop("$defs", {}).items()}
    return found


def any_of(first: Schema, *others: Schema) -> Schema:
    """Return a schema that allows any of these. The first one's description moves to the top, where editors look."""
    rest = {key: value for key, value in first.items() if key != "description"}
    choices = rest["anyOf"] if set(rest) == {"anyOf"} else [rest]
    top = {"description": first["description"]} if "description" in first else {}
    return top | {"anyOf": [*choices, *(each for each in others if each not in choices)]}


def _in_any_case(words: list[str]) -> Schema:
    spelt = ("".join(f"[{each}{each.upper()}]" if each.isalpha() else each for each in word) for word in words)
    return {"type": "string", "pattern": f"^({'|'.join(spelt)})$"}


def _or_one(part: Schema) -> Schema:
    return any_of(part, _or_one(part["items"])) if part.get("type") == "array" else part


class _AsWritten(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> Schema:
        return super().str_schema(schema) | TEXT

    def int_schema(self, schema: Any) -> Schema:
        return super().int_schema(schema) | {"type": ["integer", "string"], "pattern": _NUMBER}

    def float_schema(self, schema: Any) -> Schema:
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": _NUMBER}

    def bool_schema(self, schema: Any) -> Schema:
        return any_of({"type": "boolean"}, {"type": "integer", "minimum": 0, "maximum": 1}, _in_any_case(_TRUTHS))

    def default_schema(self, schema: Any) -> Schema:
        # A default is held as read, 900.0 for 15m, and an editor would offer that.
        return self.generate_inner(schema["schema"])

    def handle_ref_overrides(self, json_schema: Schema) -> Schema:
        return json_schema  # pydantic would drop a key's description where it repeats that of the key's model.

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}

    def model_schema(self, schema: Any) -> Schema:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

    def function_before_schema(self, schema: Any) -> Schema:
        """Return what a validator accepts: the input type that it declares, else any case, or one item for a list."""
        found, inner = super().function_before_schema(schema), schema["schema"]
        inner = inner["schema"] if inner["type"] == "nullable" else inner
        if "json_schema_input_schema" in schema or inner["type"] == "model-fields":
            return found
        if not getattr(schema["function"]["function"], "__module__", "").startswith("guidecheck."):
            return {}  # There is no telling what another package's takes.
        return any_of(found, _in_any_case(inner["expected"])) if inner["type"] == "literal" else _or_one(found)
