"""Decides whether a rejection is certain for some config, flag or launch.

A witness may choose an autotune config, and a flag that the launcher takes: the code offers each of those. It may not
choose a size, a mode or a tensor's type, since callers can be trusted to pass one that compiles, if any does.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from kernlint.analysis.memo import per_launch
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of, at_most, equal
from kernlint.solver.rewrite import Substitution
from kernlint.solver.smt import NoModel
from kernlint.solver.solve import Model, Question, Solver
from kernlint.solver.terms import ZERO, Kind, Role, Var, by_serial, const
from kernlint.solver.trust import Avoidance
from kernlint.trace import dtypes
from kernlint.trace.launch import Launch
from kernlint.trace.rejections import Reason, Rejection
from kernlint.trace.tensor import Tensor
from kernlint.trace.tile import Tile
from kernlint.trace.values import Choice, Unknown, Value

#: Here the branches that lead to the place are what the author relies on to keep out of it.
_GUARDED = (Reason.NONE_OPERAND, Reason.UNDEFINED, Reason.CONSTEXPR_MEMBER)
#: These count only if they happen for every config and flag. The autotuner skips a config that fails an assertion, an
#: assertion may be there to refuse a flag, and a flag often says whether an argument is a tensor or a number.
_UNCONDITIONAL = (Reason.ASSERTION, Reason.NOT_A_POINTER, Reason.NOT_A_NUMBER)
#: How many choices of config and flags are tried for one that no input saves.
_ROUNDS = 4
_ORDINARY = 64


class Certain(NamedTuple):
    model: Model
    #: The config and flags that have a part in it.
    chosen: frozenset[Var]


class _Inputs(NamedTuple):
    flags: frozenset[Var]
    every: frozenset[Var]


def is_checked(launch: Launch) -> bool:
    """Gluon and the vendors' forks for other hardware have front ends of their own."""
    return not launch.any_extents and not launch.body.is_gluon


def certain(launch: Launch, rejection: Rejection) -> Certain | None:
    goal, guard = _question(launch, rejection)
    if rejection.reason in _UNCONDITIONAL:
        return _for_every_input(launch, goal, guard, frozenset(), rejection.reason is Reason.ASSERTION)
    flags, goal = _inputs(launch).flags, _understood(goal)
    return _for_every_input(launch, goal, guard, frozenset(v for v in goal.vars if v in flags or _is_config(v)), False)


def possible(launch: Launch, rejection: Rejection, *, sizes: Collection[Var] = ()) -> Model | None:
    """An input of ordinary types that is rejected. It may also choose these sizes."""
    goal, guard = _question(launch, rejection)
    typed = [var.term for var in goal.vars if var.role is Role.ELEMENT_TYPE]
    others = {var for var in goal.vars if var.role is not Role.ELEMENT_TYPE and var not in sizes}
    if not all(var in _inputs(launch).flags or _is_config(var) for var in others):
        return None
    usual = all_of(at_most(dtypes.FLOAT16, dtype) & at_most(dtype, dtypes.FLOAT32) for dtype in typed)
    alike = all_of(equal(dtype, typed[0]) for dtype in typed)
    answer = _solver(launch, False).find(Question(goal & usual & alike, guard, thorough=False))
    return answer if isinstance(answer, Model) else None


def when_left_out(launch: Launch, rejection: Rejection) -> Model | None:
    """Sizes for which a call with no optional argument gets to use one, though the kernel tests it elsewhere.

    Behind a flag or a mode it is not reported: `if HAS_BIAS: tl.load(bias)` trusts the caller to pass both or neither.
    """
    when, path = launch.body.final(rejection.when), launch.body.final(rejection.path)
    flags = _inputs(launch).flags
    if not when.vars or not when.vars <= flags & launch.body.tested:
        return None
    if any(when.vars < step.vars and any(var.role is not Role.ABSENCE for var in step.vars) for step in path.conjuncts):
        return None  # The arm is for another kind of value, as the `else` of `isinstance(limit, torch.Tensor)` is.
    optional = [var for var in path.vars - when.vars if var in flags and var.role is Role.ABSENCE]
    others = frozenset(v for v in path.vars - when.vars - {*optional} if v.kinds != Kind.SIZE and not _is_config(v))
    left_out = all_of(equal(var.term, 1) for var in sorted(optional, key=by_serial))
    question = Question(when, path & left_out & Avoidance(others).of(path), thorough=False)
    answer = _solver(launch, False).find(question)
    return answer if isinstance(answer, Model) else None


