"""Build the JSON Schema of a page's sidecar."""

from guidecheck.cli.schema.types import TEXT, Schema, any_of, schema_of
from guidecheck.sites import Site

_TRUTH: Schema = {"anyOf": [{"type": "boolean"}, {"enum": ["true", "false"]}]}
_TEXTS: Schema = {"anyOf": [TEXT, {"type": "array", "items": TEXT}]}
_NUMBER: Schema = {"type": ["number", "string"]}
_BLOCK: dict[str, tuple[Schema, str]] = {
    "match": (TEXT, "Text that exactly one block or inline command of the page holds."),
    "nth": ({"type": "integer", "minimum": 1}, "Which of several matches, counted from 1."),
    "id": (TEXT, "The step's name."),
    "skip": (TEXT, "Do not run it, for this reason."),
    "file": (TEXT, "Write the block to this file."),
    "instead": (TEXT, "Run this command in the block's place."),
    "hidden": (_TEXTS, "Run this command before the block."),
    "copy": (_TEXTS, "Copy this file, which lies beside the sidecar, before the block."),
    "input": (TEXT, "What the reader types when asked."),
    "needs": ({"enum": ["gpu", "live"]}, "Leave it unchecked on a rehearsal."),
    "gpu": (TEXT, "This Python script must compute on a GPU."),
    "known": (TEXT, "It is known to fail, for this reason."),
    "expect": (_TEXTS, "Text that the output must hold."),
    "expect-re": (_TEXTS, "A regular expression that the output must match."),
    "reject": (_TEXTS, "Text that the output must not hold."),
    "output": ({"enum": ["ignore"]}, "The output shown is only an illustration."),
    "exit": ({"type": ["integer", "string"]}, "The status that it is meant to fail with, or nonzero."),
    "strict": (_TRUTH, "With false, only the last command's status counts."),
    "wait": (_TRUTH, "With false, its jobs are judged at the page's end."),
    "always": (any_of(_TRUTH, {"type": "null"}), "Run it even after a failure."),
    "timeout": (_NUMBER, "How long it may take, as in 20m."),
    "walltime": (_NUMBER, "The cap on its jobs' time, in place of the site's."),
    "retries": ({"type": "integer", "minimum": 0, "maximum": 99}, "How often to try again."),
    "metric": (TEXT, "NAME=REGEX: a figure to read from the output."),
    "reference": (_NUMBER, "What the figure should be."),
    "tolerance": (_NUMBER, "How far it may be from `reference`, as in 5%."),
    "min": (_NUMBER, "The least that the figure may be."),
    "max": (_NUMBER, "The most that the figure may be."),
    "nolint": (_TEXTS, "Lint rules to switch off for the block."),
}


def sidecar_schema(definitions: Schema) -> Schema:
    keys = {key: form | {"description": words} for key, (form, words) in _BLOCK.items()}
    block = {"type": "object", "required": ["match"], "additionalProperties": False, "properties": keys}
    top: dict[str, Schema] = {
        "owner": TEXT | {"description": "Who is told when the page breaks."},
        "replace": {"type": "object", "additionalProperties": TEXT, "description": "Text, and what runs in its place."},
        "vars": {"type": "object", "description": "Variables for templates."},
        "infer": schema_of(Site, {})["properties"]["infer"],
        "after": _TEXTS | {"description": "Pages to follow first, in the same shell and home."},
        "blocks": {"type": "array", "items": block, "description": "Annotations, each for the block that it matches."},
    }
    properties = {key: any_of(each, {"type": "null"}) for key, each in top.items()}
    return {"type": ["object", "null"], "additionalProperties": False, "properties": properties}
