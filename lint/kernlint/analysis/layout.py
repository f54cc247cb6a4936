"""Addresses that are right only for a contiguous tensor."""

from __future__ import annotations

from dataclasses import dataclass

from kernlint.analysis.address import (
    Plain,
    as_contiguous,
    assuming,
    indices,
    layout_variables,
    own_dimension,
    plain_accesses,
    stride_marks,
)
from kernlint.analysis.bounds import tied_sizes
from kernlint.analysis.graph import ancestors
from kernlint.analysis.memo import per_launch
from kernlint.solver.arithmetic import div, mod
from kernlint.solver.layouts import Layout
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of, equal, less, nonnegative
from kernlint.solver.rewrite import Assuming, Substitution, operations, unmarked
from kernlint.solver.solve import Model, Question
from kernlint.solver.terms import ONE, ZERO, Expr, Kind, Op, Term, Var, by_serial, const, polynomial
from kernlint.solver.trust import gates_among
from kernlint.syntax.nodes import Call
from kernlint.trace.launch import Access, Launch
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import StepKind, Tensor
from kernlint.trace.tile import Tile

_ORDER = (Layout.STEPPED, Layout.TRANSPOSED, Layout.SLICED, Layout.EXPANDED)


@dataclass(frozen=True, slots=True)
class Misread:
    access: Access
    model: Model
    #: The offset that the kernel computes, and where the element that it means really is.
    computed: Term
    meant: Term


def implied(plain: Plain) -> Term:
    """The part of an offset that moves by steps which the kernel worked out from sizes alone.

    A number that the caller passes may be a stride, unless it is known to be one of the tensor's sizes.
    """
    doubtful, sizes = Kind.STRIDE | Kind.DATA, plain.access.tensor.sizes

    def is_implied(term: Term) -> bool:
        numbers = (var for var in term.vars if var.kinds & (Kind.INPUT | Kind.OPAQUE) and not var.is_block)
        is_sure = all(var.kinds == Kind.INPUT and var.term in sizes for var in numbers)
        return bool(term.kinds & Kind.VARYING) and not term.kinds & doubtful and is_sure

    parts = plain.offset.parts.items()
    return polynomial({monomial: factor for monomial, factor in parts if is_implied(polynomial({monomial: 1}))})


@per_launch
def suspects(launch: Launch) -> dict[str, list[Plain]]:
    """By parameter, the accesses that imply a stride of a tensor which is not known to be contiguous."""
    found: dict[str, list[Plain]] = {}
    for plain in plain_accesses(launch):
        if plain.access.tensor.layout is not ZERO and plain.guard is not FALSE and implied(plain) is not ZERO:
            found.setdefault(plain.access.argument.name, []).append(plain)
    return found


@per_launch
def may_be_strided(launch: Launch, name: str) -> list[Tensor]:
    """The tensors for a parameter that the host path does not show to be contiguous. It needs no run of the kernel."""
    known = assuming(launch, launch.path)
    tensors = launch.tensors.get(name, ())
    return [tensor for when, tensor in tensors if known(when & ~tensor.is_contiguous) is not FALSE]


@per_launch
def metadata(launch: Launch) -> set[str]:
    """The parameters whose values become indices or bounds."""
    body = launch.body
    exprs = [expr for access in body.accesses for expr in (access.offset, access.guard)]
    exprs += [loop.counter.extent for access in body.accesses for loop in access.loops if loop.counter.extent]
    loads = _loads(*exprs)
    used = {op.payload for op in (*loads, *_loads(*(address for load in loads for address in load.args)))}
    # A table of addresses leads to no argument, and nor do the ids that are added to its entries.
    pointers = (body.values.get(call.args[0]) for call in body.untraced if isinstance(call, Call) and call.args)
    behind = set(ancestors(Tile(Opcode.VALUE, [pointer for pointer in pointers if isinstance(pointer, Tile)])))
    tables = (access for access in body.accesses if access.pointer.base in used or access.result in behind)
    return {access.argument.name for access in tables}


def _loads(*exprs: Expr) -> list[Op]:
    return [op for op in operations(*exprs, holding=Kind.LOADED) if op.name == "loaded"]


def source_of(tensor: Tensor) -> Tensor:
    """The tensor whose layout this one inherits."""
    return source_of(tensor.step.parent) if tensor.step else tensor


def is_strided_by_construction(tensor: Tensor) -> bool:
    return (
        tensor.layout is None
        and tensor.step is not None
        and tensor.mapped(as_contiguous(tensor)).is_contiguous is not TRUE
    )


def _place(tensor: Tensor, flat: Term) -> Term:
    """Where the element is that a contiguous tensor has at an offset."""
    total = ZERO
    for dim, (size, dense, stride) in enumerate(zip(tensor.sizes, tensor.dense_strides, tensor.strides, strict=True)):
        total = total + (mod(div(flat, dense), size) if dim else div(flat, dense)) * stride
    return total


