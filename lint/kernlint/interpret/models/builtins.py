"""Python's built-in functions."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce

from kernlint.interpret.facets import (
    as_cond,
    as_items,
    as_tensor,
    as_term,
    boolean,
    is_none,
    number,
    unknown_flag,
)
from kernlint.interpret.machine import Machine
from kernlint.interpret.merge import merge
from kernlint.interpret.models.table import models
from kernlint.interpret.operators import binary
from kernlint.interpret.tiles import as_tile
from kernlint.interpret.values import (
    CONCRETE_TYPES,
    MISSING,
    Arguments,
    Choice,
    Class,
    Closure,
    Dict,
    Dims,
    External,
    Instance,
    Kernel,
    List,
    Module,
    Range,
    Unknown,
    Value,
    is_concrete,
)
from kernlint.symbolic.arithmetic import bit_length, div, ite, maximum
from kernlint.symbolic.logic import FALSE, TRUE, Cond, all_of, any_of, either, truth
from kernlint.symbolic.tensor import Tensor
from kernlint.symbolic.terms import ONE, ZERO
from kernlint.symbolic.tile import Tile

builtin = partial(models, "builtins")
_TYPE_NAMES: dict[type, tuple[str, ...]] = {
    int: ("int", "Integral", "Number"),
    bool: ("bool", "int", "Number"),
    float: ("float", "Number"),
    str: ("str",),
    tuple: ("tuple", "Size", "Sequence", "Iterable"),
    Dims: ("tuple", "Size", "Sequence", "Iterable"),
    List: ("list", "set", "Sequence", "Iterable"),
    Dict: ("dict", "Mapping"),
    Tensor: ("Tensor",),
    Tile: ("int", "Number", "tensor"),
}


def _is_optional(item: Value) -> bool:
    return type(item) is Choice and item.otherwise is MISSING


@builtin("len")
def _len(m: Machine, c: Arguments) -> Value:
    def length(value: Value) -> Value:
        if type(value) is Dims:
            return number(m.assuming(value.tensor.rank))
        if type(value) is Tensor:
            return number(value.sizes[0]) if value.sizes else m.opaque(c.node)
        if type(value) is Unknown:
            if "is tensor" in value.facets:
                return m.each(as_tensor(m, value), length)
            return value.facets.setdefault(len, replace(m.opaque(c.node), sources=value.sources, free=False))
        if type(value) is List and value.exact and (optional := [each for each in value if _is_optional(each)]):
            return number(sum((ite(each.cond, ONE, ZERO) for each in optional), ZERO + len(value) - len(optional)))
        items = as_items(m, value)
        return m.opaque(c.node, value) if items is None else len(items)

    return m.each(c.get(0), length)


@builtin("range")
@models("tl", "range static_range")
def _range(m: Machine, c: Arguments) -> Value:
    if len(c.positional) == 1:
        return Range(0, c.positional[0], c.get(2, "step", default=1))
    return Range(c.get(0, default=0), c.get(1), c.get(2, "step", default=1))


def _extreme(op: str, m: Machine, c: Arguments) -> Value:
    items = c.positional if len(c.positional) > 1 else as_items(m, c.get(0))
    if not items or "key" in c.keywords:
        return m.opaque(c.node, *c.values)
    return reduce(lambda a, b: binary(m, op, a, b, c.node), items)


builtin("min")(partial(_extreme, "min"))
builtin("max")(partial(_extreme, "max"))


@builtin("sum")
def _sum(m: Machine, c: Arguments) -> Value:
    items = as_items(m, c.get(0))
    if items is None:
        return m.opaque(c.node, *c.values)
    return reduce(lambda a, b: binary(m, "+", a, b, c.node), items, c.get(1, default=0))


@builtin("divmod")
def _divmod(m: Machine, c: Arguments) -> Value:
    return tuple(binary(m, op, c.get(0), c.get(1), c.node) for op in ("//", "%"))


@builtin("abs")
def _abs(m: Machine, c: Arguments) -> Value:
    value = c.get(0)
    if type(value) in (int, float):
        return abs(value)
    if type(value) is Tile and value.term and not value.runtime:
        return number(maximum(value.term, -value.term))
    return m.opaque(c.node, value)


@builtin("int")
def _int(m: Machine, c: Arguments) -> Value:
    def convert(value: Value) -> Value:
        if type(value) in CONCRETE_TYPES:
            return concretely(m, c, int)
        if type(value) is Tile and value.op == "/" and all(arg.term for arg in value.args):
            return number(div(value.args[0].term, value.args[1].term))
        if type(value) is Unknown or (type(value) is Tile and (value.term or value.cond)):
            return value
        return m.opaque(c.node, *[value] * (type(value) is not Tensor))

    return m.each(c.get(0, default=0), convert)


@builtin("float")
def _float(m: Machine, c: Arguments) -> Value:
    return concretely(m, c, float) if is_concrete(c.get(0)) else Tile("cast", (as_tile(m, c.get(0)),), c.node)


def concretely(m: Machine, c: Arguments, function: Value) -> Value:
    """Calls a pure function if all its arguments are plain values."""
    if all(map(is_concrete, c.values)):
        try:
            result = function(*c.positional, **c.keywords)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            return m.opaque(c.node)
        return List(result, m.path) if isinstance(result, list) else result
    return m.opaque(c.node, *c.values)


builtin("str")(partial(concretely, function=str))
builtin("round")(partial(concretely, function=round))


@builtin("pow")
def _pow(m: Machine, c: Arguments) -> Value:
    return binary(m, "**", c.get(0), c.get(1), c.node)


@builtin("bool")
def _bool(m: Machine, c: Arguments) -> Value:
    return boolean(as_cond(m, c.get(0)), c.node)


def _quantifier(every: bool, m: Machine, c: Arguments) -> Value:
    value = c.get(0)
    items = list(value) if type(value) is List and value.exact else as_items(m, value)
    if items is None:
        return m.opaque(c.node, value)

    def test(item: Value) -> Cond:
        absent = type(item) is Choice and item.otherwise is MISSING
        return either(item.cond, as_cond(m, item.then), truth(every)) if absent else as_cond(m, item)

    return boolean((all_of if every else any_of)(map(test, items)), c.node)


builtin("all")(partial(_quantifier, True))
builtin("any")(partial(_quantifier, False))


@builtin("tuple")
@models("torch", "Size")
def _tuple(m: Machine, c: Arguments) -> Value:
    def convert(value: Value) -> Value:
        items = None if type(value) is Dims else as_items(m, value)
        return value if items is None else tuple(items)

    return m.each(c.get(0, default=()), convert)


@builtin("list set frozenset iter")
def _list(m: Machine, c: Arguments) -> Value:
    def convert(value: Value) -> Value:
        if type(value) is List:
            return List(value, m.path, exact=value.exact)
        items = as_items(m, value)
        return m.opaque(c.node, value) if items is None else List(items, m.path)

    return m.each(c.get(0, default=()), convert)


@builtin("sorted")
def _sorted(m: Machine, c: Arguments) -> Value:
    return concretely(m, c, sorted)


@builtin("reversed")
def _reversed(m: Machine, c: Arguments) -> Value:
    items = as_items(m, c.get(0))
    return m.opaque(c.node, *c.values) if items is None else List(reversed(items), m.path)


@builtin("enumerate")
def _enumerate(m: Machine, c: Arguments) -> Value:
    items, start = as_items(m, c.get(0)), c.get(1, "start", default=0)
    if items is None or type(start) is not int:
        return m.opaque(c.node, *c.values)
    return List(enumerate(items, start), m.path)


@builtin("zip")
def _zip(m: Machine, c: Arguments) -> Value:
    columns = [items for each in c.positional if (items := as_items(m, each)) is not None]
    if len(columns) < len(c.positional):
        return m.opaque(c.node, *c.values)
    return List(zip(*columns, strict=False), m.path)


@builtin("map")
def _map(m: Machine, c: Arguments) -> Value:
    items = as_items(m, c.get(1))
    if items is None or len(c.positional) != 2:
        return m.opaque(c.node, *c.values)
    return List([m.call(c.get(0), Arguments(c.node, [item])) for item in items], m.path)


@builtin("filter")
def _filter(m: Machine, c: Arguments) -> Value:
    items = as_items(m, c.get(1))
    if items is None:
        return m.opaque(c.node, *c.values)
    tests = [item if c.get(0) is None else m.call(c.get(0), Arguments(c.node, [item])) for item in items]
    kept = (merge(m, as_cond(m, test), item, MISSING) for test, item in zip(tests, items, strict=True))
    return List([item for item in kept if item is not MISSING], m.path)


@builtin("dict")
def _dict(m: Machine, c: Arguments) -> Value:
    first = c.get(0, default=())
    if type(first) is Dict:
        return Dict({**first, **c.keywords}, m.path, exact=first.exact and not c.open_keywords)
    pairs = [as_items(m, item) or [] for item in as_items(m, first) or []]
    known = {pair[0]: pair[1] for pair in pairs if len(pair) == 2 and type(pair[0]) in CONCRETE_TYPES}
    exact = as_items(m, first) is not None and len(known) == len(pairs) and not c.open_keywords
    return Dict({**known, **c.keywords}, m.path, exact=exact)


def is_instance(m: Machine, value: Value, kind: Value) -> Cond:
    if type(kind) is tuple:
        return any_of(is_instance(m, value, each) for each in kind)
    if type(value) is Choice:
        return either(value.cond, is_instance(m, value.then, kind), is_instance(m, value.otherwise, kind))
    name = kind.name.rpartition(".")[2] if type(kind) is External else ""
    if type(value) is Unknown:
        if name == "Tensor":
            seen = "is tensor" in value.facets
            return ~is_none(m, value) & (TRUE if seen else unknown_flag(m, value, Tensor, f"{value.name} is a tensor"))
        if "is tensor" in value.facets:
            return FALSE
        return unknown_flag(m, value, ("isinstance", name or id(kind)), "?")
    if type(value) is Instance and type(kind) is Class and value.cls is kind:
        return TRUE
    if type(value) in _TYPE_NAMES or value is None:
        return truth(name in _TYPE_NAMES.get(type(value), ())) if type(kind) in (External, Class) else m.flag("?")
    return FALSE if any(name in names for names in _TYPE_NAMES.values()) else m.flag("?")


@builtin("isinstance")
def _isinstance(m: Machine, c: Arguments) -> Value:
    return boolean(is_instance(m, c.get(0), c.get(1)), c.node)


@models("torch", "is_tensor")
def _is_tensor(m: Machine, c: Arguments) -> Value:
    return boolean(is_instance(m, c.get(0), External("torch.Tensor")), c.node)


@builtin("callable")
def _callable(m: Machine, c: Arguments) -> Value:
    value = c.get(0)
    return isinstance(value, Closure | Kernel | Class) or (not is_concrete(value) and m.opaque(c.node))


@builtin("getattr")
def _getattr(m: Machine, c: Arguments) -> Value:
    value, name = c.get(0), c.get(1)
    if type(name) is not str or value is None:
        return c.get(2) if value is None else m.opaque(c.node)
    if type(value) is Module and len(c.positional) == 3 and m.member(value, name) is MISSING:
        return c.get(2)
    return m.attribute(value, name, c.node)


@builtin("hasattr")
def _hasattr(m: Machine, c: Arguments) -> Value:
    value, name = c.get(0), c.get(1)
    if (
        type(name) is str
        and name in ("contiguous", "is_contiguous", "stride", "data_ptr")
        and type(value) is not External
    ):
        return _is_tensor(m, c)
    return m.opaque(c.node)


@builtin("print setattr")
def _nothing(m: Machine, c: Arguments) -> Value:
    return None


@models("int", "bit_length")
def _bit_length(m: Machine, c: Arguments) -> Value:
    return number(bit_length(as_term(m, c.get(0))))
