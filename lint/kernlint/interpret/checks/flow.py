"""Branches and loops on run-time values: each name must keep one shape and type, and be bound on every path."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kernlint.interpret.checks.naming import assigned_in
from kernlint.interpret.checks.operands import check_condition, differ
from kernlint.interpret.checks.rejecting import note_test, reject, with_shape
from kernlint.interpret.machine import Frame, Machine, Stop, Unbound
from kernlint.interpret.refinement import as_cond
from kernlint.interpret.tiles import at_run_time
from kernlint.solver.arithmetic import same
from kernlint.solver.logic import FALSE, TRUE, Cond, either
from kernlint.syntax import nodes as n
from kernlint.trace.launch import Body
from kernlint.trace.rejections import Reason
from kernlint.trace.tile import Known, Tile
from kernlint.trace.values import MISSING, Value, alternatives


class Local(NamedTuple):
    """A name at one point of a jit function."""

    value: Value
    #: When the compiler has no value for it. The interpreter keeps the last one even then.
    is_unbound: Cond
    cause: n.Node | None


def locals_of(frame: Frame, names: Iterable[str]) -> dict[str, Local]:
    def local(name: str) -> Local:
        value = frame.scope.names.get(name, MISSING)
        when, cause = frame.unbound.get(name) or (TRUE if value is MISSING else FALSE, None)
        return Local(value, when, cause)

    return {name: local(name) for name in names}


def _bind_as(frame: Frame, state: Mapping[str, Local]) -> None:
    for name, local in state.items():
        if local.is_unbound is FALSE:
            frame.unbound.pop(name, None)
        else:
            frame.unbound[name] = Unbound(local.is_unbound, local.cause)


def compiled_if(machine: Machine, node: n.If) -> None:
    frame, names, test = machine.frame, assigned_in(machine, node), machine.evaluate(node.test)
    cond = as_cond(machine, test)
    check_condition(machine, test, node.test)
    is_dynamic, before = note_test(machine, test, cond, node.test), locals_of(frame, names)
    ends: dict[bool, dict[str, Local]] = {}

    def arm(is_taken: bool) -> None:
        _bind_as(frame, before)
        machine.execute(node.body if is_taken else node.orelse)
        ends[is_taken] = locals_of(frame, names)

    _both_arms(machine, cond, arm, is_dynamic=is_dynamic, assigns=True)
    if len(ends) < 2:
        return _bind_as(frame, next(iter(ends.values())))
    after = {}
    for name in names:
        old, then, otherwise = before[name], ends[True][name], ends[False][name]
        is_unbound = then.is_unbound | otherwise.is_unbound
        if is_dynamic:
            for end in (then, otherwise):
                check_same_form(machine, name, old.value, end.value, ~old.is_unbound, node)
            check_same_form(machine, name, then.value, otherwise.value, old.is_unbound & ~is_unbound, node)
        else:
            is_unbound = machine.bounded(either(cond, then.is_unbound, otherwise.is_unbound))
        cause = node if then.is_unbound is not otherwise.is_unbound else None
        after[name] = Local(None, is_unbound, cause or then.cause or otherwise.cause)
    return _bind_as(frame, after)


def compiled_conditional(machine: Machine, node: n.Conditional) -> Value:
    test = machine.evaluate(node.test)
    cond = as_cond(machine, test)
    check_condition(machine, test, node.test)
    is_dynamic = note_test(machine, test, cond, node.test)
    values: dict[bool, Value] = {}

    def arm(is_taken: bool) -> Value:
        given = machine.evaluate(node.body if is_taken else node.orelse)
        value = at_run_time(machine, given, None) if isinstance(test, Tile) and test.runtime else given
        if value is not given and isinstance(value, Tile) and not is_dynamic:
            value.known &= Known.SHAPE | Known.KIND
        values[is_taken] = value
        return value

    result = _both_arms(machine, cond, arm, is_dynamic=is_dynamic, assigns=False)
    if is_dynamic and len(values) == 2:
        check_same_form(machine, "", values[True], values[False], TRUE, node)
        if any(value is None for value in values.values()):
            reject(machine, Reason.NONE_OPERAND, node, None)
    return result


def _both_arms(machine: Machine, cond: Cond, arm: Callable[[bool], Value], *, is_dynamic: bool, assigns: bool) -> Value:
    decided = machine.decide(cond)
    if is_dynamic and decided in (TRUE, FALSE):
        _only_compile(machine, partial(arm, decided is FALSE))
    return machine.branch(cond, partial(arm, True), partial(arm, False), assigns=assigns)


def _only_compile(machine: Machine, arm: Callable[[], Value]) -> None:
    """Visits code for what the compiler makes of it. Its accesses and its assignments are not kept."""
    device, frame, path, term_names = machine.device, machine.frame, machine.path, machine.run.names
    assert device
    body = device.body
    scratch = Body(body.terms, grid=body.grid, programs=dict(body.programs), rejections=body.rejections)
    scratch.values, scratch.demoted, scratch.tested = dict(body.values), body.demoted, body.tested
    scratch.operations = scratch.only_compiled = body.only_compiled
    machine.device = replace(
        device, body=scratch, extents=dict(device.extents), splits=dict(device.splits), inexact={}, ranged=[]
    )
    names, returns, jumps = dict(frame.scope.names), frame.returns, frame.jumps
    frame.returns, frame.jumps, machine.run.names = [], [], []
    try:
        with suppress(Stop):
            arm()
    finally:
        machine.device, machine.path, machine.run.names = device, path, term_names
        body.values = scratch.values | body.values
        frame.returns, frame.jumps = returns, jumps
        frame.scope.names.clear()
        frame.scope.names.update(names)


def unrolled(machine: Machine, node: n.For, counts: range, before: Mapping[str, Local]) -> dict[str, Value]:
    """Compiles each iteration of a `static_range` in turn, and gives what the names hold after the last."""
    names, after = machine.frame.scope.names, dict[str, Value]()

    def run() -> None:
        names.update({name: local.value for name, local in before.items()})
        for count in counts:
            names[n.dotted(node.target)] = count
            machine.execute(node.body)
        after.update(names)

    _only_compile(machine, run)
    return after


def check_loop(machine: Machine, node: n.For | n.While, before: Mapping[str, Local]) -> None:
    """After one iteration of a loop that is not unrolled. What it first assigned does not outlive it."""
    frame = machine.frame
    counter = n.dotted(node.target) if isinstance(node, n.For) else ""
    carried = {name: old for name, old in before.items() if name != counter}
    for name, old in carried.items():
        check_same_form(machine, name, old.value, frame.scope.names.get(name), ~old.is_unbound, node)
    _bind_as(frame, {name: old._replace(cause=node) for name, old in carried.items()})


def check_same_form(machine: Machine, name: str, first: Value, second: Value, when: Cond, node: n.Node) -> None:
    if first is second or when is FALSE:
        return
    for when_first, a in alternatives(first, when):
        for when_both, b in alternatives(second, when_first):
            if isinstance(a, Tile) and isinstance(b, Tile) and a.is_run_time and b.is_run_time:
                shapes = differ(a.shape, b.shape) if with_shape(a) and with_shape(b) else FALSE
                reject(machine, Reason.SHAPE_CHANGES, node, a, b, when=when_both & shapes, name=name)
                types = FALSE if shapes is TRUE else _types_differ(a, b)
                reject(machine, Reason.TYPE_CHANGES, node, a, b, when=when_both & types, name=name)


def _types_differ(a: Tile, b: Tile) -> Cond:
    if (a.is_pointer and b.is_number) or (a.is_number and b.is_pointer):
        return TRUE
    return ~same(a.known_type, b.known_type) if a.known_type and b.known_type else FALSE