def misread(plain: Plain, layouts: tuple[Layout, ...] = _ORDER) -> Misread | None:
    """An input for which the access lands on another element than it does in a contiguous copy."""
    tensor, solver = plain.access.tensor, plain.launch.body.solver
    computed = dense = implied(plain)
    for mark in stride_marks(plain.offset):
        index = plain.offset.split(mark.term)[0]
        if (dim := own_dimension(tensor, mark)) is not None and not index.kinds & (Kind.DATA | Kind.STRIDE):
            computed, dense = computed + index * mark.args[0], dense + index * tensor.dense_strides[dim]
    variables = sorted(layout_variables(tensor), key=by_serial)
    usual = all_of(equal(var.term, 0) for var in variables)
    meant = _place(tensor, dense)
    inside = nonnegative(dense) & less(dense, tensor.numel) & all_of(less(ONE, s) for s in tensor.sizes if s.high > 1)
    if (
        stride_marks(plain.offset)
        and all(dim in _marked(plain) for dim in range(len(tensor.sizes) - 1))
        and tensor.sizes
    ):
        inside &= less(implied(plain), tensor.sizes[-1])  # Running past a row is a matter of bounds.
    options: list[Cond] = []
    subject = frozenset(variables)
    if is_strided_by_construction(tensor):
        if not _treats_as_dense(plain, dense):
            return None
        options, subject = [usual], subject | _unread_layout_tests(plain)
    elif _arrives(plain, Layout.CONTIGUOUS) or (_arrives(plain, Layout.STEPPED) and _arrives(plain, Layout.EXPANDED)):
        options = [
            all_of(equal(var.term, layout) for var in variables) for layout in layouts if _can_show(plain, layout)
        ]
    for option in options if variables or tensor.layout is None else ():
        narrow = Assuming([option])
        goal = narrow(~equal(computed, meant) & inside)
        if goal is not FALSE and not plain.prover.shows(~option if variables else FALSE):
            answer = solver.find(Question(goal, plain.guard & option, subject, thorough=False))
            if isinstance(answer, Model):
                return Misread(plain.access, answer, computed, meant)
    return None


def _unread_layout_tests(plain: Plain) -> frozenset[Var]:
    """The unread answers that may tell whether a view has gaps, so that a fault must show whatever they are."""
    deciding = plain.access.tensor.is_contiguous.vars
    flags = (var for var in plain.guard.vars | plain.offset.vars if var.kinds == Kind.OPAQUE and var.high == 1)
    return frozenset(var for var in flags if deciding and deciding <= var.sources) - gates_among(
        plain.launch.body.facts
    )


def _arrives(plain: Plain, layout: Layout) -> bool:
    """Whether an input of this layout gets to the access. A path for one kind of strided input knows its strides."""
    variables = sorted(layout_variables(plain.access.tensor), key=by_serial)
    question = Question(
        all_of(equal(var.term, layout) for var in variables), plain.guard, frozenset(variables), thorough=False
    )
    return isinstance(plain.launch.body.solver.find(question), Model)


def _can_show(plain: Plain, layout: Layout) -> bool:
    sizes = plain.access.tensor.sizes
    if layout == Layout.TRANSPOSED:
        return len(sizes) > 1 and _order_matters(plain)
    # A gap between rows shows only if it is known how long a row is.
    return layout != Layout.SLICED or (len(sizes) > 1 and sizes[-1].vars <= _known_sizes(plain))


def _known_sizes(plain: Plain) -> set[object]:
    own = {var for expr in (plain.guard, implied(plain)) for var in expr.vars}
    extents = {inner for var in own if var.extent for inner in var.extent.vars}
    return set((own | extents) & tied_sizes(plain.launch))


def _order_matters(plain: Plain) -> bool:
    """Walking a permuted tensor in memory order is right for a sum, or beside tensors that are permuted alike."""
    tensor = plain.access.tensor
    axes = indices(tensor.mapped(as_contiguous(tensor)), plain.offset) if tensor.layout is not None else None
    if stride_marks(plain.offset) or (axes and len(axes) > 1) or not plain.offset.kinds & Kind.LANE:
        return True
    others = (other.access.tensor for other in plain_accesses(plain.launch) if other.offset is plain.offset)
    # A view that the launcher transposes is permuted when its input is not.
    layout = Layout.CONTIGUOUS if tensor.layout is None else Layout.TRANSPOSED
    transposed = Substitution(dict.fromkeys(layout_variables(tensor), const(layout)))
    strides = tensor.mapped(transposed).strides
    differs = any(other.mapped(transposed).strides != strides for other in others)
    return differs or (tensor.layout is None and _has_rows(plain))


def _has_rows(plain: Plain) -> bool:
    return any(var.kinds & Kind.SIZE for var in plain.offset.vars)


def _treats_as_dense(plain: Plain, dense: Term) -> bool:
    """For a view that the launcher made: whether the kernel's arithmetic fits the dense layout and not the real one."""
    tensor = plain.access.tensor.mapped(as_contiguous(plain.access.tensor))
    real = indices(tensor, as_contiguous(plain.access.tensor)(plain.offset))
    if real is not None and all(plain.prover.below(index.term, tensor.sizes[index.dim]) for index in real):
        return False
    is_permutation = tensor.step is not None and tensor.step.kind in (StepKind.TRANSPOSE, StepKind.LIKE)
    is_whole = not unmarked(plain.offset).kinds & Kind.DATA
    return is_whole and plain.prover.below(dense, tensor.numel) and (not is_permutation or _order_matters(plain))


def _marked(plain: Plain) -> set[int | None]:
    return {own_dimension(plain.access.tensor, mark) for mark in stride_marks(plain.offset)}
