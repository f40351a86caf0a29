"""Every rule's name. Users switch rules off by these, so none may change."""

RULES = (
    "unknown-option",
    "option-syntax",
    "option-value",
    "option-conflict",
    "repeated-option",
    "directive-text",
    "directive-variable",
    "directive-position",
    "directive-prefix",
    "shebang",
    "typography",
    "continuation",
    "script-name",
    "annotation",
    "markup",
    "unknown-module",
    "unknown-partition",
)
