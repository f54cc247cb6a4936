"""Whether the code means to accept a tensor that is not contiguous."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum, auto

from kernlint.analysis.address import Plain, assuming, own_dimension, plain_accesses, stride_marks
from kernlint.analysis.layout import implied, is_strided_by_construction, may_be_strided, source_of, suspects
from kernlint.analysis.memo import per_launch
from kernlint.analysis.roles import is_data, is_optional_output, is_small
from kernlint.contracts.documented import allows_any_layout, asks_for_contiguity
from kernlint.contracts.evidence import Evidence, Exposure
from kernlint.contracts.layout_beliefs import copied_at, inner_stride_passed_at
from kernlint.contracts.spelling import given_name, speller_of
from kernlint.project.views import Inputs
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of, at_most, equal
from kernlint.solver.solve import Model, Question, Solver
from kernlint.solver.terms import ZERO, const
from kernlint.syntax.chunk import chunk_of
from kernlint.syntax.nodes import Node, Parameter
from kernlint.trace.launch import Access, Launch
from kernlint.trace.tensor import Origin, StepKind, Tensor


class Sign(IntEnum):
    """What shows that a tensor may be strided, strongest first."""

    STRIDED_VIEW = auto()
    GRADIENT = auto()
    #: `y = empty_like(x)`, and only then `x = x.contiguous()`.
    LIKE_BEFORE_COPY = auto()
    ONLY_RESHAPED = auto()
    CHECKED_SIBLING = auto()
    #: Another launch, another branch or the forward pass gets `x.contiguous()`.
    COPIED_ELSEWHERE = auto()
    #: This launch or another is passed `x.stride(-1)`, which is 1 for every contiguous tensor.
    PASSED_STRIDE = auto()
    #: A docstring says that inputs need not be contiguous.
    DOCUMENTED = auto()
    USERS_DATA = auto()
    NONE = auto()


_EVIDENCE = {
    Sign.STRIDED_VIEW: Evidence.CONTRADICTION,
    Sign.LIKE_BEFORE_COPY: Evidence.CONTRADICTION,
    Sign.USERS_DATA: Evidence.OPEN_INPUT,
    Sign.NONE: Evidence.ASSUMPTION,
}


@dataclass(frozen=True, slots=True)
class Grounds:
    """A sign, and how exposed the call stack must be for it to count."""

    sign: Sign
    exposure: Exposure = Exposure.ANY_FUNCTION
    #: Where the code states the belief, if that is away from the launch.
    stated_at: Node | None = None

    @property
    def evidence(self) -> Evidence:
        return _EVIDENCE.get(self.sign, Evidence.BELIEF)


@dataclass(frozen=True, slots=True)
class DenseParameter:
    """A kernel parameter that must be contiguous, and which its launcher does not make so."""

    #: The launch as the launcher makes it from unknown arguments. What it shows holds whoever calls the launcher.
    summary: Launch
    name: str

    @property
    def is_data(self) -> bool:
        return is_data(self.summary, self.name)

    def inputs_behind(self, tensor: Tensor) -> Inputs:
        """The parameter of the outermost function that gives the tensor its layout, and what it needs of that."""
        source = source_of(tensor).storage.node
        if not isinstance(source, Parameter):
            return Inputs()
        return Inputs(frozenset([source.name]), _takes_any_rows(self.summary, self.name))

    def grounds(self, launch: Launch, tensor: Tensor) -> Grounds:
        """Why a tensor that the launch passes for the parameter may be strided."""
        source = source_of(tensor)
        if is_surely_strided(tensor):
            return Grounds(Sign.STRIDED_VIEW)
        if source.storage.origin is Origin.GRADIENT:
            return Grounds(Sign.GRADIENT)
        if not is_input(tensor) or not self.is_data:
            return Grounds(Sign.NONE)
        is_allowed = allows_any_layout(launch)
        if not is_allowed and asks_for_contiguity(launch):
            return Grounds(Sign.NONE)
        if tensor.step and tensor.step.kind is StepKind.LIKE:
            return Grounds(Sign.LIKE_BEFORE_COPY if self._is_copied_later() else Sign.NONE)
        if is_small(self.summary, self.name) or is_optional_output(self.summary, self.name):
            return Grounds(Sign.NONE)
        if is_allowed:
            return Grounds(Sign.DOCUMENTED)
        if belief := self._stated_belief(launch, tensor):
            return belief
        return Grounds(Sign.NONE) if self._needs_gap() else Grounds(Sign.USERS_DATA, Exposure.NEAR_ENTRY_POINT)

    def _needs_gap(self) -> bool:
        """With the outer strides passed it takes a gap between neighbours, which a model's own code hardly makes."""
        plains = suspects(self.summary)[self.name]
        has_strides = all(stride_marks(plain.offset) for plain in plains)
        return has_strides and any(needs_only_unit_stride(self.summary, plain.access) for plain in plains)

    def _stated_belief(self, launch: Launch, tensor: Tensor) -> Grounds | None:
        tensors = may_be_strided(self.summary, self.name)
        # A launcher that asks whether the tensor is contiguous, and goes on either way, expects both.
        called = chunk_of(launch.stack[0]).usage.called
        is_expected = any(f"{source_of(own).storage.name}.is_contiguous" in called for own in tensors)
        exposure = Exposure.ANY_FUNCTION if is_expected else exposure_for_a_belief(launch)
        if any(own.step and own.step.kind is StepKind.RESHAPE for own in tensors):
            if is_expected or not all(stride_marks(plain.offset) for plain in suspects(self.summary)[self.name]):
                return Grounds(Sign.ONLY_RESHAPED, exposure)
            # The row stride is passed. A transposed matrix still gets through, but no transpose of more dimensions.
            may_be_matrix = any(_may_be_a_matrix(self.summary, source_of(own)) for own in tensors)
            return Grounds(Sign.ONLY_RESHAPED, Exposure.NEAR_ENTRY_POINT) if may_be_matrix else Grounds(Sign.NONE)
        if self._has_checked_sibling(launch):
            return Grounds(Sign.CHECKED_SIBLING, exposure)
        if node := copied_at(launch, tensor):
            return Grounds(Sign.COPIED_ELSEWHERE, exposure, node)
        if not _has_unit_stride(launch, tensor) and (node := inner_stride_passed_at(launch, tensor)):
            return Grounds(Sign.PASSED_STRIDE, exposure, node)
        return None

    def _is_copied_later(self) -> bool:
        """Whether the launch is also given a contiguous form of the tensor that this one was made like."""
        storages = {source_of(tensor).storage for tensor in may_be_strided(self.summary, self.name)}
        passed = (tensor for choices in self.summary.tensors.values() for _, tensor in choices)
        return any(tensor.storage in storages and tensor.layout is ZERO for tensor in passed)

    def _has_checked_sibling(self, launch: Launch) -> bool:
        """Whether another input is indexed alike, and the launcher or a caller sees to its layout."""
        shapes = {_shape_of_address(plain) for plain in suspects(self.summary)[self.name]}
        alike = (plain.access for plain in plain_accesses(self.summary) if _shape_of_address(plain) in shapes)
        siblings = {access.argument.name: access for access in alike if access.argument.name != self.name}
        return any(
            _is_checked(view, name, only_last=needs_only_unit_stride(self.summary, access))
            for name, access in siblings.items()
            for view in (self.summary, launch)
        )


