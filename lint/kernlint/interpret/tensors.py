"""How new host tensors and views come about, and what stands in for those that are not worked out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kernlint.interpret.machine import Machine
from kernlint.interpret.refinement import (
    as_items,
    as_tensor,
    as_term,
    input_tensor,
    is_integer,
    unknown_form,
    with_known_rank,
)
from kernlint.solver import arithmetic as ar
from kernlint.solver.layouts import Layout
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of, at_most, less
from kernlint.solver.rewrite import unmarked
from kernlint.solver.terms import ONE, ZERO, Kind, Term, const
from kernlint.syntax import nodes as n
from kernlint.trace.tensor import Origin, Step, StepKind, Storage, Tensor, Use, laid_out
from kernlint.trace.values import Choice, Dict, List, Unknown, Value, alternatives


def fresh(node: n.Node, *, uninitialised: bool = False) -> Storage:
    return Storage("", Origin.FRESH, node, uninitialised)


def dense_like(tensor: Tensor, node: n.Node, *, uninitialised: bool = False) -> Tensor:
    return laid_out(fresh(node, uninitialised=uninitialised), tensor.rank, tensor.sizes, tensor.dtype)


def copy_of(source: Tensor, result: Tensor, when: Cond, node: n.Node) -> Tensor:
    """A result that is a copy under a condition, and otherwise starts where its source does."""
    if when is TRUE:
        return replace(result, storage=fresh(node), offset=ZERO, is_copy=FALSE)
    offset = ar.ite(when, ZERO, source.offset)
    return replace(result, storage=source.storage, offset=offset, is_copy=source.is_copy | when)


def supposed(machine: Machine, cond: Cond) -> bool:
    """Narrows the inputs to those that a model describes, unless the path rules them out. Says whether it did not.

    A condition on an opaque value stays off the path, where it would only stand in the way of every witness.
    """
    if machine.decide(cond) is FALSE:
        return False
    if not cond.kinds & (Kind.OPAQUE | Kind.COUNTER):
        machine.assume(cond)
    return True


def has_layout(tensor: Tensor, layout: Layout) -> Cond:
    return FALSE if tensor.layout is None else ar.same(tensor.layout, const(layout))


def is_surely_contiguous(machine: Machine, tensor: Tensor) -> bool:
    return machine.decide(tensor.is_contiguous) is TRUE


def is_tensor(value: Value) -> bool:
    return isinstance(value, Tensor) or (isinstance(value, Unknown) and value.refinement.is_tensor)


def tensors_among(machine: Machine, values: Sequence[Value]) -> list[Tensor]:
    """Every tensor that one of the values may be."""
    options = (option for value in values for _, option in alternatives(value) if is_tensor(option))
    return [
        found
        for option in options
        for _, found in alternatives(as_tensor(machine, option))
        if isinstance(found, Tensor)
    ]


def unread_layout(machine: Machine, tensor: Tensor, node: n.Node) -> Tensor:
    """A tensor of these sizes whose strides were not worked out."""
    return input_tensor(machine, machine.unknown("", Origin.UNREAD, node), like=tensor)


def unread_tensor(machine: Machine, node: n.Node, dtype: Term | None = None) -> Tensor:
    """A new contiguous tensor whose sizes were not worked out."""
    rank, sizes, any_dtype = unknown_form(machine, machine.unknown("", Origin.UNREAD, node))
    return laid_out(fresh(node), rank, sizes, dtype or any_dtype)


def unread_result(machine: Machine, operands: Sequence[Tensor], node: n.Node, dtype: Term | None) -> Tensor:
    """The same for a result that takes the order of its dimensions from its operands."""
    result = unread_tensor(machine, node, dtype)
    in_order = machine.decide(
        all_of(
            operand.is_contiguous if operand.layout is None else ~has_layout(operand, Layout.TRANSPOSED)
            for operand in operands
        )
    )
    if in_order is TRUE:
        return result
    unread = unread_layout(machine, result, node)
    assert unread.layout is not None
    return laid_out(unread.storage, result.rank, result.sizes, result.dtype, ar.ite(in_order, ZERO, unread.layout))


def unread_view(machine: Machine, tensor: Tensor, node: n.Node, *, keeps_order: bool = False) -> Tensor:
    """A view whose sizes were not worked out. With `keeps_order`, it is contiguous if its parent is."""
    touch(machine, [tensor])  # A write through the view will not be seen.
    result = unread_tensor(machine, node, tensor.dtype)
    if keeps_order and is_surely_contiguous(machine, tensor):
        return replace(result, storage=Storage("", Origin.UNREAD, node))
    return unread_layout(machine, result, node)


def touch(machine: Machine, values: Sequence[Value]) -> None:
    """Notes that code which is not modelled got these values, and may have written any tensor among them."""
    for value in values:
        if isinstance(value, Tensor):
            value.storage.touches.append(machine.path_condition)
        elif isinstance(value, Choice):
            touch(machine, (value.then, value.otherwise))
        elif isinstance(value, tuple | List | Dict):
            items = value.values() if isinstance(value, Dict) else value
            touch(machine, [item for item in items if not isinstance(item, List | Dict)])


def note_use(tensor: Tensor) -> None:
    if tensor.storage.starts_uninitialised:
        tensor.storage.uses.append(Use(tensor.numel, len(tensor.storage.touches)))


def dims_of(tensor: Tensor) -> list[tuple[Term, Term]]:
    return list(zip(tensor.sizes, tensor.strides, strict=True))


def view(tensor: Tensor, kind: StepKind, node: n.Node, dims: Sequence[tuple[Term, Term]], shift: Term = ZERO) -> Tensor:
    """A view with these sizes and strides. It keeps its parent's layout if that gives the same strides."""
    sizes, strides = tuple(size for size, _ in dims), tuple(stride for _, stride in dims)
    rank = tensor.rank + (len(dims) - len(tensor.sizes))
    result = replace(tensor, rank=rank, sizes=sizes, strides=strides, layout=None, offset=tensor.offset + shift)
    if result.has_dense_strides:
        return replace(result, layout=ZERO, step=None)
    if kind in (StepKind.ROWS, StepKind.UNSQUEEZE) and tensor.layout is not None:
        # Dropping rows or adding an axis of one changes neither the strides nor who is to blame for them.
        return replace(result, layout=tensor.layout if tensor.layout.vars else None)
    return replace(
        result, step=tensor.step if kind in (StepKind.ROWS, StepKind.UNSQUEEZE) else Step(kind, node, tensor)
    )


