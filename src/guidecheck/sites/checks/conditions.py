"""Validates the expressions of a checks file, as in `when` and `that`."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from guidecheck.sites import templates
from guidecheck.sites.fields import Text


def as_text(value: object) -> object:
    """Return a boolean as text. `false` is a command and an expression, though YAML reads it as a truth value."""
    return str(value).lower() if isinstance(value, bool) else value


def _conditions(value: object) -> object:
    listed = value if isinstance(value, list | tuple) else [value]
    # Ansible's YAML reads these two as truth values.
    return [{"yes": "true", "no": "false"}.get(str(each).lower(), as_text(each)) for each in listed]


def _expression(text: str) -> str:
    if "{{" in templates.as_template(text)[2:]:
        raise ValueError("this is an expression already. Leave out the {{ }} within it")
    if re.fullmatch(r"""\s*('[^']*'|"[^"]*")\s*""", text):
        raise ValueError("in two pairs of quotes this is text, which would always count as true. Keep one pair")
    try:
        templates.check(templates.as_template(text), is_expression=True)
    except templates.TemplateError as error:
        raise ValueError(str(error)) from None
    return text


Expression = Annotated[Text, AfterValidator(_expression)]
Conditions = Annotated[tuple[Expression, ...], BeforeValidator(_conditions)]
