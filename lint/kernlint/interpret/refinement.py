"""Reads a value as what its use needs: a number, a condition, a tensor or a sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from kernlint.interpret.machine import Machine, Stop, sources_of
from kernlint.solver.arithmetic import havoc, indicator, is_nonzero, ite, marked_stride
from kernlint.solver.layouts import Layout
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of, any_of, either, equal, less, truth
from kernlint.solver.rewrite import Substitution, unmarked
from kernlint.solver.terms import ONE, Kind, Role, Term, Var, by_serial, const
from kernlint.syntax import nodes as n
from kernlint.trace import dtypes
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import Origin, Storage, StrideOf, Tensor, laid_out
from kernlint.trace.tile import Tile, Untyped
from kernlint.trace.values import (
    MISSING,
    SCALARS,
    Choice,
    Dict,
    Dims,
    DType,
    External,
    Instance,
    List,
    Missing,
    Range,
    Unknown,
    Value,
    is_whole,
    presence,
)

MAX_RANK = 5
#: Longer ranges run once, with a symbolic counter.
MOST_UNROLLED = 40


def part_of(value: Unknown, key: object, make: Callable[[], Value]) -> Value:
    """An item of an unknown value, its length or its result, which is the same each time that it is asked for."""
    parts = value.refinement.parts
    if key not in parts:
        parts[key] = make()
    return parts[key]


def number(term: Term, node: n.Node | None = None, op: Opcode = Opcode.VALUE) -> int | Tile:
    """A host integer."""
    return Tile(op, (), node, term=term) if term.value is None else term.value


def boolean(cond: Cond, node: n.Node | None = None) -> bool | Tile:
    if cond is TRUE or cond is FALSE:
        return cond is TRUE
    return Tile(Opcode.VALUE, (), node, cond=cond, dtype=dtypes.BOOL)


def unknown_number(machine: Machine, value: Unknown, low: int = 1) -> Term:
    refinement = value.refinement
    if refinement.number is None:
        if value.free or refinement.is_picked:
            var = Var(machine.terms, value.name, Kind.INPUT, low=low, sources=frozenset([value.token]))
            var.is_picked = refinement.is_picked
        else:
            var = Var(machine.terms, value.name, Kind.OPAQUE, low=low, sources=value.sources)
        refinement.number = var.term
    return refinement.number


def unknown_truth(machine: Machine, value: Unknown) -> Cond:
    value.refinement.is_true = value.refinement.is_true or machine.flag(value.name, value.sources)
    return value.refinement.is_true


def unknown_test(machine: Machine, value: Unknown, key: object) -> Cond:
    """The result of a test of type or identity."""
    tests = value.refinement.tests
    if key not in tests:
        tests[key] = machine.flag("?", value.sources)
    return tests[key]


def is_none(machine: Machine, value: Value) -> Cond:
    match value:
        case Choice():
            return either(value.cond, is_none(machine, value.then), is_none(machine, value.otherwise))
        case Untyped():
            return is_none(machine, value.unknown)
        case Unknown(refinement=refinement):
            if refinement.is_none is None:
                refinement.is_none = machine.flag(f"{value.name} is None", value.sources, Role.ABSENCE, value.token)
            return refinement.is_none
        case External() if value.name.startswith("torch.version."):  # That of a back end which this build lacks.
            return ~as_cond(machine, value)
    return truth(value is None)


def as_term(machine: Machine, value: Value) -> Term:
    match value:
        case Tile() if value.term is not None:
            return value.term
        case int():
            return const(value)
        case Tile() if value.cond is not None:
            return indicator(value.cond)
        case Tile() if value.runtime:
            return havoc(machine.terms, value, [var.term for var in sorted(value.vars, key=by_serial)])
        case Unknown():
            return unknown_number(machine, value)
        case Choice(then=None):
            return as_term(machine, value.otherwise)
        case Choice(otherwise=None | Missing.MISSING):
            return as_term(machine, value.then)
        case Choice():
            return ite(machine.decide(value.cond), as_term(machine, value.then), as_term(machine, value.otherwise))
        case float() if value.is_integer():
            return const(int(value))

    def unread() -> Term:
        return Var(machine.terms, "?", Kind.OPAQUE, sources=sources_of([value])).term

    return machine.remembered((as_term, value), unread) if isinstance(value, Tile | External | Tensor) else unread()


def as_cond(machine: Machine, value: Value) -> Cond:
    match value:
        case Tile() if value.cond is not None:
            return value.cond
        case Untyped() if not value.unknown.refinement.is_counted:
            return as_cond(machine, value.unknown)
        case Tile(op=Opcode.MERGE, args=(Tile(cond=Cond() as cond), then, otherwise)) if _may_be_flag(value):
            return either(cond, as_cond(machine, then), as_cond(machine, otherwise))
        case Tile():
            is_pointer = value.base is not None and value.dtype is None
            return TRUE if is_pointer else unmarked(is_nonzero(as_term(machine, value)))
        case Choice():
            return either(value.cond, as_cond(machine, value.then), as_cond(machine, value.otherwise))
        case Unknown():
            return unknown_truth(machine, value) & ~(value.refinement.is_none or FALSE)
        case List() | Dict():
            present = any_of(map(presence, value.values() if isinstance(value, Dict) else value))
            return present if value.exact else present | machine.flag("?")
        case External() if value.name.startswith("triton.knobs."):
            return FALSE  # They stand for environment variables.
        case External() if not value.name.startswith("triton"):
            return machine.remembered((as_cond, value), partial(machine.flag, value.name))
        case Tensor():
            return machine.flag("?")
    return truth(bool(value)) if isinstance(value, (*SCALARS, tuple)) else truth(value is not MISSING)


def _may_be_flag(tile: Tile) -> bool:
    """Whether it is one of several untyped arguments. The host may have tested each, so its truth is theirs."""
    is_merged = tile.op is Opcode.MERGE and not tile.runtime and not tile.axes
    return isinstance(tile, Untyped) or (is_merged and any(map(_may_be_flag, tile.args[1:])))


def as_dtype(value: Value) -> Term | None:
    match value:
        case DType():
            return value.term
        case Choice():
            then, otherwise = as_dtype(value.then), as_dtype(value.otherwise)
            return ite(value.cond, then, otherwise) if then and otherwise else then or otherwise
        case Untyped():
            return as_dtype(value.unknown)
        case Unknown():
            value.refinement.dtype = value.refinement.dtype or dtypes.unknown(value.token.terms, value.name)
            return value.refinement.dtype
    return None


def input_tensor(machine: Machine, value: Unknown, like: Tensor | None = None) -> Tensor:
    """A tensor of any layout, with sizes of its own or those of `like`."""
    layout = Var(
        machine.terms,
        f"{value.name}.layout",
        Kind.CHOICE,
        extent=const(len(Layout)),
        sources=frozenset([value.token]),
        role=Role.LAYOUT,
        owner=value.token,
    )
    storage = Storage(value.name, value.origin, value.node)
    rank, sizes, dtype = (like.rank, like.sizes, like.dtype) if like else unknown_form(machine, value)
    return laid_out(storage, rank, sizes, dtype, layout.term)


def unknown_form(machine: Machine, value: Unknown) -> tuple[Term, tuple[Term, ...], Term]:
    """A new rank, sizes and type."""
    terms, name = machine.terms, value.name
    rank = Var(terms, f"{name}.ndim", Kind.CHOICE, low=1, extent=const(MAX_RANK + 1), owner=value.token)
    kind = Kind.SIZE if value.free or value.origin is Origin.HELD or value.refinement.is_picked else Kind.OPAQUE
    sources = frozenset([value.token]) if kind == Kind.SIZE else value.sources
    sizes = machine.run.ranks[rank] = tuple(
        Var(terms, f"{name}.shape[{dim}]", kind, low=1, sources=sources, role=Role.DIMENSION, owner=value.token)
        for dim in range(MAX_RANK)
    )
    return rank.term, tuple(size.term for size in sizes), dtypes.unknown(terms, f"{name}.dtype")


def as_tensor(machine: Machine, value: Value) -> Value:
    """A `Tensor` or a `Choice` of them for an unknown value; any other value as it is."""
    if not isinstance(value, Unknown):
        return value
    if value.tensor is None:
        value.tensor = input_tensor(machine, value)
    return value.tensor


def with_known_rank(machine: Machine, tensor: Tensor, *, at_least: int = 0, insist: bool = False) -> Tensor:
    """The tensor without padding if the path fixes its rank, and else as it is. With `insist`, a rank is assumed.

    A use that needs `at_least` so many dimensions raises for fewer, so the path goes on under that condition.
    """
    if tensor.rank.value is not None:
        return tensor
    if at_least:
        machine.run.wrong_rank |= at_least > MAX_RANK
        machine.assume(less(const(at_least - 1), tensor.rank))
        for rank_var in tensor.rank.vars if at_least > 1 else ():
            rank_var.hint = max(rank_var.hint or 0, at_least - tensor.rank.constant)
    var = next(iter(tensor.rank.vars))
    if machine.assuming(tensor.rank).value is None and insist and len(tensor.rank.vars) == 1:
        machine.run.assumed_rank = True
        about = all_of(cond for cond in machine.path if var in cond.vars)
        ranks = (max(machine.run.rank, var.hint or 0), *range(2, MAX_RANK + 1), 1)
        possible = (rank for rank in ranks if Substitution({var: const(rank)})(about) is not FALSE)
        machine.assume(equal(var.term, next(possible, 1)))
    rank = machine.assuming(var.term)
    if rank.value is None or var not in machine.run.ranks:
        return tensor
    return tensor.mapped(Substitution({var: rank, **dict.fromkeys(machine.run.ranks[var][rank.value :], ONE)}))


def dimension(machine: Machine, tensor: Tensor, dim: int, node: n.Node | None, *, stride: bool) -> Value:
    if not stride:
        return number(tensor.at(tensor.sizes, dim), node, Opcode.SIZE)
    marked = marked_stride(machine.terms, tensor.at(tensor.strides, dim), StrideOf(tensor, dim))
    return Tile(Opcode.STRIDE, (), node, term=marked)


def dimensions(machine: Machine, tensor: Tensor, node: n.Node | None, *, strides: bool) -> Value:
    tensor = with_known_rank(machine, tensor)
    if tensor.rank.value is None:
        return Dims(tensor, strides)
    return tuple(dimension(machine, tensor, dim, node, stride=strides) for dim in range(tensor.rank.value))


def as_items(machine: Machine, value: Value, count: int | None = None) -> list[Value] | None:
    """The items of a sequence, if it is known how many there are. `count` is how many the use expects."""
    match value:
        case tuple() | str():
            return list(value)
        case List() | Dict():
            return list(value) if is_whole(value) else None
        case Dims():
            return _dimension_items(machine, value, count)
        case Range():
            return _range_items(machine, value)
        case Instance() if value.fields:
            return [value.attrs.get(name) for name in value.fields]
        case Choice() if (cond := machine.decide(value.cond)) in (TRUE, FALSE):
            return as_items(machine, value.then if cond is TRUE else value.otherwise, count)
    return None


def _over_rank(machine: Machine, numbers: Range) -> list[Value] | None:
    """A loop over the dimensions of a tensor needs its rank."""
    (var, *more) = as_term(machine, numbers.stop).vars
    if more:
        return None
    machine.run.assumed_rank = True
    try:
        machine.assume(equal(var.term, max(machine.run.rank, var.hint or 0)))
    except Stop:
        return None
    return as_items(machine, numbers)


def _dimension_items(machine: Machine, dims: Dims, count: int | None) -> list[Value] | None:
    rank = dims.tensor.rank
    if count is not None:
        machine.run.wrong_rank |= count > MAX_RANK
        machine.assume(equal(rank, count))
        for var in rank.vars:
            var.hint = max(var.hint or 0, count - rank.constant)
    found = dimensions(machine, with_known_rank(machine, dims.tensor, insist=True), None, strides=dims.strides)
    return list(found) if isinstance(found, tuple) else None


def _range_items(machine: Machine, numbers: Range) -> list[Value] | None:
    ends = (numbers.start, numbers.stop, numbers.step)
    start, stop, step = (machine.assuming(as_term(machine, end)).value for end in ends)
    if stop is None and any(var in machine.run.ranks for var in as_term(machine, numbers.stop).vars):
        return _over_rank(machine, numbers)
    if start is None or stop is None or not step or range(start, stop, step)[MOST_UNROLLED:]:
        return None
    return list(range(start, stop, step))


def is_integer(value: Value) -> bool:
    """Whether it is a plain integer or a tile, as opposed to a sequence of them or a value of unknown type."""
    return type(value) is int or isinstance(value, Tile)


def on_tensors(machine: Machine, value: Value, node: n.Node, action: Callable[[Tensor], Value]) -> Value:
    """Applies an action to each tensor that a value may be, and merges the results."""

    def apply(option: Value) -> Value:
        return action(option) if isinstance(option, Tensor) else machine.opaque(node, option)

    return machine.use(value, lambda option: machine.use(as_tensor(machine, option), apply))


def integers(values: Sequence[Value]) -> list[int] | None:
    """The values, if each is a plain integer."""
    found = [value for value in values if type(value) is int]
    return found if len(found) == len(values) else None


def as_choice(value: Value) -> Value:
    """An integer that flags pick from constants, such as the dimension that holds the heads, as a `Choice`."""
    options = _constants_in(value.term) if isinstance(value, Tile) and value.term and not value.runtime else None
    return value if options is None else options


def _constants_in(term: Term) -> Value:
    if term.value is not None:
        return term.value
    picked = (term - term.constant).op("ite")
    arms = [_constants_in(arm + term.constant) for arm in picked.args[1:]] if picked else [None]
    return Choice(picked.args[0], arms[0], arms[1]) if picked and None not in arms else None
