"""Looks for a model among plausible values, before the solver is asked.

Faults sit at the ends of ranges and at sizes that blocks do not divide, so a few dozen guesses find most of them,
and the first that fits is already an example that a person would choose.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from kernlint.solver.evaluate import Evaluator
from kernlint.solver.logic import Cond, comparisons
from kernlint.solver.terms import Atom, Expr, Kind, Var, by_serial

Guesses = Callable[[Var], Sequence[int]]


class Probed(NamedTuple):
    #: None if the guesses found none.
    values: dict[Atom, int] | None
    #: The variables of the checks that failed on the way, and of the ranges that ran out.
    blamed: set[Var]


def probe(conds: Sequence[Cond], variables: Sequence[Var], guesses: Guesses, budget: int) -> Probed:
    """Looks for values within the variables' ranges that satisfy every condition, with `budget` guesses."""
    search = _Search(conds, _in_order(variables), guesses, budget)
    if search.assign(0) is None:
        return Probed(search.values, search.blamed)
    # The first guesses for a size are multiples of 4, and the budget may not reach one that a tiny tile leaves ragged.
    if search.budget < 0 and search.has_tiny_tile:
        again = _Search(conds, search.order, partial(_odd_first, guesses), budget // 4)
        if again.assign(0) is None:
            return Probed(again.values, again.blamed)
    return Probed(None, search.blamed)


def _odd_first(guesses: Guesses, var: Var) -> Sequence[int]:
    return sorted(guesses(var), key=lambda value: value % 2 == 0) if var.kinds == Kind.SIZE else guesses(var)


def _in_order(variables: Sequence[Var]) -> list[Var]:
    """Choices first and lanes last, and each variable after those in its extent."""
    ordered: dict[Var, None] = {}
    for var in sorted(variables, key=lambda v: (v.kinds & Kind.VARYING, v.kinds != Kind.CHOICE, v.serial)):
        _add_after_extent(var, ordered)
    return list(ordered)


def _add_after_extent(var: Var, ordered: dict[Var, None]) -> None:
    if var not in ordered:
        for inner in sorted(var.plain_extent.vars if var.plain_extent else (), key=by_serial):
            _add_after_extent(inner, ordered)
        ordered[var] = None


class _Guessed(Evaluator):
    """For variables that are set in order. Nothing is asked about a later one until that has been set anew."""

    def __init__(self, order: Sequence[Var]) -> None:
        self.guessed: dict[Atom, int] = {}
        super().__init__(self.guessed)
        self._places = {var: at for at, var in enumerate(order)}
        self._last: dict[Expr, int] = {}
        #: What has been computed, by the place of the last of its variables.
        self._resting_on: list[list[Expr]] = [[] for _ in order]

    def last_in(self, expr: Expr) -> int:
        at = self._last.get(expr)
        if at is None:
            at = self._last[expr] = max(map(self._places.__getitem__, expr.vars), default=0)
        return at

    def set(self, var: Var, value: int) -> None:
        self.guessed[var], stale = value, self._resting_on[self._places[var]]
        while stale:
            del self._known[stale.pop()]

    def culprits(self, false: Cond) -> frozenset[Var]:
        """Some variables whose values alone keep a condition from holding, and as early ones as can be."""
        if false.is_comparison:
            return false.vars
        if false.op == "or":
            return frozenset[Var]().union(*map(self.culprits, false.args))
        return self.culprits(next(filterfalse(self.holds, sorted(false.args, key=self.last_in))))

    def _keep(self, expr: Expr, value: int) -> int:
        self._known[expr] = value
        self._resting_on[self.last_in(expr)].append(expr)
        return value


class _Search:
    """Depth-first, jumping back over the variables that had no part in a conflict."""

    def __init__(self, conds: Sequence[Cond], order: list[Var], guesses: Guesses, budget: int) -> None:
        self.order, self.guesses, self.budget = order, guesses, budget
        self.evaluator = _Guessed(order)
        self.values, self._set = self.evaluator.guessed, self.evaluator.set
        self.blamed: set[Var] = set()
        self.has_tiny_tile = False
        self.tipping: dict[Var, list[Cond]] = {}
        self.checks: list[list[Cond]] = [[] for _ in order]
        for cond in sorted(conds, key=lambda check: len(check.vars)):
            self.checks[self.evaluator.last_in(cond)].append(cond)

    def assign(self, at: int) -> Set[Var] | None:
        """None on success, else the variables to blame."""
        if at == len(self.order):
            return None
        var = self.order[at]
        blamed = set(var.plain_extent.vars) if var.plain_extent else set()
        for value in self._candidates(var, self.checks[at]):
            self.budget -= 1
            if self.budget < 0:
                break
            self._set(var, value)
            deeper = self._conflict(self.checks[at]) or self.assign(at + 1)
            if deeper is None or var not in deeper:
                self.blamed.update(blamed, deeper or ())
                return deeper
            blamed |= deeper
        self.blamed |= blamed
        return set() if self.budget < 0 else blamed - {var}

    def _conflict(self, conds: list[Cond]) -> Set[Var] | None:
        """The variables to blame for the first check that fails."""
        for cond in conds:
            try:
                if not self.evaluator.holds(cond):
                    return self.evaluator.culprits(cond)
            except ArithmeticError:
                return cond.vars
        return None

    def _candidates(self, var: Var, checks: list[Cond]) -> Iterator[int]:
        try:
            end = self.evaluator.term(var.plain_extent) if var.plain_extent else None
        except ArithmeticError:
            return
        self.has_tiny_tile |= var.kinds == Kind.LANE and end in (2, 4)
        tried = set()
        for value in self._proposals(var, checks, end):
            if value not in tried and value >= var.low and (end is None or value < end):
                tried.add(value)
                yield value

    def _proposals(self, var: Var, checks: list[Cond], end: int | None) -> Iterator[int]:
        if var.kinds & Kind.VARYING and end is not None:
            yield from (*self.guesses(var), end - 1, 0)
            yield from self._thresholds(var, checks)
            yield from (1, end - 2) if var.kinds != Kind.LANE else ()
            return
        guesses = self.guesses(var)
        yield from guesses[:2]
        yield from self._thresholds(var, checks)
        yield from guesses[2:]

    def _thresholds(self, var: Var, checks: list[Cond]) -> Iterator[int]:
        """Where each comparison would tip, were it linear in the variable."""
        if var not in self.tipping:
            self.tipping[var] = [
                comparison for cond in checks for comparison in comparisons(cond) if var in comparison.vars
            ]
        for comparison in self.tipping[var]:
            try:
                if (remainder := comparison.term.op("mod")) and comparison.op == "==":
                    divisor = remainder.args[1]
                    yield 1 if var in divisor.vars else self.evaluator.term(divisor)
                    continue
                self._set(var, 1)
                first = self.evaluator.term(comparison.term)
                self._set(var, 2)
                slope = self.evaluator.term(comparison.term) - first
            except ArithmeticError:
                continue
            if slope and (comparison.op != "==" or first % slope == 0):
                tip = 1 - first // slope if slope > 0 else 1 + first // -slope
                if tip > 1 or not var.kinds & Kind.FREE or comparison.op == "==":
                    yield tip + (comparison.op == "!=")
