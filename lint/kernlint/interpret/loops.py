"""Loops. One over known items is unrolled on the host; any other runs once, with a symbolic counter."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import inf

from kernlint.interpret.assignment import assign
from kernlint.interpret.checks.flow import check_loop, locals_of, unrolled
from kernlint.interpret.checks.naming import assigned_in
from kernlint.interpret.checks.operands import check_condition
from kernlint.interpret.checks.rejecting import is_run_time, note_test, reject, rejections_so_far
from kernlint.interpret.coordinates import coordinate
from kernlint.interpret.machine import Device, Machine, State, Stop, sources_of
from kernlint.interpret.picking import after_loop, is_picked
from kernlint.interpret.refinement import MOST_UNROLLED, as_cond, as_items, as_term, is_integer, number
from kernlint.interpret.tiles import as_tile, record
from kernlint.solver.arithmetic import cdiv, div, is_nonzero, maximum
from kernlint.solver.rewrite import unmarked
from kernlint.solver.terms import ZERO, Kind, Term, Var
from kernlint.syntax import nodes as n
from kernlint.trace import dtypes
from kernlint.trace.launch import Loop
from kernlint.trace.opcodes import Opcode
from kernlint.trace.rejections import Reason
from kernlint.trace.tile import Known, LoopResult, Tile
from kernlint.trace.values import MISSING, BlockPointer, Choice, Dict, List, Range, Unknown, Value, alternatives

#: A `static_range` whose iterations differ in shapes or types is compiled in full up to this length.
_MOST_COMPILED = 4


def run_for(machine: Machine, node: n.For) -> None:
    _run_over(machine, node, machine.evaluate(node.source))


def _run_over(machine: Machine, node: n.For, source: Value) -> None:
    if isinstance(source, Choice) and not machine.device and _are_tuples(source):
        then, otherwise = (partial(_run_over, machine, node, arm) for arm in (source.then, source.otherwise))
        machine.branch(source.cond, then, otherwise, assigns=True)
        return None
    if machine.device and isinstance(source, Range):
        return _on_device(machine, machine.device, node, source)
    if isinstance(source, tuple | List) or is_run_time(source):
        reject(machine, Reason.SYNTAX, node.source, name="a loop over anything but a range")
    items = as_items(machine, source)
    if items is not None:
        return _unrolled(machine, node, items)
    if isinstance(source, Range):
        start, step, iterations = _count(machine, source)
        return _on_host(
            machine,
            node,
            number(start + Var(machine.terms, n.dotted(node.target), Kind.INPUT, extent=iterations).term * step),
        )
    is_search = any(isinstance(statement, n.Return) for statement in n.statements(node.body))
    function = machine.frame.function and machine.frame.function.node
    must_find = function and isinstance(function.body[-1], n.Jump)
    if is_search and not must_find and not sources_of([source]) and function not in machine.run.stack:
        return None  # A helper looks through a cache or a registry. Take it to find nothing.
    item = machine.opaque(node.target, source)
    if is_picked(source) and isinstance(item, Unknown):
        item.refinement.is_picked = True
    return _on_host(machine, node, item)


def _are_tuples(source: Choice) -> bool:
    """As after `if bias is not None: checked += (bias,)`, a few times at most."""
    options = [option for _, option in alternatives(source)]
    return len(options) <= 4 and all(isinstance(option, tuple) for option in options)


def run_while(machine: Machine, node: n.While) -> None:
    if machine.device is None:
        return None if _ends_on_constants(machine, node) else _on_host(machine, node, None)
    counter = Var(machine.terms, "iteration", Kind.COUNTER)

    def begin() -> None:
        test = machine.evaluate(node.test)
        cond = as_cond(machine, test)
        check_condition(machine, test, node.test)
        note_test(machine, test, cond)
        machine.assume(cond)

    _once(machine, machine.device, Loop(node, counter), counter.term, None, begin)


def _ends_on_constants(machine: Machine, node: n.While) -> bool:
    """Runs a loop for as long as constants decide its test, as in one that lists the powers of two."""
    if not isinstance(node.test, n.Binary) or any(isinstance(part, n.Jump | n.Return) for part in n.walk(node.body)):
        return False
    for _ in range(MOST_UNROLLED):
        test = machine.evaluate(node.test)
        if test is not True:
            return test is False
        machine.execute(node.body)
    return False


def _iteration(machine: Machine, node: n.For | n.While, begin: Callable[[], None], breaks: list[State]) -> None:
    """One iteration of the body. It ends where the paths that did not break or return meet."""
    base, names = machine.path, machine.frame.scope.names
    jumps: dict[str, list[State]] = {"break": breaks, "continue": []}
    machine.frame.jumps.append(jumps)
    try:
        begin()
        machine.execute(node.body)
        jumps["continue"].append(State(machine.path, None, dict(names)))
    except Stop:
        pass
    finally:
        machine.frame.jumps.pop()
    machine.resume(jumps["continue"], base)


def _unrolled(machine: Machine, node: n.For, items: list[Value]) -> None:
    base = machine.path
    ends: list[State] = []
    try:
        for item in items:
            _iteration(machine, node, partial(assign, machine, node.target, item), ends)
        ends.append(State(machine.path, None, dict(machine.frame.scope.names)))
    except Stop:
        pass
    machine.resume(ends, base)


def _count(machine: Machine, numbers: Range) -> tuple[Term, Term, Term]:
    start, stop, step = (unmarked(as_term(machine, bound)) for bound in (numbers.start, numbers.stop, numbers.step))
    return start, step, cdiv(start - stop, -step) if step.high < 0 else cdiv(stop - start, step)


def _on_host(machine: Machine, node: n.For | n.While, item: Value) -> None:
    names, base = machine.frame.scope.names, machine.path

    def forget() -> None:
        for name in assigned_in(machine, node):
            if name in names:
                names[name] = machine.opaque(node, names[name], item)

    def begin() -> None:
        if isinstance(node, n.For):
            assign(machine, node.target, item)
        else:
            machine.assume(as_cond(machine, machine.evaluate(node.test)))

    starts = {name: names[name] for name in assigned_in(machine, node) if is_integer(names.get(name))}
    forget()
    tops = {name: names[name] for name in starts}
    containers = [(value, len(value)) for value in names.values() if isinstance(value, List | Dict)]
    with suppress(Stop):
        _iteration(machine, node, begin, [])
    machine.path = base
    factors = {name: after_loop(top, names.get(name)) for name, top in tops.items()}
    forget()
    names.update({name: number(as_term(machine, starts[name]) * by) for name, by in factors.items() if by})
    for container, length in containers:
        container.exact &= len(container) == length


def _on_device(machine: Machine, device: Device, node: n.For, numbers: Range) -> None:
    start, step, iterations = _count(machine, numbers)
    if iterations.high <= 0:
        return
    if persistent := _as_tasks(device, node, start, step, unmarked(as_term(machine, numbers.stop))):
        loop, value, iteration = persistent
    else:
        counter = Var(machine.terms, n.dotted(node.target), Kind.COUNTER, extent=iterations)
        device.ranged.append(counter)
        iteration = ZERO if iterations.high == 1 and iterations.low == 1 else counter.term
        loop, value = Loop(node, counter), start + iteration * step
    ends = [as_tile(machine, bound) for bound in (numbers.start, numbers.stop, numbers.step)]
    if numbers.is_static:
        loop = replace(loop, is_static=True)
        index = Tile(Opcode.COUNTER, (), node.target, term=value, known=Known.ALL)
    else:
        dtype = reduce(dtypes.promoted, [dtypes.INT32, *(end.dtype for end in ends)])
        known = Known.ALL if all(end.known & Known.TYPE for end in ends) else Known.ALL & ~Known.TYPE
        index = Tile(Opcode.COUNTER, (), node.target, term=value, dtype=dtype, runtime=True, known=known)
    machine.run.names.append((value, n.dotted(node.target), machine.path))
    machine.frame.unbound.pop(n.dotted(node.target), None)
    begin = partial(machine.frame.scope.names.__setitem__, n.dotted(node.target), index)
    counts = None
    if start.value is not None and step.value and iterations.value and iterations.value <= _MOST_COMPILED:
        counts = range(start.value, start.value + iterations.value * step.value, step.value)
    _once(machine, device, loop, iteration, iterations, begin, counts)


def _as_tasks(device: Device, node: n.For, start: Term, step: Term, stop: Term) -> tuple[Loop, Term, Term] | None:
    """A loop from the program id in steps of the grid, as one coordinate that counts the tasks of all programs."""
    for axis, program in device.body.programs.items():
        scale, first = start.split(program.term)
        if scale is ZERO or (scale.kinds | first.kinds | stop.kinds) & (Kind.VARYING | Kind.HAVOC):
            continue
        extent = device.extents[axis]
        capped = extent.op("min")
        for count in (extent, *(capped.args if capped else ())):
            if count * scale is step and program not in device.splits:
                task = coordinate(device, n.dotted(node.target), cdiv(stop - first, scale))
                return Loop(node, task, program), task.term * scale + first, div(task.term, count)
    return None


@dataclass(frozen=True, slots=True)
class _Carried:
    """A value at the top of an iteration: what it was before the loop, changed by an unknown amount."""

    before: Tile
    tile: Tile
    change: Var


def _once(
    machine: Machine,
    device: Device,
    loop: Loop,
    iteration: Term,
    iterations: Term | None,
    begin: Callable[[], None],
    counts: range | None = None,
) -> None:
    """`counts` are the values of the counter, if they are few and known."""
    assert isinstance(loop.node, n.For | n.While)
    names, base, outer = machine.frame.scope.names, machine.path, device.loops
    carried: dict[Tile, _Carried] = {}
    before, start = locals_of(machine.frame, assigned_in(machine, loop.node)), rejections_so_far(machine)
    tops = {name: _carry(machine, names[name], carried) for name in assigned_in(machine, loop.node) if name in names}
    names.update(tops)
    device.loops = (*outer, loop)
    try:
        with suppress(Stop):
            _iteration(machine, loop.node, begin, [])
    finally:
        device.loops, machine.path = outer, base
    is_steady = not loop.is_static or all(_keeps_its_form(top, names[name]) for name, top in tops.items())
    if not loop.is_static:
        check_loop(machine, loop.node, before)
    elif not is_steady:  # Their operands are those of the first iteration, on the paths of any.
        rejections = device.body.rejections
        rejections[start:] = [rejection for rejection in rejections[start:] if not rejection.operands]
    for name, top in tops.items():
        if not (loop.is_static and top is None):
            solve = partial(_solve, machine, loop, iteration, iterations)
            names[name] = _after(machine, top, names[name], solve, carried)
    if not is_steady:
        exact = unrolled(machine, loop.node, counts, before) if counts and isinstance(loop.node, n.For) else {}
        names.update({name: _in_the_form_of(names[name], exact.get(name)) for name in before if name in names})


def _keeps_its_form(top: Value, end: Value) -> bool:
    """Whether one iteration of an unrolled loop stands for all, in the shapes and types that it sees."""
    if isinstance(top, tuple) and isinstance(end, tuple):
        return len(top) == len(end) and all(map(_keeps_its_form, top, end))
    if isinstance(top, Tile) and isinstance(end, Tile):
        return (top.shape, top.dtype, top.base is None) == (end.shape, end.dtype, end.base is None)
    return top is end or (isinstance(top, BlockPointer) and isinstance(end, BlockPointer))


def _in_the_form_of(value: Value, exact: Value) -> Value:
    """A result of an unrolled loop whose first iteration did not tell its form."""
    result = _as_guess(value)
    if isinstance(result, Tile) and isinstance(exact, Tile) and (result.base is None) == (exact.base is None):
        result.dtype, result.known = exact.dtype, exact.known & (Known.KIND | Known.TYPE)
        result.known |= exact.known & (Known.SHAPE if result.shape == exact.shape else Known.NOTHING)
        result.known |= exact.known & (Known.STAGE if result.runtime == exact.runtime else Known.NOTHING)
    return result


def _as_guess(value: Value) -> Value:
    if isinstance(value, Choice):
        return replace(value, then=_as_guess(value.then), otherwise=_as_guess(value.otherwise))
    if isinstance(value, Tile):
        value = copy(value)
        value.known = Known.NOTHING
    return tuple(map(_as_guess, value)) if isinstance(value, tuple) else value


def _carry(machine: Machine, value: Value, carried: dict[Tile, _Carried]) -> Value:
    if isinstance(value, Choice):
        return replace(
            value, then=_carry(machine, value.then, carried), otherwise=_carry(machine, value.otherwise, carried)
        )
    if isinstance(value, BlockPointer):
        return replace(value, offsets=tuple(_carry(machine, offset, carried) for offset in value.offsets))
    if isinstance(value, tuple):
        return tuple(_carry(machine, item, carried) for item in value)
    if not isinstance(value, Tile | int | float):
        return value
    before, change = as_tile(machine, value), Var(machine.terms, "carried", Kind.HAVOC, low=-inf)
    dtype = before.dtype or (None if before.base else dtypes.FLOAT32 if isinstance(value, float) else dtypes.INT32)
    term, cond = before.term and before.term + change.term, before.cond and is_nonzero(change.term)
    tile = Tile(
        Opcode.CARRIED, [before], before.node, term=term, cond=cond, axes=before.axes, dtype=dtype, base=before.base
    )
    tile.vars, tile.runtime = tile.vars | before.vars | {change}, True
    if not before.runtime:
        tile.known &= Known.SHAPE | Known.KIND
    carried[tile] = _Carried(before, tile, change)
    return tile


def _after(
    machine: Machine, top: Value, end: Value, solve: Callable[[_Carried, Tile], Tile], carried: dict[Tile, _Carried]
) -> Value:
    if isinstance(top, Choice):
        then, otherwise = (end.then, end.otherwise) if isinstance(end, Choice) and end.cond is top.cond else (end, end)
        arms = (
            _after(machine, top.then, then, solve, carried),
            _after(machine, top.otherwise, otherwise, solve, carried),
        )
        return replace(top, then=arms[0], otherwise=arms[1])
    if isinstance(top, BlockPointer) and isinstance(end, BlockPointer) and end.block is top.block:
        pairs = zip(top.offsets, end.offsets, strict=True)
        return replace(top, offsets=tuple(_after(machine, a, b, solve, carried) for a, b in pairs))
    if isinstance(top, tuple) and isinstance(end, tuple) and len(top) == len(end):
        return tuple(_after(machine, a, b, solve, carried) for a, b in zip(top, end, strict=True))
    if isinstance(top, Tile) and top in carried:
        return solve(carried[top], as_tile(machine, end))
    return top if top is None or top is MISSING else end


def _solve(
    machine: Machine, loop: Loop, iteration: Term, iterations: Term | None, carried: _Carried, end: Tile
) -> Tile:
    """The value after the loop. One that moves by the same step on every iteration has an exact term."""
    assert machine.device
    top, body, change = carried.tile, machine.device.body, carried.change
    top.args = [carried.before, end]
    machine.cycles.append(top.args)
    # A loop that compiles keeps the form of what it carries, so either end may tell it.
    axes = top.axes if top.known & ~end.known & Known.SHAPE and not loop.is_static else end.axes
    known = top.known & end.known if loop.is_static else top.known
    if end.cond and end.cond is carried.before.cond:
        return end
    step = end.term - top.term if end.term and top.term and end.base is top.base else None
    moving = Kind.HAVOC | Kind.COUNTER | Kind.PROGRAM
    if step and not any(
        v.kinds == Kind.LANE or (v.kinds & moving and v.serial >= loop.counter.serial) for v in step.vars
    ):
        body.definitions[change] = iteration * step
        if iterations is not None and carried.before.term:
            term = carried.before.term + maximum(iterations, ZERO) * step
            return Tile(
                Opcode.CARRIED, top.args, top.node, term=term, axes=axes, dtype=top.dtype, base=top.base, known=known
            )
    else:
        body.carried[change] = end.vars | {loop.counter}
    last = Var(machine.terms, "carried", Kind.HAVOC, low=-inf)
    body.carried[last] = top.vars | end.vars | (iterations.vars if iterations else frozenset())
    if loop.program:
        body.carried[last] |= {loop.program}
    after = top.term + last.term - change.term if top.term and end.term else None
    cond = is_nonzero(last.term) if top.cond else None
    dtype = top.dtype if known & Known.TYPE else dtypes.promoted(top.dtype, end.dtype)
    result = LoopResult(
        Opcode.CARRIED, top.args, top.node, term=after, cond=cond, axes=axes, dtype=dtype, base=top.base,
        runtime=True, known=known, top=top, loop=loop,
    )  # fmt: skip
    result.vars |= {last}
    return record(machine, result)
