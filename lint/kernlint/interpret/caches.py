"""Recognises the wrapper of a hand-written cache, which gives what the function would, as `functools.cache` does."""

from __future__ import annotations

from kernlint.syntax import nodes as n
from kernlint.trace.values import Closure, Value


def is_cache_of(wrapper: Closure, function: Value) -> bool:
    """Whether it returns a stored result, or else hands its arguments on untouched and stores what it returns."""
    if [parameter.kind for parameter in wrapper.node.parameters] != ["*", "**"]:
        return False
    args, kwargs = (parameter.name for parameter in wrapper.node.parameters)
    statements = list(n.statements(wrapper.node.body))
    callees = {name for name, value in wrapper.scope.names.items() if value is function}

    def hands_on(node: n.Node | None) -> bool:
        match node:
            case n.Call(func=n.Name(id=name), args=[n.Starred(value=first)], keywords=[n.Keyword(None, second)]):
                return name in callees and (n.dotted(first), n.dotted(second)) == (args, kwargs)
        return False

    assignments = [statement for statement in statements if isinstance(statement, n.Assign)]
    targets = (target for assignment in assignments for target in assignment.targets)
    changed = _names([target.value if isinstance(target, n.Subscript) else target for target in targets])
    results = _names([assignment.targets[0] for assignment in assignments if hands_on(assignment.value)])
    kept = [assignment.value for assignment in assignments if assignment.value]
    kept += [statement for statement in statements if isinstance(statement, n.Call)]
    returned = [statement.value for statement in statements if isinstance(statement, n.Return)]
    stored = [value for value in returned if n.dotted(value) not in results and not hands_on(value)]
    return (
        bool(stored and results & _names(kept))
        and all(isinstance(value, n.Name | n.Subscript) for value in stored)
        and n.dotted(returned[-1]) in results
        and changed.isdisjoint((args, kwargs))
        and not any(map(_may_guard, statements))
    )


def _may_guard(statement: n.Node) -> bool:
    is_raise = isinstance(statement, n.Jump) and statement.kind == "raise"
    return is_raise or isinstance(statement, n.Assert | n.With)


def _names(nodes: list[n.Node]) -> set[str]:
    return {node.id for node in n.walk(nodes) if isinstance(node, n.Name)}
