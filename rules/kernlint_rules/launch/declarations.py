"""What a function has told torch about the inputs that it changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kernlint.project.callers import is_autograd
from kernlint.project.reach import CALLER_DEPTH
from kernlint.project.sites import definitions
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk, chunk_of


@dataclass(frozen=True, slots=True)
class Forward:
    """The `forward` of an autograd function."""

    #: The inputs that it marks dirty.
    declared: frozenset[str]
    #: Those for which `backward` gives no gradient, as for a cache or a running mean.
    states: frozenset[str]
    #: The variables that it saves for `backward`.
    saved: frozenset[str]


@dataclass(frozen=True, slots=True)
class CustomOp:
    #: The inputs in its `mutates_args`, and that option.
    declared: frozenset[str]
    node: n.Node


def declaration_of(function: n.Function, file: Sequence[Chunk]) -> Forward | CustomOp | None:
    """None for a function that need declare nothing, or whose declaration cannot be read."""
    chunk = chunk_of(function)
    if function.name == "forward" and chunk.owner:
        is_function = any(is_autograd(found) for found in definitions(chunk) if found.node is function)
        return _forward(function, chunk.owner) if is_function else None
    for call in _registrations(function, file):
        option = next((keyword for keyword in call.keywords if keyword.name == "mutates_args"), None)
        if option and isinstance(option.value, n.Display):
            names = [item.value for item in option.value.items if isinstance(item, n.Constant)]
            return CustomOp(frozenset(names), option) if len(names) == len(option.value.items) else None
    return None


def _registrations(function: n.Function, file: Sequence[Chunk]) -> Iterator[n.Call]:
    """Its decorators, and the calls in its file that are handed it."""
    yield from (decorator for decorator in function.decorators if isinstance(decorator, n.Call))
    for chunk in file:
        if chunk.path == chunk_of(function).path and chunk.uses("mutates_args") and chunk.uses(function.name):
            for call in n.walk(chunk.statements):
                if isinstance(call, n.Call) and function.name in map(n.dotted, _implementations(call)):
                    yield call


def _implementations(call: n.Call) -> list[n.Node]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _forward(function: n.Function, owner: Chunk) -> Forward | None:
    methods = {found.node.name: found.node for method in owner.methods for found in definitions(method)}
    context = methods.get("setup_context")
    if chunk_of(function).uses("increment_version") or (context and chunk_of(context).uses("mark_dirty")):
        return None
    inputs = [parameter.name for parameter in function.parameters[0 if context else 1 :]]
    calls = (node for node in function.nodes if isinstance(node, n.Call))
    dirty = {n.dotted(arg) for call in calls if n.dotted(call.func).endswith(".mark_dirty") for arg in call.args}
    rebound = {name for statement in n.statements(function.body) for name in n.bound_names(statement)}
    if not dirty <= set(inputs) - rebound:  # Another name may stand for any of them.
        return None
    return Forward(
        frozenset(dirty),
        frozenset(inputs) - _differentiated(inputs, methods.get("backward")),
        frozenset(_saved(context or function)),
    )


def _saved(function: n.Function) -> Iterator[str]:
    for call in function.nodes:
        if isinstance(call, n.Call) and n.dotted(call.func).endswith(".save_for_backward"):
            yield from (node.id for node in n.walk(call.args) if isinstance(node, n.Name))


def _differentiated(inputs: Sequence[str], backward: n.Function | None) -> set[str]:
    found = set()
    for statement in n.statements(backward.body) if backward else ():
        if isinstance(statement, n.Return) and statement.value:
            results = statement.value.items if isinstance(statement.value, n.Display) else [statement.value]
            if not isinstance(statement.value, n.Display | n.Name | n.Binary) or n.Starred in map(type, results):
                return set(inputs)
            found |= {name for name, result in zip(inputs, results, strict=False) if not isinstance(result, n.Constant)}
    return found


def is_called_by_declarer(function: n.Function, file: Sequence[Chunk]) -> bool:
    """Whether an autograd `forward` or a custom op of this file may lead to the function."""
    chunks = [part for chunk in file for part in (chunk, *chunk.methods)]
    names = {function.name}
    for _ in range(CALLER_DEPTH + 1):
        users = [chunk for chunk in chunks if any(chunk.name != name and chunk.uses(name) for name in names)]
        if any(chunk.uses("mutates_args") or _is_forward(chunk) for chunk in users):
            return True
        names = {chunk.name for chunk in users if chunk.name and not chunk.owner}
    return False


def _is_forward(chunk: Chunk) -> bool:
    bases = chunk.owner.bases if chunk.owner else ()
    return chunk.name == "forward" and any(base.endswith("Function") for base in bases)