@per_launch
def _takes_any_rows(launch: Launch, name: str) -> bool:
    """Whether the launcher states the tensor's rank, and passes every stride but the last."""
    accesses = [plain.access for plain in suspects(launch)[name]]
    ranked = speller_of(launch).ranked
    return all(access.tensor.storage in ranked and needs_only_unit_stride(launch, access) for access in accesses)


def _shape_of_address(plain: Plain) -> Hashable:
    """Equal for addresses that differ only in whose strides they are passed."""
    return implied(plain), frozenset(plain.offset.split(mark.term)[0] for mark in stride_marks(plain.offset))


def _is_checked(launch: Launch, name: str, *, only_last: bool) -> bool:
    """Whether the parameter is an input that is known to be contiguous, or with `only_last` to have a unit stride."""
    options = launch.tensors.get(name, ())
    if not any(is_input(tensor) for _, tensor in options):
        return False
    if only_last:
        return all(_has_unit_stride(launch, tensor, when) for when, tensor in options)
    return not may_be_strided(launch, name)


def dense_parameters(launch: Launch) -> list[DenseParameter]:
    return [DenseParameter(launch, name) for name in suspects(launch)] if launch.node else []


def exposure_for_a_belief(launch: Launch) -> Exposure:
    """Inside a project, callers mostly pass what they have just computed."""
    return Exposure.OFFERED if len(launch.stack) > 1 else Exposure.ANY_FUNCTION


def is_input(tensor: Tensor) -> bool:
    """Whether its layout comes from an argument of the call stack's outermost function."""
    return source_of(tensor).storage.origin is Origin.ARGUMENT


def is_gradient(tensor: Tensor) -> bool:
    return tensor.layout is not ZERO and source_of(tensor).storage.origin is Origin.GRADIENT


def is_surely_strided(tensor: Tensor) -> bool:
    """Whether code that was read makes it a strided view of an ordinary tensor."""
    source = source_of(tensor)
    # Code that transposes an argument may expect one that is itself transposed.
    may_undo = (
        source.layout is not ZERO
        and tensor.step is not None
        and tensor.step.kind in (StepKind.TRANSPOSE, StepKind.LIKE)
    )
    return is_strided_by_construction(tensor) and source.storage.origin is not Origin.UNREAD and not may_undo


def is_shaped_by_callers(tensor: Tensor) -> bool:
    return source_of(tensor).storage.origin in (Origin.ARGUMENT, Origin.FRESH)


def needs_only_unit_stride(launch: Launch, access: Access) -> bool:
    """Whether the kernel is passed every stride of the tensor but the last."""
    tensor, marks = access.tensor, stride_marks(access.offset)
    has_outer_strides = {own_dimension(tensor, mark) for mark in marks} >= set(range(len(tensor.sizes) - 1))
    return bool(marks) and has_outer_strides and (len(tensor.sizes) > 1 or tensor.storage in speller_of(launch).ranked)


def layout_requirement(launch: Launch, access: Access) -> str:
    """What an access that implies a stride requires, in the launcher's names."""
    name = given_name(access.argument)
    return f"{name}.stride(-1) == 1" if needs_only_unit_stride(launch, access) else f"{name}.is_contiguous()"


def _may_be_a_matrix(launch: Launch, tensor: Tensor) -> bool:
    stated = all_of(test for test in launch.path.conjuncts if test.vars <= tensor.rank.vars)
    return isinstance(Solver([]).find(Question(at_most(tensor.rank, const(2)), stated, thorough=False)), Model)


def _has_unit_stride(launch: Launch, tensor: Tensor, when: Cond = TRUE) -> bool:
    if not tensor.strides or tensor.layout is ZERO:
        return True
    return assuming(launch, launch.path)(when & ~equal(tensor.at(tensor.strides, -1), 1)) is FALSE
