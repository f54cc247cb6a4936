"""What the text around a node says, for fixes that must use the names that the author did."""

from __future__ import annotations

from collections.abc import Set

from kernlint.analysis.memo import per_launch
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk, chunk_of
from kernlint.trace.launch import Launch


def function_around(launch: Launch, node: n.Node) -> n.Function:
    """The innermost function that holds a node. At the top level, the node's statement stands in for one."""
    return _owners(launch, chunk_of(node)).get(node) or n.Function("", [], chunk_of(node).statements, [])


def words_in(*nodes: n.Node) -> set[str]:
    """The variables and integers that the expressions mention."""
    return {
        node.id if isinstance(node, n.Name) else str(node.value)
        for node in n.walk(nodes)
        if isinstance(node, n.Name) or (isinstance(node, n.Constant) and type(node.value) is int)
    }


def words_behind(launch: Launch, place: n.Node, names: Set[str]) -> set[str]:
    """The names, and all that the function around a place computes them from."""
    sources = _sources(launch, function_around(launch, place))
    found, pending = set(names), list(names)
    while pending:
        new = sources.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def words_that_bound(launch: Launch, place: n.Node, names: Set[str]) -> set[str]:
    """Those on the right of each `<` that has one of the names on its left, in the function around a place."""
    bounds = _bounds(launch, function_around(launch, place))
    return {word for name in names for word in bounds.get(name, ())}


@per_launch
def _owners(launch: Launch, chunk: Chunk) -> dict[n.Node, n.Function]:
    functions = (node for node in n.walk(chunk.statements) if isinstance(node, n.Function))
    return {node: function for function in functions for node in function.nodes}


@per_launch
def _sources(launch: Launch, function: n.Function) -> dict[str, set[str]]:
    sources: dict[str, set[str]] = {}
    for statement in n.statements(function.body):
        if isinstance(statement, n.Assign | n.Update | n.For):
            source = statement.source if isinstance(statement, n.For) else statement.value
            for name in n.bound_names(statement):
                sources.setdefault(name, set()).update(words_in(source) if source else ())
    return sources


@per_launch
def _bounds(launch: Launch, function: n.Function) -> dict[str, set[str]]:
    bounds: dict[str, set[str]] = {}
    for test in function.nodes:
        if isinstance(test, n.Binary) and test.op == "<":
            for word in words_in(test.left):
                bounds.setdefault(word, set()).update(words_in(test.right))
    return bounds
