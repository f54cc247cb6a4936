"""Conditions over terms, kept in negation normal form and shared like terms."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from operator import attrgetter, invert
from typing import Any, Literal

from kernlint.solver.terms import ZERO, Expr, Kind, Term, by_serial, polynomial, shared, table_of

#: Bounds of these kinds are assumptions about witnesses, so they must not decide a branch of the user's code.
_ASSUMED = Kind.INPUT | Kind.OPAQUE
_known_negation = attrgetter("_negation")
Connective = Literal[">=", "==", "!=", "and", "or"]


class Cond(Expr):
    """`>=`, `==` or `!=` between one term and zero, or `and` or `or` over conditions."""

    __slots__ = ("_negation", "args", "is_comparison", "op", "term")

    def __init__(self, op: Connective, args: tuple[Any, ...]) -> None:
        Expr.__init__(self, args)
        self.op, self.args, self.is_comparison = op, args, op not in ("and", "or")
        self._negation: Cond | None = None
        #: What a comparison holds against zero.
        self.term: Term = args[0] if args else ZERO

    @property
    def conjuncts(self) -> tuple[Cond, ...]:
        return self.args if self.op == "and" else (self,)

    @property
    def uniform(self) -> list[Cond]:
        """The conjuncts that are the same for all programs, iterations and lanes."""
        return [conjunct for conjunct in self.conjuncts if not conjunct.kinds & Kind.DEVICE]

    def __invert__(self) -> Cond:
        if self._negation is None:
            if self.op == ">=":
                self._negation = _cond(">=", (self.term.scaled(-1, -1),))
            elif self.is_comparison:
                self._negation = _cond("!=" if self.op == "==" else "==", self.args)
            else:
                negated = sorted(map(invert, self.args), key=by_serial)
                self._negation = _cond("or" if self.op == "and" else "and", tuple(negated))
            self._negation._negation = self
        return self._negation

    def unlink(self) -> None:
        self._negation = None

    def __and__(self, other: Cond) -> Cond:
        return other if self is TRUE else self if other is TRUE else all_of((self, other))

    def __or__(self, other: Cond) -> Cond:
        return other if self is FALSE else self if other is FALSE else any_of((self, other))

    def __repr__(self) -> str:
        if self.is_comparison:
            return f"{self.term!r} {self.op} 0"
        return "(" + f" {self.op} ".join(map(repr, self.args)) + ")" if self.args else str(self is TRUE)


def _cond(op: Connective, args: tuple[Expr, ...]) -> Cond:
    if not args:
        return TRUE if op == "and" else FALSE
    return shared(table_of(args), (op, args), Cond, op, args)


TRUE, FALSE = Cond("and", ()), Cond("or", ())


def truth(value: bool) -> Cond:
    return TRUE if value else FALSE


def nonnegative(term: Term) -> Cond:
    if not term.kinds & _ASSUMED:
        if term.low >= 0:
            return TRUE
        if term.high < 0:
            return FALSE
    return _cond(">=", (term,))


def less(left: Term, right: Term) -> Cond:
    return nonnegative(right.plus(left, -1, -1))


def at_most(left: Term, right: Term) -> Cond:
    return nonnegative(right.plus(left, -1))


def equal(left: Term, right: Term | int) -> Cond:
    terms = left.terms or (right.terms if isinstance(right, Term) else None)
    return shared(terms, (equal, left, right), _make_equal, left, right)


def _make_equal(left: Term, right: Term | int) -> Cond:
    term = left - right
    if term.value is not None:
        return truth(term.value == 0)
    if not term.kinds & _ASSUMED and (term.low > 0 or term.high < 0):
        return FALSE
    if term.atom and term.low >= 0:
        return _cond("==", (term,))
    varying = {monomial: factor for monomial, factor in term.parts.items() if monomial}
    scale = gcd(*varying.values())
    if term.constant % scale:
        return FALSE
    if varying[min(varying, key=lambda monomial: [atom.serial for atom in monomial])] < 0:
        scale = -scale
    if scale != 1:
        term = polynomial({monomial: factor // scale for monomial, factor in term.parts.items()})
    if term.low == -1 and term.high == 0 and not term.kinds & _ASSUMED:  # A flag has one spelling: `flag != 0`.
        return ~equal(term + 1, 0)
    return _cond("==", (term,))


def all_of(conds: Iterable[Cond]) -> Cond:
    return _junction("and", conds)


def any_of(conds: Iterable[Cond]) -> Cond:
    return _junction("or", conds)


def _junction(op: Connective, conds: Iterable[Cond]) -> Cond:
    deciding = FALSE if op == "and" else TRUE
    members: dict[Cond, None] = {}
    for cond in conds:
        if cond is deciding:
            return deciding
        if cond.op == op:
            for arg in cond.args:
                members[arg] = None
        else:
            members[cond] = None
    if len(members) == 1:
        return next(iter(members))
    for member in members:
        if member._negation in members:
            return deciding
        if not member.is_comparison and all(map(members.__contains__, map(_known_negation, member.args))):
            return deciding
    return _cond(op, tuple(sorted(members, key=by_serial)))


def either(cond: Cond, then: Cond, otherwise: Cond) -> Cond:
    if then is otherwise:
        return then
    if then is TRUE or otherwise is TRUE:
        return cond | otherwise if then is TRUE else ~cond | then
    return (cond & then) | (~cond & otherwise)


def comparisons(cond: Cond) -> list[Cond]:
    """Every comparison in a condition, once."""
    found: dict[Cond, None] = {}
    stack = [cond]
    while stack:
        member = stack.pop()
        if member not in found:
            found[member] = None
            stack.extend(() if member.is_comparison else member.args)
    return [member for member in found if member.is_comparison]
