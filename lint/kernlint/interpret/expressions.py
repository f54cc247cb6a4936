"""Evaluates expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from kernlint.interpret.assignment import assign
from kernlint.interpret.checks.flow import compiled_conditional
from kernlint.interpret.checks.naming import check_name
from kernlint.interpret.checks.operands import check_boolean
from kernlint.interpret.checks.rejecting import is_run_time, note_test, reject
from kernlint.interpret.comparisons import COMPARISONS, compare
from kernlint.interpret.machine import Frame, Machine
from kernlint.interpret.merge import merge
from kernlint.interpret.models.containers import append, put
from kernlint.interpret.modules import global_name
from kernlint.interpret.operators import binary, logical, unary
from kernlint.interpret.refinement import as_cond, as_items, boolean
from kernlint.interpret.subscripts import subscript
from kernlint.interpret.unpacking import fit_ranks
from kernlint.solver.logic import all_of
from kernlint.syntax import nodes as n
from kernlint.trace.rejections import Reason
from kernlint.trace.tile import Known, Tile, Untyped
from kernlint.trace.values import (
    MISSING,
    Arguments,
    Builtin,
    Choice,
    Dict,
    Dims,
    Kernel,
    List,
    Scope,
    Value,
    alternatives,
    if_present,
    is_key,
    presence,
)


def _name(machine: Machine, node: n.Name) -> Value:
    frame = machine.frames[-1]
    scope, name = frame.scope, node.id
    while (value := scope.names.get(name, MISSING)) is MISSING:
        if scope.parent is None:
            value = global_name(machine, scope, name)
            break
        scope = scope.parent
    if frame.is_compiled and (scope is not frame.scope or name in frame.unbound):
        check_name(machine, node, value)
    return value


def _binary(machine: Machine, node: n.Binary) -> Value:
    left, right = machine.evaluate(node.left), machine.evaluate(node.right)
    return (compare if node.op in COMPARISONS else binary)(machine, node.op, left, right, node)


def _logical(machine: Machine, node: n.Logical) -> Value:
    left = machine.evaluate(node.left)
    if isinstance(left, Tile) and left.runtime and not isinstance(left, Untyped):  # Triton evaluates both sides.
        other = machine.evaluate(node.right)
        result = logical(machine, "&" if node.op == "and" else "|", left, other, node)
        for operand, written in ((left, node.left), (other, node.right)):
            note_test(machine, operand, as_cond(machine, operand), written)
        if not is_run_time(other):  # A `constexpr` that decides is itself the result.
            result.known = Known.NOTHING
        elif left.is_run_time:
            for operand in (left, other):
                check_boolean(machine, operand, node, f"`{node.op}`")
        return result
    cond = as_cond(machine, left)
    note_test(machine, None, cond, node.left)
    goes_on = cond if node.op == "and" else ~cond
    is_flag = isinstance(left, bool | Untyped) or (isinstance(left, Tile) and left.cond)

    def right() -> Value:
        value = machine.evaluate(node.right)
        if machine.device:
            note_test(machine, value, as_cond(machine, value), node.right)
        return boolean(as_cond(machine, value)) if is_flag and not (isinstance(value, Tile) and value.cond) else value

    return machine.branch(goes_on, right, lambda: node.op == "or" if is_flag else left)


def _conditional(machine: Machine, node: n.Conditional) -> Value:
    if machine.frame.is_compiled:
        return compiled_conditional(machine, node)
    cond = as_cond(machine, machine.evaluate(node.test))
    return machine.branch(cond, partial(machine.evaluate, node.body), partial(machine.evaluate, node.orelse))


def _display(machine: Machine, node: n.Display) -> Value:
    items, exact = List((), machine.path), True
    for item in node.items:
        if not isinstance(item, n.Starred):
            items.append(machine.evaluate(item))
            continue
        for when, value in alternatives(_as_one_shape(machine, machine.evaluate(item.value))):
            found = value if isinstance(value, List) and value.exact else as_items(machine, value)
            items += [merge(machine, when, member, MISSING) for member in found or ()]
            exact &= found is not None
    if node.kind == "set" and all(map(is_key, items)):
        items[:] = dict.fromkeys(items)
    items.exact, items.born = exact, machine.path
    return tuple(items) if node.kind == "tuple" and as_items(machine, items) is not None else items


def _as_one_shape(machine: Machine, value: Value) -> Value:
    """The shapes of a tensor that a branch chose become one tuple of conditional sizes, if their ranks agree."""
    if isinstance(value, Choice) and any(isinstance(option, Dims) for _, option in alternatives(value)):
        return machine.use(
            value, lambda option: option if (items := as_items(machine, option)) is None else tuple(items)
        )
    return value


def _dict(machine: Machine, node: n.DictDisplay) -> Value:
    reject(machine, Reason.SYNTAX, node, name="a dict")
    table = Dict((), machine.path)
    for pair in node.items:
        value = machine.evaluate(pair.value)
        if pair.key:
            key = machine.evaluate(pair.key)
            table.born = machine.path
            put(machine, table, key, value)
        else:
            entries, exact = _entries(machine, value)
            table.update(entries)
            table.exact &= exact
    return table


def _entries(machine: Machine, value: Value) -> tuple[dict[Any, Value], bool]:
    """What `**value` unpacks to, and whether that is all."""
    if isinstance(value, Choice):
        (then, a), (otherwise, b) = _entries(machine, value.then), _entries(machine, value.otherwise)
        merged = {
            key: merge(machine, value.cond, then.get(key, MISSING), otherwise.get(key, MISSING))
            for key in then | otherwise
        }
        return merged, a and b
    return (dict(value), value.exact) if isinstance(value, Dict) else ({}, False)


def _comprehension(machine: Machine, node: n.Comprehension) -> Value:
    result = Dict((), machine.path) if isinstance(node.element, n.Pair) else List((), machine.path)
    outer = machine.frame
    machine.frames.append(Frame(Scope({}, outer.scope, outer.scope.path), outer.function))
    try:
        _run_clauses(machine, node, result, node.clauses)
    finally:
        machine.frames.pop()
    return result


def _run_clauses(machine: Machine, node: n.Comprehension, result: List | Dict, clauses: Sequence[n.Clause]) -> None:
    if not clauses:
        return _emit(machine, node.element, result)

    def iteration(item: Value) -> None:
        assign(machine, clauses[0].target, item)
        kept = all_of(as_cond(machine, machine.evaluate(test)) for test in clauses[0].tests)
        machine.branch(kept, partial(_run_clauses, machine, node, result, clauses[1:]), lambda: None)

    for when, source in alternatives(machine.evaluate(clauses[0].source)):
        items = source if isinstance(source, List) and source.exact else as_items(machine, source)
        if items is None:
            result.exact = False
            items = [machine.opaque(node, source)]
        for item in items:
            machine.branch(when & presence(item), partial(iteration, if_present(item)), lambda: None)


def _emit(machine: Machine, element: n.Node, result: List | Dict) -> None:
    if isinstance(element, n.Pair) and isinstance(result, Dict):
        put(machine, result, machine.evaluate_given(element.key), machine.evaluate(element.value))
    elif isinstance(result, List):
        append(machine, result, machine.evaluate(element))


def _formatted(machine: Machine, node: n.Formatted) -> Value:
    parts = [
        machine.evaluate(part) if isinstance(part, n.Constant | n.Name | n.Formatted) else None for part in node.parts
    ]
    return "".join(map(str, parts)) if all(type(part) in (str, int) for part in parts) else machine.opaque(node)


def _slice(machine: Machine, node: n.Slice) -> Value:
    return slice(*(machine.evaluate_given(part) for part in (node.lower, node.upper, node.step)))


def _positional(machine: Machine, node: n.Call, kernel: Kernel | None) -> Arguments:
    if n.Starred not in map(type, node.args):
        return Arguments(node, [machine.evaluate(arg) for arg in node.args], {}, dict(enumerate(node.args)))
    call = Arguments(node, [])
    values = [machine.evaluate(arg.value if isinstance(arg, n.Starred) else arg) for arg in node.args]
    if kernel:
        fit_ranks(machine, node, values, kernel)
    for arg, given in zip(node.args, values, strict=True):
        items = as_items(machine, given) if isinstance(arg, n.Starred) else [given]
        if items is None and call.blind_from is None:
            call.blind_from = len(call.positional)
        for item in items or ():
            call.nodes[len(call.positional)] = arg
            call.positional.append(item)
    return call


def arguments_of(machine: Machine, node: n.Call, kernel: Kernel | None = None) -> Arguments:
    call = _positional(machine, node, kernel)
    for keyword in node.keywords:
        value = machine.evaluate(keyword.value)
        if keyword.name and keyword.name not in call.keywords:
            call.keywords[keyword.name], call.nodes[keyword.name] = value, keyword.value
            continue
        entries, exact = ({keyword.name: value}, True) if keyword.name else _entries(machine, value)
        call.open_keywords |= not exact
        for name, item in entries.items():
            if name in call.keywords:
                there = [
                    given.cond
                    for given in (item, call.keywords[name])
                    if isinstance(given, Choice) and given.otherwise is MISSING
                ]
                call.repeated.append((name, all_of(there)))
            elif isinstance(name, str):
                call.keywords[name], call.nodes[name] = item, keyword.value if keyword.name else keyword
    return call


def _call(machine: Machine, node: n.Call) -> Value:
    function = machine.evaluate(node.func)
    return machine.call(
        function, arguments_of(machine, node, function.kernel if isinstance(function, Builtin) else None)
    )


def _lambda(machine: Machine, node: n.Function) -> Value:
    reject(machine, Reason.SYNTAX, node, name="`lambda`")
    return machine.closure(node)


def _walrus(machine: Machine, node: n.Assign) -> Value:
    value = machine.evaluate_given(node.value)
    assign(machine, node.targets[0], value)
    return value


EXPRESSIONS: dict[type, Callable[[Machine, Any], Value]] = {
    n.Name: _name,
    n.Constant: lambda machine, node: node.value,
    n.Attribute: lambda machine, node: machine.attribute(machine.evaluate(node.value), node.attr, node),
    n.Subscript: lambda machine, node: subscript(
        machine, machine.evaluate(node.value), machine.evaluate(node.key), node
    ),
    n.Slice: _slice,
    n.Call: _call,
    n.Binary: _binary,
    n.Logical: _logical,
    n.Unary: lambda machine, node: machine.cases(
        machine.evaluate(node.operand), lambda value: unary(machine, node.op, value, node)
    ),
    n.Conditional: _conditional,
    n.Display: _display,
    n.DictDisplay: _dict,
    n.Comprehension: _comprehension,
    n.Formatted: _formatted,
    n.Assign: _walrus,
    n.Function: _lambda,
    n.Starred: lambda machine, node: machine.opaque(node),
    n.Unread: lambda machine, node: machine.opaque(node, *map(machine.evaluate, node.parts)),
}
