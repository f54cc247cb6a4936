"""Binds a value to a name, a tuple of targets, an attribute or an item."""

from __future__ import annotations

from kernlint.interpret.checks.rejecting import is_run_time, reject
from kernlint.interpret.machine import Machine, Stop
from kernlint.interpret.models.containers import put
from kernlint.interpret.refinement import as_items, part_of
from kernlint.interpret.subscripts import assign_item
from kernlint.interpret.tensors import touch
from kernlint.interpret.tiles import at_run_time
from kernlint.syntax import nodes as n
from kernlint.trace.language import minors_of
from kernlint.trace.opcodes import Opcode
from kernlint.trace.rejections import Reason
from kernlint.trace.tensor import Origin, Tensor
from kernlint.trace.tile import Tile
from kernlint.trace.values import Dims, Instance, List, Unknown, Value


def assign(machine: Machine, target: n.Node, value: Value) -> None:
    if isinstance(target, n.Name):
        frame = machine.frames[-1]
        if frame.is_compiled and frame.function and target.id not in _annotated(machine, frame.function.node):
            value = at_run_time(machine, value, target)
        frame.scope.names[target.id] = value
        frame.unbound.pop(target.id, None)
        _name(machine, target.id, value)
    elif isinstance(target, n.Display):
        items = machine.use(value, lambda option: _unpacked(machine, target, option))
        assert isinstance(items, tuple)  # Tuples of one length merge item by item.
        for inner, item in zip(target.items, items, strict=True):
            assign(machine, inner.value if isinstance(inner, n.Starred) else inner, item)
    elif isinstance(target, n.Subscript):
        container, key = machine.evaluate(target.value), machine.evaluate(target.key)
        # Some versions assign to an item of a tuple, at a `constexpr` index.
        if machine.device and (is_run_time(container) or is_run_time(key) or minors_of(machine.options).start >= 6):
            reject(machine, Reason.ASSIGNED_ITEM, target, container)
        assign_item(machine, container, key, value)
    elif isinstance(target, n.Attribute):
        owner = machine.evaluate(target.value)
        touch(machine, [value])
        if isinstance(owner, Instance):
            put(machine, owner.attrs, target.attr, value)
        elif isinstance(owner, Unknown):
            owner.refinement.attributes[target.attr] = value


def _name(machine: Machine, name: str, value: Value) -> None:
    """Messages speak of a value by the first name that the code gave it."""
    if isinstance(value, Tile) and value.term is not None and name != "_" and not machine.helping:
        machine.run.names.append((value.term, name, machine.path))
        if value.op is Opcode.NUMEL:
            machine.run.totals.append(value.term)
    elif isinstance(value, Tensor) and not value.storage.name:
        value.storage.name = name


def _unpacked(machine: Machine, target: n.Display, value: Value) -> Value:
    count = len(target.items)
    star = next((at for at, item in enumerate(target.items) if isinstance(item, n.Starred)), None)
    if star is not None and isinstance(value, Dims):
        for var in value.tensor.rank.vars:
            var.hint = max(var.hint or 0, count - 1)
    items = as_items(machine, value, count if star is None else None)
    if items is None:
        if isinstance(value, Unknown):
            return part_of(
                value, (_unpacked, count), lambda: tuple(_item(machine, value, target, at) for at in range(count))
            )
        return tuple(machine.opaque(target, value) for _ in target.items)
    if star is not None and len(items) >= count - 1:
        end = len(items) - (count - 1 - star)
        return (*items[:star], List(items[star:end], machine.path), *items[end:])
    if len(items) != count:
        machine.run.wrong_rank |= machine.run.assumed_rank
        raise Stop
    return tuple(items)


def _item(machine: Machine, value: Unknown, target: n.Display, at: int) -> Unknown:
    name = n.dotted(target.items[at]) or value.name
    item = machine.unknown(name, Origin.UNREAD if value.origin is Origin.UNREAD else Origin.HELD, target)
    item.free, item.sources = value.free, value.sources
    return item


def _annotated(machine: Machine, function: n.Function) -> frozenset[str]:
    """The local names that may be declared `constexpr`. Assigning a number to any other makes it a run-time value."""

    def names() -> frozenset[str]:
        assignments = (node for node in n.statements(function.body) if isinstance(node, n.Assign))
        return frozenset(n.dotted(node.targets[0]) for node in assignments if node.is_annotated)

    return machine.remembered((_annotated, function), names)
