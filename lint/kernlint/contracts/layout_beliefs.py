"""Places away from an access where the host code shows that it expects a tensor to be strided.

They are looked for in every function that had a part in the launch: the launcher with its other launches, its callers,
and for a `backward` the `forward` that saved the tensor.
"""

from __future__ import annotations

from collections.abc import Iterator

from kernlint.analysis.address import assuming, layout_variables
from kernlint.analysis.memo import per_launch
from kernlint.solver.terms import ZERO
from kernlint.syntax import nodes as n
from kernlint.trace.launch import Argument, Launch
from kernlint.trace.tensor import Tensor, stride_of
from kernlint.trace.tile import Tile
from kernlint.trace.values import Unknown, Value, alternatives


def copied_at(launch: Launch, tensor: Tensor) -> n.Node | None:
    """A call of `contiguous` on the same tensor, whose result this launch does not get."""
    for call in _calls(launch):
        match call.func:
            case n.Attribute(attr="contiguous", value=receiver) if _holds(launch.values.get(receiver), tensor):
                return call
    return None


def inner_stride_passed_at(launch: Launch, tensor: Tensor) -> n.Node | None:
    """An argument of a launch that is the tensor's last stride."""
    launches = (call for call in _calls(launch) if isinstance(call.func, n.Subscript))
    arguments = (node for call in launches for node in (*call.args, *(keyword.value for keyword in call.keywords)))
    return next((node for node in arguments if _is_inner_stride(launch, node, tensor)), None)


def bound_at(launch: Launch, argument: Argument) -> n.Node | None:
    """Where the launcher last assigns the variable that it passes."""
    if not launch.stack or not isinstance(argument.node, n.Name):
        return None
    name, line = argument.node.id, argument.node.span.line
    assignments = (node for node in n.statements(launch.stack[0].body) if isinstance(node, n.Assign))
    earlier = [node for node in assignments if node.span.line < line and name in n.bound_names(node)]
    return earlier[-1].value if earlier else None


@per_launch
def _calls(launch: Launch) -> list[n.Call]:
    functions = dict.fromkeys((*launch.stack, *launch.route))
    return [node for function in functions for node in function.nodes if isinstance(node, n.Call)]


def _holds(value: Value, tensor: Tensor) -> bool:
    """Whether the value may be the tensor itself. A slice or a transpose of it is strided whatever its own layout."""
    options = (option.tensor if isinstance(option, Unknown) else option for _, option in alternatives(value))
    tensors = (inner for option in options for _, inner in alternatives(option))
    return any(isinstance(other, Tensor) and _is_same(other, tensor) for other in tensors)


def _is_same(one: Tensor, other: Tensor) -> bool:
    is_whole = one.step is None and other.step is None and one.layout is not ZERO
    return is_whole and one.storage is other.storage and layout_variables(one) == layout_variables(other)


def _is_inner_stride(launch: Launch, node: n.Node, tensor: Tensor) -> bool:
    match node:
        case n.Starred(value=n.Call(func=n.Attribute(attr="stride", value=receiver), args=[])):
            return _holds(launch.values.get(receiver), tensor)
    return any(_is_same(owner, tensor) for owner in _owners_of_inner_stride(launch, launch.values.get(node)))


def _owners_of_inner_stride(launch: Launch, value: Value) -> Iterator[Tensor]:
    if isinstance(value, Tile) and value.term and (mark := value.term.op("stride")):
        stride = stride_of(mark)
        rank = assuming(launch, launch.path)(stride.tensor.rank).value
        if stride.dim == -1 or stride.dim + 1 == rank:
            yield stride.tensor
