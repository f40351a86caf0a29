"""Recognises, from its text alone, a script that puts tensors on a GPU and computes nothing.

The allocator cannot tell two copies from an operand and its result, and watching torch's calls would slow a script.
Anything not listed here is assumed to compute, so a script that does is never taken for an idle one.
"""

import ast

_MODULES = {"torch", "torch.cuda", "torch.nn", "os", "sys", "time"}
_MOVES = {"to", "cuda"}
_CALLS = {
    *_MOVES,
    *("tensor", "ones", "zeros", "empty", "full", "rand", "randn", "randint", "arange", "eye", "manual_seed"),
    *("device", "is_available", "device_count", "current_device", "set_device", "get_device_name", "synchronize"),
    *("memory_allocated", "size", "cpu", "print", "format", "sleep", "exit"),
}
_SYNTAX = (
    *(ast.Module, ast.Expr, ast.Assign, ast.If, ast.IfExp, ast.Assert, ast.Return, ast.Pass, ast.Import, ast.alias),
    *(ast.FunctionDef, ast.arguments, ast.arg, ast.Call, ast.keyword, ast.Name, ast.Attribute, ast.Constant),
    *(ast.Tuple, ast.List, ast.JoinedStr, ast.FormattedValue, ast.expr_context, ast.Compare, ast.Eq),
)


def count_transfers(module: ast.Module) -> int | None:
    """Return how many calls may put a tensor on a GPU, or None if the script may also compute."""
    nodes = list(ast.walk(module))
    known = _CALLS | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    count = 0
    for node in nodes:
        match node:
            case ast.alias(name=name) if name not in _MODULES:
                return None
            case ast.Compare() if ast.unparse(node) != "__name__ == '__main__'":
                return None
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in known:
                count += name in _MOVES or any(keyword.arg == "device" for keyword in node.keywords)
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if _is_layer(owner, name):
                count += any(keyword.arg == "device" for keyword in node.keywords)
            case _ if isinstance(node, ast.Call) or not isinstance(node, _SYNTAX):
                return None
    return count


def _is_layer(owner: ast.expr, name: str) -> bool:
    """Return whether the call builds a `torch.nn` layer, which computes nothing by itself."""
    return ast.unparse(owner) in ("nn", "torch.nn") and name[0].isupper()
