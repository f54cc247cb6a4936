"""A host tensor: symbolic sizes, strides and type, and where they came from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import accumulate
from operator import mul

from kernlint.solver.arithmetic import layout_stride, pick
from kernlint.solver.logic import FALSE, Cond, all_of, at_most, equal
from kernlint.solver.terms import ONE, ZERO, Kind, Op, Term, Terms, Var, const, product, shared, table_of
from kernlint.syntax.nodes import Node
from kernlint.trace.dtypes import byte_size


class Origin(Enum):
    FRESH = "fresh"  # Allocated by code that was read.
    ARGUMENT = "argument"  # A parameter of the outermost function.
    GRADIENT = "gradient"  # What autograd hands to `backward`.
    HELD = "held"  # An attribute of an object.
    UNREAD = "unread"  # The result of code that was not read.


@dataclass(frozen=True, slots=True)
class Use:
    """The launcher returns a view, or host code reduces it, so each of its elements counts as a result."""

    elements: Term
    #: How many touches its storage had had by then.
    touches: int


@dataclass(eq=False, slots=True)
class Storage:
    """The memory that views share."""

    name: str
    origin: Origin
    node: Node | None
    #: Whether it came from `torch.empty`.
    starts_uninitialised: bool = False
    #: The path to each place where a launch, or code that is not modelled, has got hold of it, and may have written it.
    touches: list[Cond] = field(default_factory=list)
    #: Those of them that were launches, each launch once.
    launches: list[Cond] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    #: Where it starts: in elements for an input, which may be a view, and in aligned blocks for an allocation.
    start: Var | None = None

    def touches_on(self, path: Cond, before: Use | None = None) -> int:
        """How many touches a run that takes the path may make. One in the other arm of a branch does not count."""
        return sum(path & other is not FALSE for other in self.touches[: before.touches if before else None])


class StepKind(Enum):
    RESHAPE = auto()
    LIKE = auto()  # A new tensor that takes over another's order of dimensions.
    TRANSPOSE = auto()
    SLICE = auto()
    SELECT = auto()
    EXPAND = auto()
    ROWS = auto()  # Drops outermost rows, which changes no stride.
    UNSQUEEZE = auto()  # Adds or drops an axis of one, which changes no stride.


@dataclass(eq=False, frozen=True, slots=True)
class Step:
    """The last operation that decided a tensor's strides."""

    kind: StepKind
    node: Node
    parent: Tensor


@dataclass(eq=False, frozen=True, slots=True, repr=False)
class Tensor:
    """While the rank is unknown, `sizes` and `strides` are padded with entries that will turn out to be 1."""

    storage: Storage
    rank: Term
    sizes: tuple[Term, ...]
    strides: tuple[Term, ...]
    dtype: Term
    #: One of `Layout`, or None for a view with strides of its own.
    layout: Term | None
    #: Elements from the start of the storage.
    offset: Term = ZERO
    step: Step | None = None
    #: When it is a copy of what lies in `storage`. `contiguous`, `reshape` and `to` copy only some inputs.
    is_copy: Cond = FALSE

    @property
    def numel(self) -> Term:
        return product(self.sizes)

    @property
    def dense_strides(self) -> tuple[Term, ...]:
        return strides_for(ZERO, self.rank, self.sizes)

    @property
    def is_contiguous(self) -> Cond:
        if self.layout is not None:
            return equal(self.layout, 0)
        dims = zip(self.sizes, self.strides, self.dense_strides, strict=True)
        return all_of(equal(stride, dense) for size, stride, dense in dims if size is not ONE)

    @property
    def passes_as_contiguous(self) -> Cond:
        """What torch answers, which also overlooks each dimension whose size turns out to be 1."""
        if self.is_regular:
            return self.is_contiguous
        dims = zip(self.sizes, self.strides, self.dense_strides, strict=True)
        return self.is_contiguous | all_of(at_most(size, ONE) | equal(stride, dense) for size, stride, dense in dims)

    @property
    def is_regular(self) -> bool:
        """Whether `layout` gives its strides. A view that drops rows or adds an axis merely has its parent's layout."""
        if self.layout is None:
            return False
        return self.layout is ZERO or self.strides == strides_for(self.layout, self.rank, self.sizes)

    @property
    def has_dense_strides(self) -> bool:
        """Whether its strides are those of a contiguous tensor whatever its sizes are."""
        dims = zip(self.sizes, self.strides, self.dense_strides, strict=True)
        return all(stride is dense or size is ONE for size, stride, dense in dims)

    def address(self, terms: Terms) -> Term:
        """The address of the first element, in bytes."""
        storage, size = self.storage, byte_size(self.dtype)
        if storage.start is None:
            storage.start = Var(terms, f"{storage.name}.storage_offset()", Kind.CHOICE, extent=const(16))
        return storage.start.term * (const(256) if storage.origin is Origin.FRESH else size) + self.offset * size

    def at(self, values: Sequence[Term], dim: int) -> Term:
        """One of the sizes or strides, counting from the end if `dim` is negative."""
        return values[dim] if dim >= 0 else pick(self.rank + dim, values)

    def mapped(self, change: Callable[[Term], Term]) -> Tensor:
        rank = change(self.rank)
        sizes, strides = tuple(map(change, self.sizes[: rank.value])), tuple(map(change, self.strides[: rank.value]))
        dtype, layout = change(self.dtype), self.layout and change(self.layout)
        return Tensor(self.storage, rank, sizes, strides, dtype, layout, change(self.offset), self.step, self.is_copy)


@dataclass(frozen=True, slots=True)
class StrideOf:
    """What a marked stride was asked of. A negative dimension counts from the end."""

    tensor: Tensor
    dim: int


def stride_of(mark: Op) -> StrideOf:
    assert isinstance(mark.payload, StrideOf)
    return mark.payload


def strides_for(layout: Term, rank: Term, sizes: Sequence[Term]) -> tuple[Term, ...]:
    def strides() -> tuple[Term, ...]:
        if layout is ZERO and sizes and rank.value in (None, len(sizes)):
            return tuple(accumulate(reversed(sizes[1:]), mul, initial=ONE))[::-1]
        return tuple([layout_stride(layout, rank, const(dim), *sizes) for dim in range(len(sizes))])

    made_of = layout, rank, *sizes
    return shared(table_of(made_of), (strides_for, made_of), strides)


def laid_out(
    storage: Storage, rank: Term, sizes: Sequence[Term], dtype: Term, layout: Term = ZERO, step: Step | None = None
) -> Tensor:
    return Tensor(storage, rank, tuple(sizes), strides_for(layout, rank, sizes), dtype, layout, step=step)
