"""Cuts a caller down to what can matter to one of its calls. Most of a caller is about other things."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from kernlint.source import nodes as n


def leading_to(body: Sequence[n.Node], callee: str) -> list[n.Node]:
    """The statements up to the last mention of `callee` that compute, check or change what reaches it."""
    wanted: set[str] = set()
    kept = _slice(body, callee, wanted)
    return kept if wanted else list(body)


def _names(*nodes: n.Node) -> set[str]:
    return {each.id for each in n.walk(nodes) if isinstance(each, n.Name)}


def _mentions(node: n.Node, callee: str) -> bool:
    return any(callee in (getattr(each, "id", None), getattr(each, "attr", None)) for each in n.walk([node]))


def _slice(block: Sequence[n.Node], callee: str, wanted: set[str]) -> list[n.Node]:
    kept: list[n.Node] = []
    for node in reversed(block):
        if isinstance(node, n.If):
            kept += _sliced_branch(node, callee, wanted)
        elif isinstance(node, n.Return) and wanted and not _mentions(node, callee):
            kept.append(n.Return(None))
        elif _mentions(node, callee) or _bears_on(node, wanted):
            wanted |= _names(node)
            kept.append(node)
    return kept[::-1]


def _sliced_branch(node: n.If, callee: str, wanted: set[str]) -> list[n.Node]:
    was_wanted = bool(wanted)
    arms = [set(wanted), set(wanted)]
    sliced = copy(node)
    sliced.body, sliced.orelse = _slice(node.body, callee, arms[0]), _slice(node.orelse, callee, arms[1])
    inside = list(n.statements([*sliced.body, *sliced.orelse]))
    only_leaves = all(
        isinstance(each, n.If | n.Jump) or (isinstance(each, n.Return) and not _mentions(each, callee))
        for each in inside
    )
    tests = _names(*(each.test for each in (node, *inside) if isinstance(each, n.If)))
    if not _mentions(node.test, callee) and (
        not inside or (only_leaves and (not was_wanted or tests.isdisjoint(wanted)))
    ):
        return []
    wanted.update(*arms, _names(node.test))
    return [sliced]


def _bears_on(node: n.Node, wanted: set[str]) -> bool:
    if not wanted:
        return False
    if isinstance(node, n.Jump):
        return True
    for each in n.statements([node]):
        targets = each.targets if isinstance(each, n.Assign) else [each.target] if isinstance(each, n.Update) else []
        touched = _names(*targets) if targets else _names(each) if isinstance(each, n.Assert | n.Call) else set()
        if not wanted.isdisjoint(touched.union(n.bound_names(each))):
            return True
    return False
