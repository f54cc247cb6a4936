"""Making, recording and broadcasting tiles.

A tile's term has one lane variable for each axis, so moving an axis renames a variable.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import partial

from kernlint.interpret.checks.operands import check_broadcast
from kernlint.interpret.machine import Machine
from kernlint.interpret.promotion import INT32_VALUES, own_type
from kernlint.interpret.refinement import as_term, unknown_number
from kernlint.solver.arithmetic import is_power_of_two
from kernlint.solver.logic import TRUE, Cond, equal, truth
from kernlint.solver.rewrite import Substitution
from kernlint.solver.terms import ONE, Term, Var, const
from kernlint.syntax import nodes as n
from kernlint.trace import dtypes
from kernlint.trace.launch import Obligation, ObligationKind, Operation
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tile import Axes, Axis, Immediate, Known, Tile, Untyped, View
from kernlint.trace.values import Unknown, Value, tiles_among

#: With no version given, types are those that every Triton since this one agrees on.
OLDEST_TYPES = (3, 2)


def as_tile(machine: Machine, value: Value) -> Tile:
    match value:
        case Tile():
            return value
        case bool():
            return Immediate(Opcode.CONSTANT, cond=truth(value), value=value)
        case int():
            dtype = None if value in INT32_VALUES else dtypes.INT64
            return Immediate(Opcode.CONSTANT, term=const(value), dtype=dtype, value=value)
        case float():
            return Immediate(Opcode.CONSTANT, value=value)
        case Unknown():
            value.refinement.is_counted = True
            return Tile(Opcode.VALUE, (), value.node, term=unknown_number(machine, value), known=Known.NOTHING)
    return Tile(Opcode.VALUE, term=as_term(machine, value))


def at_run_time(machine: Machine, value: Value, cause: n.Node | None) -> Value:
    """A `constexpr` number as the scalar that Triton makes of it. Any other value stays as it is."""
    if isinstance(value, int | float) or (
        isinstance(value, Tile) and not (value.runtime or isinstance(value, Untyped))
    ):
        scalar = copy(as_tile(machine, value))
        scalar.dtype, scalar.runtime = own_type(scalar), True
        if machine.device and cause:
            machine.device.body.demoted[scalar] = cause
        return scalar
    return value


def not_understood(node: n.Node | None, *inputs: Value) -> Tile:
    """A run-time value of which nothing is known."""
    return Tile(Opcode.OPAQUE, tiles_among(inputs), node, runtime=True)


def unless_since(machine: Machine, version: tuple[int, int], tile: Tile) -> Tile:
    """For a result whose type was another before a version of Triton."""
    if (machine.options.triton_version or OLDEST_TYPES) < version:
        tile.known &= ~Known.TYPE
    return tile


def require(machine: Machine, kind: ObligationKind, cond: Cond, node: n.Node | None) -> None:
    """Notes what must hold for the kernel to compile and run. What it asserts of its inputs is a fact as well."""
    assert machine.device
    if cond is not TRUE:
        body, obligation = machine.device.body, Obligation(kind, node, cond, machine.path_condition)
        body.obligations.append(obligation)
        if kind is ObligationKind.ASSERTION and obligation.on_inputs:
            body.facts.append(obligation.on_inputs)


def record(machine: Machine, tile: Tile) -> Tile:
    if machine.device:
        machine.device.body.operations.append(Operation(tile, machine.path_condition))
    return tile


def axis_of(machine: Machine, extent: Term, written: tuple[object, ...] | None = None) -> Axis | None:
    assert machine.device
    if extent is ONE:
        return None
    if (extent, written) not in machine.device.axes:
        machine.device.axes[extent, written] = Axis(machine.terms, extent, written)
        if isinstance(extent.atom, Var):
            extent.atom.is_block = True
    return machine.device.axes[extent, written]


def block_axis(machine: Machine, extent: Term, node: n.Node, written: tuple[object, ...] | None = None) -> Axis | None:
    """An axis whose extent Triton wants to be a power of two."""
    if machine.options.target != "ascend":
        require(machine, ObligationKind.POWER_OF_TWO, is_power_of_two(extent), node)
    return axis_of(machine, extent, written)


def rearranged(machine: Machine, tile: Tile, sources: Sequence[int | None], axes: Axes, node: n.Node | None) -> Tile:
    """The tile with other axes. `sources` gives, for each new axis, the old one that it takes over."""
    renames = {}
    for at, source in enumerate(sources):
        old, new = None if source is None else tile.axes[source], axes[at]
        if source is not None and old and new:
            renames[old.lane(source - len(tile.axes))] = new.lane(at - len(axes)).term
    term, cond = tile.term, tile.cond
    if term or cond:
        rename = machine.remembered(frozenset(renames.items()), partial(Substitution, renames))
        term, cond = term and rename(term), cond and rename(cond)
    return View(
        Opcode.VIEW, (tile,), node, term=term, cond=cond, axes=axes, dtype=tile.dtype, base=tile.base, sources=sources
    )


def broadcast(machine: Machine, tiles: Sequence[Tile], node: n.Node | None) -> tuple[Axes, Sequence[Tile]]:
    """The common axes, and the tiles with one lane variable at each position."""
    axes = tiles[0].axes
    clash = are_mixed = False
    for tile in tiles[1:]:
        if tile.axes and tile.axes != axes:
            are_mixed |= bool(axes)
            axes, differs = _common(machine, axes, tile.axes, node) if axes else (tile.axes, False)
            clash |= differs
    if are_mixed:
        check_broadcast(machine, tiles, axes, node)
    return axes, [_aligned(machine, tile, axes) for tile in tiles] if clash else tiles


def _common(machine: Machine, left: Axes, right: Axes, node: n.Node | None) -> tuple[Axes, bool]:
    rank = max(len(left), len(right))
    axes, clash = [], False
    for a, b in zip((None,) * (rank - len(left)) + left, (None,) * (rank - len(right)) + right, strict=True):
        if a and b and a is not b:
            clash = True
            if a.extent is not b.extent and machine.device:
                fit = equal(a.extent, b.extent) | equal(a.extent, 1) | equal(b.extent, 1)
                require(machine, ObligationKind.BROADCAST, fit, node)
        axes.append(b if a is None or (b and a.written is None) else a)
    return tuple(axes), clash


def _aligned(machine: Machine, tile: Tile, axes: Axes) -> Tile:
    own = axes[len(axes) - len(tile.axes) :]
    own = tuple(new if old else None for old, new in zip(tile.axes, own, strict=True))
    if own == tile.axes or not (tile.term or tile.cond):
        return tile
    return rearranged(machine, tile, range(len(own)), own, tile.node)


def expanded(machine: Machine, tile: Tile, key: Sequence[Value], node: n.Node) -> Tile:
    """`tile[:, None]` and the like."""
    kept = iter(range(len(tile.axes)))
    sources = [None if part is None else next(kept, None) for part in key] + list(kept)
    axes = tuple(None if source is None else tile.axes[source] for source in sources)
    return rearranged(machine, tile, sources, axes, node)
