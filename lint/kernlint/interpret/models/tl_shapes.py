"""`triton.language`: ids, ranges, types and the shapes of tiles."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from kernlint.interpret.coordinates import grid_extent, program_id
from kernlint.interpret.machine import Machine
from kernlint.interpret.models.table import Method, methods, models
from kernlint.interpret.refinement import as_cond, as_dtype, as_items, as_term, boolean, integers, is_integer
from kernlint.interpret.tiles import (
    as_tile,
    axis_of,
    block_axis,
    broadcast,
    expanded,
    not_understood,
    rearranged,
    record,
    require,
)
from kernlint.solver.arithmetic import indicator, is_nonzero
from kernlint.solver.logic import FALSE, all_of, at_most
from kernlint.solver.rewrite import unmarked
from kernlint.solver.terms import ONE, Kind, const, product
from kernlint.syntax import nodes as n
from kernlint.trace import dtypes
from kernlint.trace.dtypes import ElementType
from kernlint.trace.launch import Hint, HintKind, ObligationKind
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tile import Axes, Known, Regrouped, Shaped, Tile, Untyped, lanes_of
from kernlint.trace.values import Arguments, Choice, DType, Range, Value, alternatives

tl = partial(models, "tl")


def _of_axis(op: Opcode, machine: Machine, call: Arguments) -> Value:
    axis = as_term(machine, call.get(0, "axis")).value
    if machine.device is None or axis is None:
        return not_understood(call.node)
    term = (program_id if op is Opcode.PROGRAM_ID else grid_extent)(machine.device, axis)
    return Tile(op, (), call.node, term=term, dtype=dtypes.INT32, runtime=True)


tl("program_id")(partial(_of_axis, Opcode.PROGRAM_ID))
tl("num_programs")(partial(_of_axis, Opcode.NUM_PROGRAMS))


@tl("arange")
def _arange(machine: Machine, call: Arguments) -> Value:
    ends = as_tile(machine, call.get(0, "start")), as_tile(machine, call.get(1, "end"))
    start, end = (unmarked(as_term(machine, end)) for end in ends)
    axis = block_axis(machine, end - start, call.node, spelling_of(call.node_of(1, "end")))
    term = start + axis.lane(-1).term if axis else start
    tile = Tile(Opcode.ARANGE, ends, call.node, term=term, axes=(axis,), dtype=dtypes.INT32, runtime=True)
    tile.known = Known.ALL
    return record(machine, tile)


def _range(machine: Machine, call: Arguments, *, is_static: bool) -> Value:
    first, second, step = call.get(0, "arg1"), call.get(1, "arg2"), call.get(2, "step")
    start, stop = (0, first) if second is None else (first, second)
    return Range(start, stop, 1 if step is None else step, is_static)


tl("range")(partial(_range, is_static=False))
tl("static_range")(partial(_range, is_static=True))


def with_type(known: int, dtype: Value) -> int:
    """What is known of a tile that takes a type which the kernel names."""
    is_element = all(isinstance(option, DType) and not option.is_pointer for _, option in alternatives(dtype))
    return known | Known.KIND | Known.TYPE if is_element else known & ~(Known.KIND | Known.TYPE)


def spelling_of(extent: n.Node | None) -> tuple[object, ...]:
    """How an extent is written, near enough to tell `BLOCK_M` from `BLOCK_N`."""
    parts = (part for part in n.walk([extent] if extent else []) if isinstance(part, n.Name | n.Constant))
    return tuple(part.id if isinstance(part, n.Name) else part.value for part in parts)


def shape_items(machine: Machine, shape: Value) -> list[Value] | None:
    if isinstance(shape, Tile) and (isinstance(shape, Untyped) or shape.op is Opcode.OPAQUE):
        return [shape] if isinstance(shape, Untyped) and shape.unknown.refinement.is_counted else None
    return [shape] if is_integer(shape) else as_items(machine, shape)


def axes_from(machine: Machine, items: list[Value], node: n.Node) -> Axes:
    return tuple(block_axis(machine, unmarked(as_term(machine, item)), node) for item in items)


def _filled(machine: Machine, shape: Value, value: Value, dtype: Value, call: Arguments) -> Value:
    if isinstance(shape, Choice):
        return machine.use(shape, lambda option: _filled(machine, option, value, dtype, call))
    items, fill, kind = shape_items(machine, shape), as_tile(machine, value), as_dtype(dtype)
    if items is None:
        return Tile(Opcode.OPAQUE, (fill,), call.node, dtype=kind, runtime=True)
    exact = not dtypes.is_float(kind) and not (kind and kind.vars)
    tile = Shaped(
        Opcode.FULL,
        (fill,),
        call.node,
        axes=axes_from(machine, items, call.node),
        dtype=kind,
        runtime=True,
        known=with_type(Known.ALL, dtype),
        extents=items,
    )
    if exact and kind is dtypes.BOOL:
        tile.cond = as_cond(machine, value)
    elif exact:
        tile.term = fill.term
    return record(machine, tile)


@tl("zeros")
def _zeros(machine: Machine, call: Arguments) -> Value:
    return _filled(machine, call.get(0, "shape"), 0, call.get(1, "dtype"), call)


@tl("full")
def _full(machine: Machine, call: Arguments) -> Value:
    return _filled(machine, call.get(0, "shape"), call.get(1, "value"), call.get(2, "dtype"), call)


def tile_handler(names: str, handler: Method[Tile]) -> None:
    """Registers a handler that takes its first argument as a tile, for each alternative of it."""

    def on_each(machine: Machine, call: Arguments) -> Value:
        return machine.use(
            call.get(0, "input", "x", "a"), lambda value: handler(machine, as_tile(machine, value), call)
        )

    tl(names)(on_each)


def _zeros_like(machine: Machine, tile: Tile, call: Arguments) -> Value:
    zero = as_tile(machine, 0)
    term = zero.term if tile.term and not tile.term.kinds & Kind.LOADED else None
    known = tile.known if tile.base is None and tile.runtime else tile.known & Known.SHAPE
    return Tile(Opcode.FULL, (zero,), call.node, term=term, axes=tile.axes, dtype=tile.dtype, runtime=True, known=known)


def _cast(machine: Machine, tile: Tile, call: Arguments) -> Value:
    target = call.get(1, "dtype")
    dtype = as_dtype(target)
    result = Tile(
        Opcode.CAST, (tile,), call.node, axes=tile.axes, dtype=dtype or dtypes.unknown(machine.terms, "?"), runtime=True
    )
    result.known = with_type(result.known, target)
    if dtype is None or dtypes.is_float(dtype) or (call.get(3, "bitcast") is True and not tile.term):
        return result
    if dtype is dtypes.BOOL:
        result.cond = tile.cond or is_nonzero(as_term(machine, tile))
    elif not dtype.vars or dtype.high < dtypes.FLOAT8.low or (tile.term and not tile.term.kinds & Kind.LOADED):
        result.term = indicator(tile.cond) if tile.cond else as_term(machine, tile)
    return result


def _permute(machine: Machine, tile: Tile, call: Arguments) -> Value:
    rank, given = len(tile.axes), _listed(machine, call, "dims")
    is_default = len(call.positional) < 2 and "dims" not in call.keywords
    order = [*range(rank - 2), rank - 1, rank - 2] if is_default else integers(given) if given else None
    if order is None or sorted(order) != list(range(rank)):
        return not_understood(call.node, tile)
    return rearranged(machine, tile, order, tuple(tile.axes[at] for at in order), call.node)


def _expand_dims(machine: Machine, tile: Tile, call: Arguments) -> Value:
    given = integers(shape_items(machine, call.get(1, "axis")) or [None])
    if given is None:
        return not_understood(call.node, tile)
    rank = len(tile.axes) + len(given)
    new = {axis % rank for axis in given}
    return expanded(machine, tile, [None if at in new else slice(None) for at in range(rank)], call.node)


def _broadcast_to(machine: Machine, tile: Tile, call: Arguments) -> Value:
    items = _listed(machine, call, "shape")
    if items is None or len(items) < len(tile.axes):
        return not_understood(call.node, tile)
    axes, (tile, _) = broadcast(
        machine, (tile, Tile(Opcode.VALUE, axes=axes_from(machine, items, call.node), known=Known.SHAPE)), call.node
    )
    sources = [None] * (len(axes) - len(tile.axes)) + [at if axis else None for at, axis in enumerate(tile.axes)]
    return _with_shape(rearranged(machine, tile, sources, axes, call.node))


def _with_shape(tile: Tile) -> Tile:
    """For a result whose shape the kernel spells out."""
    tile.known |= Known.SHAPE
    return tile


def _listed(machine: Machine, call: Arguments, name: str) -> list[Value] | None:
    """What follows the tile, as one sequence or as separate arguments."""
    if call.blind_from is not None:
        return None
    return call.positional[1:] if len(call.positional) > 2 else shape_items(machine, call.get(1, name))


def scrambled(tile: Tile, axes: Axes, node: n.Node, *others: Tile, kind: type[Tile] = Tile) -> Tile:
    """The elements of the tile, and of any others like it, in an order that is not modelled."""
    known = tile.known if tile.base is None and tile.runtime else tile.known & Known.SHAPE
    result = kind(Opcode.OPAQUE, (tile, *others), node, axes=axes, dtype=tile.dtype, known=known)
    result.vars |= frozenset(lanes_of(axes))
    return result


def _reshape(machine: Machine, tile: Tile, call: Arguments) -> Value:
    items = _listed(machine, call, "shape")
    if items is None:
        return not_understood(call.node, tile)
    axes = axes_from(machine, items, call.node)
    old = [(at, axis) for at, axis in enumerate(tile.axes) if axis]
    if [axis.extent for _, axis in old] != [axis.extent for axis in axes if axis]:
        return _with_shape(scrambled(tile, axes, call.node, kind=Regrouped))
    sources = [old.pop(0)[0] if axis else None for axis in axes]
    kept = tuple(None if at is None else tile.axes[at] for at in sources)
    return _with_shape(rearranged(machine, tile, sources, kept, call.node))


def _ravel(machine: Machine, tile: Tile, call: Arguments) -> Value:
    return scrambled(tile, (axis_of(machine, product(axis.extent for axis in tile.axes if axis)),), call.node)


def _split(machine: Machine, tile: Tile, call: Arguments) -> Value:
    return scrambled(tile, tile.axes[:-1], call.node), scrambled(tile, tile.axes[:-1], call.node)


def _paired(machine: Machine, tile: Tile, call: Arguments, reshape: Callable[[Axes], Axes]) -> Tile:
    """A tile with the elements of two, which broadcast against each other first."""
    axes, (a, b) = broadcast(machine, (tile, as_tile(machine, call.get(1, "b", "other"))), call.node)
    result = scrambled(a, reshape(axes), call.node, b)
    result.known &= b.known
    return result


def _doubled(machine: Machine, at: int, axes: Axes) -> Axes:
    extents = [axis.extent if axis else ONE for axis in axes or (None,)]
    at %= len(extents)
    return (*axes[:at], axis_of(machine, extents[at] * 2), *axes[at + 1 :])


def _join(machine: Machine, tile: Tile, call: Arguments) -> Value:
    return _paired(machine, tile, call, lambda axes: (*axes, axis_of(machine, const(2))))


def _interleave(machine: Machine, tile: Tile, call: Arguments) -> Value:
    return _paired(machine, tile, call, partial(_doubled, machine, -1))


def _cat(machine: Machine, tile: Tile, call: Arguments) -> Value:
    other, dim = call.get(1, "other"), call.get(3, "dim", default=0)
    if type(dim) is not int or not isinstance(other, Tile) or other.shape != tile.shape:
        return not_understood(call.node, tile, other)
    return _paired(machine, tile, call, partial(_doubled, machine, dim))


tile_handler("zeros_like", _zeros_like)
tile_handler("cast to", _cast)
tile_handler("trans permute T", _permute)
tile_handler("expand_dims", _expand_dims)
tile_handler("broadcast_to", _broadcast_to)
tile_handler("reshape view", _reshape)
tile_handler("ravel", _ravel)
tile_handler("split", _split)
tile_handler("join", _join)
tile_handler("interleave", _interleave)
tile_handler("cat", _cat)


@tl("max_constancy convert_layout")
def _unchanged(machine: Machine, call: Arguments) -> Value:
    return call.get(0, "input", "value")


def _hint(kind: HintKind, machine: Machine, call: Arguments) -> Value:
    subject, given = call.get(0, "input"), call.get(1, "values")
    items = list(given) if isinstance(given, tuple | list) else [given]
    if machine.device and isinstance(subject, Tile) and all(map(is_integer, items)):
        numbers = tuple(as_term(machine, item) for item in items)
        machine.device.body.hints.append(Hint(kind, call.node, subject, numbers, machine.path_condition))
    return subject


tl("multiple_of")(partial(_hint, HintKind.MULTIPLE_OF))
tl("max_contiguous")(partial(_hint, HintKind.MAX_CONTIGUOUS))


@tl("static_assert")
def _static_assert(machine: Machine, call: Arguments) -> Value:
    cond = as_cond(machine, call.get(0, "cond"))
    if cond is FALSE and machine.path and machine.device:
        machine.device.body.facts.append(~all_of(step for step in machine.path if not step.kinds & Kind.DEVICE))
    require(machine, ObligationKind.ASSERTION, cond, call.node)
    return None


@tl("assume")
def _assume(machine: Machine, call: Arguments) -> Value:
    stated = call.get(0, "cond")
    if machine.device and isinstance(stated, Tile | bool):
        subject = Tile(Opcode.VALUE, cond=as_cond(machine, stated))
        machine.device.body.hints.append(Hint(HintKind.ASSUME, call.node, subject, (), machine.path_condition))
    return _device_assert(machine, call)


@tl("device_assert")
def _device_assert(machine: Machine, call: Arguments) -> Value:
    """It states what the author takes to be true."""
    cond = as_cond(machine, call.get(0, "cond"))
    require(machine, ObligationKind.ASSERTION, cond, call.node)
    if cond.kinds & Kind.DEVICE and not cond.kinds & Kind.LANE:
        machine.prefer(cond)
    return None


@tl("static_print device_print")
def _nothing(machine: Machine, call: Arguments) -> Value:
    return None


def _has_type(first: ElementType, last: ElementType, machine: Machine, dtype: DType, call: Arguments) -> Value:
    return not dtype.is_pointer and boolean(at_most(first.term, dtype.term) & at_most(dtype.term, last.term))


for _name, _low, _high in (
    ("is_floating", ElementType.FLOAT8_E4M3FN, ElementType.FLOAT64),
    ("is_int", ElementType.BOOL, ElementType.UINT64),
    ("is_fp8", ElementType.FLOAT8_E4M3FN, ElementType.FLOAT8_E4B15),
    ("is_fp16", ElementType.FLOAT16, ElementType.FLOAT16),
    ("is_bf16", ElementType.BFLOAT16, ElementType.BFLOAT16),
    ("is_fp32", ElementType.FLOAT32, ElementType.FLOAT32),
    ("is_fp64", ElementType.FLOAT64, ElementType.FLOAT64),
    ("is_int64", ElementType.INT64, ElementType.INT64),
):
    methods(DType, "DType", _name)(partial(_has_type, _low, _high))
