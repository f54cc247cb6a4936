"""Python's built-in functions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from kernlint.interpret.machine import Machine
from kernlint.interpret.merge import merge
from kernlint.interpret.models.table import models
from kernlint.interpret.operators import binary
from kernlint.interpret.refinement import (
    as_cond,
    as_items,
    as_tensor,
    as_term,
    boolean,
    number,
    part_of,
)
from kernlint.interpret.tiles import as_tile
from kernlint.solver.arithmetic import bit_length, div, ite, maximum
from kernlint.solver.logic import Cond, all_of, any_of, either, truth
from kernlint.solver.terms import ONE, ZERO, Term
from kernlint.syntax import nodes as n
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import Tensor
from kernlint.trace.tile import Tile
from kernlint.trace.values import (
    MISSING,
    SCALARS,
    Arguments,
    Dict,
    Dims,
    List,
    Range,
    Unknown,
    Value,
    is_concrete,
    is_optional,
)

builtin = partial(models, "builtins")


@builtin("len")
def _len(machine: Machine, call: Arguments) -> Value:
    return machine.use(call.get(0), partial(_length, machine, call.node))


def _length(machine: Machine, node: n.Node, value: Value) -> Value:
    if isinstance(value, Dims):
        return number(machine.assuming(value.tensor.rank))
    if isinstance(value, Tensor):
        return number(value.sizes[0]) if value.sizes else machine.opaque(node)
    if isinstance(value, Unknown):
        if value.refinement.is_tensor:
            return machine.use(as_tensor(machine, value), partial(_length, machine, node))
        return part_of(value, len, lambda: replace(machine.unread(node), sources=value.sources, free=False))
    if isinstance(value, List) and value.exact and (optional := [item for item in value if is_optional(item)]):
        return number(sum((ite(item.cond, ONE, ZERO) for item in optional), ZERO + len(value) - len(optional)))
    items = as_items(machine, value)
    return machine.opaque(node, value) if items is None else len(items)


@builtin("range")
def _range(machine: Machine, call: Arguments) -> Value:
    if len(call.positional) == 1:
        return Range(0, call.positional[0], call.get(2, "step", default=1))
    return Range(call.get(0, default=0), call.get(1), call.get(2, "step", default=1))


@builtin("slice")
def _slice(machine: Machine, call: Arguments) -> Value:
    ends = call.positional
    return slice(*ends) if call.blind_from is None and 1 <= len(ends) <= 3 else machine.opaque(call.node, *call.values)


def _extreme(op: str, machine: Machine, call: Arguments) -> Value:
    items = call.positional if len(call.positional) > 1 else as_items(machine, call.get(0))
    if not items or "key" in call.keywords:
        return machine.opaque(call.node, *call.values)
    return reduce(lambda a, b: binary(machine, op, a, b, call.node), items)


builtin("min")(partial(_extreme, "min"))
builtin("max")(partial(_extreme, "max"))


@builtin("sum")
def _sum(machine: Machine, call: Arguments) -> Value:
    items = as_items(machine, call.get(0))
    if items is None:
        return machine.opaque(call.node, *call.values)
    return reduce(lambda a, b: binary(machine, "+", a, b, call.node), items, call.get(1, default=0))


@builtin("divmod")
def _divmod(machine: Machine, call: Arguments) -> Value:
    return tuple(binary(machine, op, call.get(0), call.get(1), call.node) for op in ("//", "%"))


@builtin("abs")
def _abs(machine: Machine, call: Arguments) -> Value:
    value = call.get(0)
    if isinstance(value, int | float):
        return abs(value)
    if isinstance(value, Tile) and value.term and not value.runtime:
        return number(maximum(value.term, -value.term))
    return machine.opaque(call.node, value)


def integer_ratio(value: Value) -> tuple[Term, Term] | None:
    """`a` and `b`, if the value is `a / b` of two integers."""
    if (
        isinstance(value, Tile)
        and value.op is Opcode.DIV
        and (top := value.args[0].term)
        and (bottom := value.args[1].term)
    ):
        return top, bottom
    return None


@builtin("int")
def _int(machine: Machine, call: Arguments) -> Value:
    def convert(value: Value) -> Value:
        if isinstance(value, SCALARS):
            return concretely(machine, call, int)
        if ratio := integer_ratio(value):
            return number(div(*ratio))
        if isinstance(value, Unknown) or (isinstance(value, Tile) and (value.term or value.cond)):
            return value
        return machine.opaque(call.node) if isinstance(value, Tensor) else machine.opaque(call.node, value)

    return machine.use(call.get(0, default=0), convert)


@builtin("float")
def _float(machine: Machine, call: Arguments) -> Value:
    return (
        concretely(machine, call, float)
        if is_concrete(call.get(0))
        else Tile(Opcode.CAST, (as_tile(machine, call.get(0)),), call.node)
    )


def concretely(machine: Machine, call: Arguments, function: Callable[..., Value | list[Value]]) -> Value:
    """Calls a pure function if all its arguments are plain values."""
    if all(map(is_concrete, call.values)):
        try:
            result = function(*call.positional, **call.keywords)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            return machine.opaque(call.node)
        return List(result, machine.path) if isinstance(result, list) else result
    return machine.opaque(call.node, *call.values)


builtin("str")(partial(concretely, function=str))
builtin("round")(partial(concretely, function=round))


@builtin("pow")
def _pow(machine: Machine, call: Arguments) -> Value:
    return binary(machine, "**", call.get(0), call.get(1), call.node)


@builtin("bool")
def _bool(machine: Machine, call: Arguments) -> Value:
    return boolean(as_cond(machine, call.get(0)), call.node)


def _quantifier(every: bool, machine: Machine, call: Arguments) -> Value:
    value = call.get(0)
    items = list(value) if isinstance(value, List) and value.exact else as_items(machine, value)
    if items is None:
        return machine.opaque(call.node, value)

    def test(item: Value) -> Cond:

        return (
            either(item.cond, as_cond(machine, item.then), truth(every))
            if is_optional(item)
            else as_cond(machine, item)
        )

    return boolean((all_of if every else any_of)(map(test, items)), call.node)


builtin("all")(partial(_quantifier, True))
builtin("any")(partial(_quantifier, False))


@builtin("tuple")
@models("torch", "Size")
def _tuple(machine: Machine, call: Arguments) -> Value:
    def convert(value: Value) -> Value:
        items = None if isinstance(value, Dims) else as_items(machine, value)
        return value if items is None else tuple(items)

    return machine.use(call.get(0, default=()), convert)


@builtin("list set frozenset iter")
def _list(machine: Machine, call: Arguments) -> Value:
    def convert(value: Value) -> Value:
        if isinstance(value, List):
            return List(value, machine.path, exact=value.exact)
        items = as_items(machine, value)
        return machine.opaque(call.node, value) if items is None else List(items, machine.path)

    return machine.use(call.get(0, default=()), convert)


@builtin("sorted")
def _sorted(machine: Machine, call: Arguments) -> Value:
    return concretely(machine, call, sorted)


@builtin("reversed")
def _reversed(machine: Machine, call: Arguments) -> Value:
    items = as_items(machine, call.get(0))
    return machine.opaque(call.node, *call.values) if items is None else List(reversed(items), machine.path)


@builtin("enumerate")
def _enumerate(machine: Machine, call: Arguments) -> Value:
    items, start = as_items(machine, call.get(0)), call.get(1, "start", default=0)
    if items is None or type(start) is not int:
        return machine.opaque(call.node, *call.values)
    return List(enumerate(items, start), machine.path)


@builtin("zip")
def _zip(machine: Machine, call: Arguments) -> Value:
    columns = [items for argument in call.positional if (items := as_items(machine, argument)) is not None]
    if len(columns) < len(call.positional):
        return machine.opaque(call.node, *call.values)
    return List(zip(*columns, strict=False), machine.path)


@builtin("map")
def _map(machine: Machine, call: Arguments) -> Value:
    items = as_items(machine, call.get(1))
    if items is None or len(call.positional) != 2:
        return machine.opaque(call.node, *call.values)
    return List([machine.call(call.get(0), Arguments(call.node, [item])) for item in items], machine.path)


@builtin("filter")
def _filter(machine: Machine, call: Arguments) -> Value:
    items = as_items(machine, call.get(1))
    if items is None:
        return machine.opaque(call.node, *call.values)
    tests = [item if call.get(0) is None else machine.call(call.get(0), Arguments(call.node, [item])) for item in items]
    kept = (merge(machine, as_cond(machine, test), item, MISSING) for test, item in zip(tests, items, strict=True))
    return List([item for item in kept if item is not MISSING], machine.path)


@builtin("dict")
def _dict(machine: Machine, call: Arguments) -> Value:
    first = call.get(0, default=())
    if isinstance(first, Dict):
        known, exact = list(first.items()), first.exact
    else:
        items = as_items(machine, first)
        pairs = [as_items(machine, item) or [] for item in items or []]
        known = [(pair[0], pair[1]) for pair in pairs if len(pair) == 2 and isinstance(pair[0], SCALARS)]
        exact = items is not None and len(known) == len(pairs)
    return Dict([*known, *call.keywords.items()], machine.path, exact=exact and not call.open_keywords)


@builtin("print setattr")
def _nothing(machine: Machine, call: Arguments) -> Value:
    return None


@models("int", "bit_length")
def _bit_length(machine: Machine, call: Arguments) -> Value:
    return number(bit_length(as_term(machine, call.get(0))))
