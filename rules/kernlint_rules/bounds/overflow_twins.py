"""Products that the other half of a pair of kernels widens. The other half is only read, never run."""

from __future__ import annotations

from collections.abc import Iterator, Set

from kernlint.analysis.memo import per_launch
from kernlint.analysis.wording import words_in
from kernlint.names import DIRECTION
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk, Form, chunk_of
from kernlint.trace.launch import Launch


@per_launch
def widening_twins(launch: Launch) -> list[Chunk]:
    """The kernels that say `int64`, of those that the launcher also launches or that are named for the other pass."""
    own, stem = chunk_of(launch.kernel), DIRECTION.sub("", launch.kernel.name)
    launcher = chunk_of(launch.stack[0]) if launch.stack else own
    return [
        chunk
        for chunk in launch.neighbours
        if chunk.form is Form.FUNCTION and chunk is not own and "int64" in chunk.text and "program_id" in chunk.text
        if DIRECTION.sub("", chunk.name) == stem or (chunk is not launcher and launcher.uses(chunk.name))
    ]


def widened_in_a_twin(launch: Launch, product: n.Node) -> n.Node | None:
    """A 64-bit product of the same names, one of which is a size or stride that both kernels are passed."""
    names = frozenset(words_in(product))
    return _wide_products(launch).get(names) if not names.isdisjoint(launch.arguments) else None


@per_launch
def _wide_products(launch: Launch) -> dict[frozenset[str], n.Node]:
    kernels = (node for twin in widening_twins(launch) for node in twin.statements if isinstance(node, n.Function))
    flags = _widening_flags(launch.kernel)
    return {_names(product): product for kernel in kernels for product in _widened_in(kernel, flags)}


def _names(product: n.Node) -> frozenset[str]:
    """Without the module that a cast names."""
    members = (node for node in n.walk([product]) if isinstance(node, n.Attribute) and node.attr == "int64")
    return frozenset(words_in(product) - words_in(*members))


def _widening_flags(kernel: n.Function) -> set[str]:
    branches = (node for node in n.statements(kernel.body) if isinstance(node, n.If) and n.dotted(node.test))
    return {n.dotted(branch.test) for branch in branches if any(_is_wide(node, set()) for node in n.walk(branch.body))}


def _widened_in(kernel: n.Function, flags: Set[str]) -> Iterator[n.Node]:
    """Without what is widened only under one of the flags, under which the other half widens too."""
    wide = {parameter.name for parameter in kernel.parameters if n.dotted(parameter.annotation).endswith("int64")}
    branches = (node for node in n.statements(kernel.body) if isinstance(node, n.If) and n.dotted(node.test) in flags)
    optional = {statement for branch in branches for statement in n.statements(branch.body)}
    for statement in (node for node in n.statements(kernel.body) if node not in optional):
        match statement:
            case n.Assign(targets=[n.Display(items=targets)], value=n.Display(items=values)):
                pairs = zip(targets, values, strict=False)
                wide.update([n.dotted(target) for target, value in pairs if _is_wide(value, wide)])
            case n.Assign(value=n.Node() as value) if _is_wide(value, wide):
                wide.update(n.bound_names(statement))
    for node in kernel.nodes:
        if isinstance(node, n.Binary) and node.op == "*" and _is_wide(node, wide):
            yield node


def _is_wide(node: n.Node, wide: Set[str]) -> bool:
    match node:
        case n.Name(id=name):
            return name in wide
        case n.Binary(op="+" | "-" | "*" | "//" | "%", left=left, right=right):
            return _is_wide(left, wide) or _is_wide(right, wide)
        case n.Subscript(value=value):
            return _is_wide(value, wide)
        case n.Call(func=n.Attribute(attr="to" | "cast"), args=[*_, dtype]):
            return n.dotted(dtype).endswith(".int64")
    return False