def _understood(goal: Cond) -> Cond:
    """When the goal holds whatever the values are that were not understood, as `a or b` does if `a` holds."""
    unread = frozenset(var for var in goal.vars if var.kinds & Kind.OPAQUE)
    if not unread or goal.kinds & Kind.DEVICE:
        return goal
    return Substitution(dict.fromkeys(unread, ZERO))(goal & Avoidance(unread).of(goal))


def _question(launch: Launch, rejection: Rejection) -> tuple[Cond, Cond]:
    """What goes wrong, and how the compiler gets there without a choice that was not understood."""
    when, path = launch.body.final(rejection.when), launch.body.final(rejection.path)
    if rejection.reason in (*_GUARDED, *_UNCONDITIONAL):
        return when & path, TRUE
    known = _inputs(launch).every
    unread = frozenset(
        v for v in path.vars if not (v in known or _is_config(v) or v.kinds in (Kind.SIZE, Kind.COUNTER))
    )
    return when, path & Avoidance(unread).of(path)


@per_launch
def _for_every_input(
    launch: Launch, goal: Cond, guard: Cond, chosen: frozenset[Var], is_assertion: bool
) -> Certain | None:
    """Values of the chosen variables with which the goal holds, whatever the others are."""
    if goal is FALSE or goal.kinds & (Kind.OPAQUE | Kind.DEVICE):
        return None
    solver, tried = _solver(launch, is_assertion), TRUE
    if _spares_ordinary_inputs(goal, guard & solver.facts):
        return None
    for _ in range(_ROUNDS):
        if goal.vars - chosen and not chosen and isinstance(solver.find(Question(~goal, guard, thorough=False)), Model):
            return None  # This is the usual case, and the quickest to show.
        model = solver.find(Question(goal, guard & tried))
        if not isinstance(model, Model):
            return None
        choice = all_of(equal(var.term, model(var.term)) for var in sorted(chosen, key=by_serial))
        if goal.vars <= chosen or solver.find(Question(~goal, guard & choice)) is NoModel.IMPOSSIBLE:
            return Certain(model, chosen | {var for var in guard.vars if not var.kinds & Kind.DEVICE})
        tried &= ~choice
    return None


def _spares_ordinary_inputs(goal: Cond, allowed: Cond) -> bool:
    """Whether no config or flag is rejected at one ordinary value of the sizes and types. That takes no search."""
    sizes = (var for var in goal.vars if var.kinds in (Kind.SIZE, Kind.INPUT) and var.low <= _ORDINARY <= var.high)
    types = (var for var in goal.vars if var.role is Role.ELEMENT_TYPE)
    ordinary = Substitution(dict.fromkeys(sizes, const(_ORDINARY)) | dict.fromkeys(types, dtypes.FLOAT32))
    return ordinary(goal) is FALSE and ordinary(allowed) is not FALSE


@per_launch
def _solver(launch: Launch, before_assertions: bool) -> Solver:
    """Unlike the launch's own, it does not assume that the shapes are legal."""
    body = launch.body
    return Solver(body.facts[: body.host_facts] if before_assertions else body.facts)


def _is_config(var: Var) -> bool:
    return var.role is Role.CONFIG and var.kinds == Kind.CHOICE


@per_launch
def _inputs(launch: Launch) -> _Inputs:
    """The variables of the outermost function's parameters. A kernel on its own offers no flags: none may be real."""
    values = launch.inputs.values() if launch.node else [argument.value for argument in launch.arguments.values()]
    found = [pair for value in values for pair in _variables(value)]
    flags = frozenset(var for var, is_flag in found if is_flag and launch.node)
    return _Inputs(flags, frozenset(var for var, _ in found))


def _variables(value: Value) -> Iterator[tuple[Var, bool]]:
    """Each with whether it is a flag: a boolean parameter, or whether one is None."""
    match value:
        case Tile():
            yield from ((var, value.cond is not None) for var in value.vars)
        case Choice():
            yield from ((var, var.role is Role.ABSENCE) for var in value.cond.vars)
            yield from (*_variables(value.then), *_variables(value.otherwise))
        case Tensor():
            yield from ((var, False) for term in (value.dtype, value.rank) for var in term.vars)
        case Unknown(refinement=uses):
            yield from ((var, True) for cond in (uses.is_true, uses.is_none) if cond for var in cond.vars)
            yield from ((var, False) for term in (uses.number, uses.option, uses.dtype) if term for var in term.vars)
            yield from _variables(value.tensor)