def shape_from(machine: Machine, arguments: Sequence[Value]) -> list[Value] | None:
    """The sizes in `f(2, 3)` or `f((2, 3))`."""
    if len(arguments) != 1 or is_integer(arguments[0]):
        return list(arguments)
    if isinstance(arguments[0], Unknown):
        return (
            list(arguments)
            if arguments[0].refinement.number is not None or arguments[0].origin is Origin.ARGUMENT
            else None
        )
    return as_items(machine, arguments[0])


def indexed(machine: Machine, tensor: Tensor, key: Value, node: n.Node) -> Value:
    """`tensor[key]`."""
    keys = list(key) if isinstance(key, tuple) else [key]
    if any(isinstance(part, Tensor | List | tuple | bool) or is_tensor(part) for part in keys):
        return unread_result(machine, [tensor, *tensors_among(machine, keys)], node, tensor.dtype)
    if unread := [at for at, part in enumerate(keys) if isinstance(part, Choice) or _may_be_tensor(part)]:
        return unread_view(machine, tensor, node, keeps_order=unread == [0] and len(keys) == 1)
    used = sum(part is not None and part is not ... for part in keys)
    tensor = with_known_rank(machine, tensor, at_least=used, insist=any(part is ... for part in keys))
    if used > len(tensor.sizes):
        return unread_view(machine, tensor, node)
    old = dims_of(tensor)
    dims: list[tuple[Term, Term]] = []
    shift, kind = ZERO, StepKind.ROWS
    for part in keys:
        if part is ...:
            dims += [old.pop(0) for _ in range(len(tensor.sizes) - used) if old]
        elif part is None:
            dims.append((ONE, old[0][0] * old[0][1] if old else ONE))
        else:
            size, stride = old.pop(0)
            start, count, step = (
                _slice(machine, part, size) if isinstance(part, slice) else (as_term(machine, part), None, ONE)
            )
            if step is not ONE or (count is not size and any(outer is not ONE for outer, _ in dims)):
                kind = StepKind.SLICE
            shift = shift + (start + size if count is None and start.high < 0 else start) * stride
            dims += [] if count is None else [(count, stride * step)]
    if len(dims + old) < len(tensor.sizes) and kind is StepKind.ROWS and tensor.layout and tensor.layout.vars:
        kind = StepKind.SELECT
    return view(tensor, kind, node, dims + old, shift)


def _may_be_tensor(key: Value) -> bool:
    return isinstance(key, Unknown) and (
        key.tensor is not None or (key.origin is Origin.UNREAD and key.refinement.is_empty)
    )


def _slice(machine: Machine, key: slice, size: Term) -> tuple[Term, Term | None, Term]:
    """The first index, the number of indices and the step."""

    def position(value: Value, default: Term) -> Term:
        if value is None:
            return default
        term = unmarked(as_term(machine, value))
        if term.low < 0 and term.high <= 0 and supposed(machine, less(term, ZERO)):
            term += size
        return term if supposed(machine, at_most(ZERO, term)) else ZERO

    start, stop, step = position(key.start, ZERO), position(key.stop, size), position(key.step, ONE)
    is_in_loop = start.kinds & Kind.COUNTER or any(var.extent and var.kinds == Kind.INPUT for var in start.vars)
    if is_in_loop:
        stop = ar.minimum(stop, size)  # The last slice of a loop is often short.
    elif not supposed(machine, at_most(stop, size)):
        stop = size
    if not is_in_loop and not supposed(machine, at_most(start, stop)):
        start = stop
    return start, ar.cdiv(stop - start, step), step
