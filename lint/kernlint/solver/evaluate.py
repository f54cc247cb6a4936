"""Computes expressions from values for their variables. Every witness passes through here before it is shown."""

from __future__ import annotations

from collections.abc import Mapping

from kernlint.solver.arithmetic import CONCRETE
from kernlint.solver.logic import Cond
from kernlint.solver.terms import Atom, Expr, Op, Term


class Evaluator:
    """Raises ArithmeticError where the code would, and KeyError for a variable or loaded value that it lacks."""

    def __init__(self, values: Mapping[Atom, int]) -> None:
        self.values = values
        self._known: dict[Expr, int] = {}

    def term(self, term: Term) -> int:
        if term.value is not None:
            return term.value
        total, values, known = 0, self.values, self._known
        for monomial, factor in term.parts.items():
            for atom in monomial:
                if atom in values:
                    factor *= values[atom]
                elif atom in known:
                    factor *= known[atom]
                else:
                    factor *= self._keep(atom, self._compute(atom) if type(atom) is Op else self.missing(atom))
            total += factor
        return total

    def holds(self, cond: Cond) -> bool:
        if cond.is_comparison:
            value = self.term(cond.args[0])
            return value >= 0 if cond.op == ">=" else (value == 0) == (cond.op == "==")
        if cond in self._known:
            return bool(self._known[cond])
        return bool(self._keep(cond, (all if cond.op == "and" else any)(map(self.holds, cond.args))))

    def missing(self, atom: Atom) -> int:
        raise KeyError(atom)

    def _keep(self, expr: Expr, value: int) -> int:
        self._known[expr] = value
        return value

    def _compute(self, op: Op) -> int:
        if op.name == "ite":
            return self.term(op.args[1 if self.holds(op.args[0]) else 2])
        if op.name == "pick":
            return self.term(op.args[1 + max(0, min(self.term(op.args[0]), len(op.args) - 2))])
        if op.name not in CONCRETE:
            return self.missing(op)
        return CONCRETE[op.name](*map(self.term, op.args))
