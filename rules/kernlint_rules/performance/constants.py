"""Whether a kernel needs one of its `constexpr` parameters at compile time."""

from __future__ import annotations

from collections.abc import Iterator, Set

from kernlint.syntax import nodes as n
from kernlint.syntax.editing import argument_of
from kernlint.trace.launch import Launch
from kernlint.trace.tile import Tile

#: The functions that take a run-time integer wherever they take a constant one.
_TAKE_ANY_INTEGER = frozenset(
    {"load", "store", "cdiv", "minimum", "maximum", "min", "max", "where", "cast", "range", "assume", "advance"}
)
#: These do for all but their `block_shape`, which is at this position.
_BLOCK_SHAPES = {"make_block_ptr": 4, "make_tensor_descriptor": 3}


def is_needed_to_compile(launch: Launch, parameter: str) -> bool:
    """Whether it, or a constant computed from it, gets to a shape, a branch, a jit helper or anything like them."""
    names = {parameter}

    def is_derived(node: n.Node) -> bool:
        value = launch.body.values.get(node)
        return not (isinstance(value, Tile) and value.runtime) and _mentions(node, names)

    for node in launch.kernel.nodes:
        if isinstance(node, n.Assign | n.Update) and node.value and any(map(is_derived, _items(node.value))):
            if isinstance(node, n.Assign) and node.is_annotated:
                return True
            names.update(n.bound_names(node) if isinstance(node, n.Assign) else ())
        elif any(is_derived(item) for operand in _constant_operands(node) for item in _items(operand)):
            return True
    return False


def _constant_operands(node: n.Node) -> Iterator[n.Node]:
    """The expressions in a node that may have to be constants."""
    match node:
        case n.If() | n.Conditional() | n.Assert():
            yield node.test
        case n.Binary(op="**"):
            yield from (node.left, node.right)
        case n.Subscript(key=n.Name() | n.Binary()):
            yield node.key
        case n.Call():
            name = n.dotted(node.func).rpartition(".")[2]
            if name in _BLOCK_SHAPES:
                yield from filter(None, [argument_of(node, _BLOCK_SHAPES[name], "block_shape")])
            elif name not in _TAKE_ANY_INTEGER:
                yield from (*node.args, *(keyword.value for keyword in node.keywords))


def _items(node: n.Node) -> list[n.Node]:
    return node.items if isinstance(node, n.Display) else [node]


def _mentions(node: n.Node, names: Set[str]) -> bool:
    return any(isinstance(part, n.Name) and part.id in names for part in n.walk([node]))
