"""Rewrites of expressions: substituting variables, dropping stride marks, and deciding choices from known facts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from kernlint.solver.arithmetic import rebuilt, same
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of, any_of, nonnegative
from kernlint.solver.terms import Atom, Expr, Kind, Monomial, Op, Term, Var, const, polynomial, shared

E = TypeVar("E", Term, Cond)


class Rewrite:
    """Rebuilds expressions bottom-up, and remembers the results so that shared parts cost once."""

    def __init__(self) -> None:
        self.done: dict[Expr, Any] = {}

    def touches(self, expr: Expr) -> bool:
        raise NotImplementedError

    def replace(self, expr: Atom | Cond) -> Expr | None:
        """What takes the place of an atom or a condition, or None to descend into it."""
        return None

    def apply(self, expr: E) -> E:
        result: E | None = self.done.get(expr)
        if result is None:
            if not self.touches(expr):
                return expr
            result = self.done[expr] = self._of_sum(expr) if type(expr) is Term else self._of_condition(expr)
        return result

    # Python calls a method much faster than it calls an object, so the recursion goes through `apply`.
    __call__ = apply

    def _of_sum(self, term: Term) -> Any:
        if term.atom:
            return self.replace(term.atom) or self._of_operation(term.atom)
        parts: dict[Monomial, int] = {}
        changed = False
        for monomial, factor in term.parts.items():
            for atom in monomial:
                if self.apply(atom.term) is not atom.term:
                    break
            else:
                parts[monomial] = parts.get(monomial, 0) + factor
                continue
            changed = True
            value = const(factor)
            for rewritten in [self.apply(atom.term) for atom in monomial]:
                value = value * rewritten
            for inner, scale in value.parts.items():
                parts[inner] = parts.get(inner, 0) + scale
        return polynomial({m: f for m, f in parts.items() if f}) if changed else term

    def _of_operation(self, atom: Atom) -> Any:
        if not isinstance(atom, Op):
            return atom.term
        if atom.name == "ite" and (cond := self.apply(atom.args[0])) in (TRUE, FALSE):
            return self.apply(atom.args[1 if cond is TRUE else 2])
        args = tuple(map(self.apply, atom.args))
        return atom.term if args == atom.args else rebuilt(atom, args)

    def _of_condition(self, cond: Any) -> Any:
        if replacement := self.replace(cond):
            return replacement
        args = tuple(map(self.apply, cond.args))
        return cond if args == cond.args else _CONDITIONS[cond.op](args)


def _is_zero(term: Term) -> Cond:
    constant = term.constant
    return same(term - constant, const(-constant))


_CONDITIONS: dict[str, Callable[[Any], Cond]] = {
    "and": all_of,
    "or": any_of,
    ">=": lambda args: nonnegative(args[0]),
    "==": lambda args: _is_zero(args[0]),
    "!=": lambda args: ~_is_zero(args[0]),
}


class Substitution(Rewrite):
    """Replaces variables. With `chained`, also those that the replacements hold."""

    def __init__(self, values: Mapping[Var, Term], *, chained: bool = False) -> None:
        super().__init__()
        self.values, self.chained = values, chained
        self.keys = frozenset(values)

    def touches(self, expr: Expr) -> bool:
        return not self.keys.isdisjoint(expr.vars)

    def replace(self, expr: Atom | Cond) -> Expr | None:
        if isinstance(expr, Var):
            return self.apply(self.values[expr]) if self.chained else self.values[expr]
        return None


class Assuming(Rewrite):
    """Decides the conditions that the facts state, and with them the choices that hang on those."""

    def __init__(self, facts: Iterable[Cond], base: Assuming | None = None) -> None:
        super().__init__()
        self.known: set[Cond] = base.known.copy() if base else set()
        self.pinned: dict[Var, Term] = base.pinned.copy() if base else {}
        self.vars: set[Var] = base.vars.copy() if base else set()
        self._base = base
        #: Those that the base knew less of.
        self._news: set[Var] = set()
        for fact in facts:
            self.vars |= fact.vars
            self._news |= fact.vars
            for conjunct in fact.conjuncts:
                self.known.add(conjunct)
                if pinned := pinned_choice(conjunct):
                    self.pinned[pinned[0]] = pinned[1]

    def touches(self, expr: Expr) -> bool:
        return not self.vars.isdisjoint(expr.vars)

    def _of_condition(self, cond: Cond) -> Any:
        decider = self
        while decider._base and decider._news.isdisjoint(cond.vars):
            decider = decider._base
        return super()._of_condition(cond) if decider is self else decider.apply(cond)

    def replace(self, expr: Atom | Cond) -> Expr | None:
        if isinstance(expr, Cond):
            return TRUE if expr in self.known else FALSE if ~expr in self.known else None
        return self.pinned.get(expr) if isinstance(expr, Var) else None


def pinned_choice(cond: Cond) -> tuple[Var, Term] | None:
    """The choice variable and its value, if the condition says no more than that."""
    if cond.kinds == Kind.CHOICE and cond.op in ("==", "!=") and len(cond.vars) == 1:
        var = cond.term.atom or (cond.term - cond.term.constant).atom
        if isinstance(var, Var):
            if cond.op == "==":
                return var, const(-cond.term.constant)
            if (var.low, var.high, cond.term.constant) == (0, 1, 0):
                return var, const(1)
    return None


class _Unmarked(Rewrite):
    def touches(self, expr: Expr) -> bool:
        return bool(expr.kinds & Kind.STRIDE)

    def replace(self, expr: Atom | Cond) -> Expr | None:
        return self.apply(expr.args[0]) if isinstance(expr, Op) and expr.name == "stride" else None


def unmarked(expr: E) -> E:
    """The expression with plain values in place of marked strides."""
    if not expr.kinds & Kind.STRIDE:
        return expr
    return shared(expr.terms, _Unmarked, _Unmarked).apply(expr)


def operations(*exprs: Expr, holding: int = 0) -> Iterator[Op]:
    """Every operation in the expressions, once, leaving out those inside the address of a loaded value.

    With `holding`, only those that hold something of one of these kinds.
    """
    seen: set[Expr] = set()
    stack = list(exprs)
    while stack:
        expr = stack.pop()
        if type(expr) is Var or expr in seen or (holding and not expr.kinds & holding):
            continue
        seen.add(expr)
        if type(expr) is Term:
            stack += expr.atoms
        elif type(expr) is Cond:
            stack += expr.args
        elif type(expr) is Op:
            yield expr
            stack.extend(() if expr.name in ("loaded", "havoc") else expr.args)
