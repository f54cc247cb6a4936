"""Computes expressions from values for their variables. Every witness passes through here before it is shown."""

from __future__ import annotations

from collections.abc import Mapping

from kernlint.symbolic.arithmetic import CONCRETE
from kernlint.symbolic.logic import Cond
from kernlint.symbolic.terms import Atom, Op, Term


class Evaluator:
    """Raises ArithmeticError where the code would, and KeyError for a variable or loaded value that it lacks."""

    def __init__(self, values: Mapping[Atom, int]) -> None:
        self.values = values
        self._known: dict[Atom, int] = {}

    def term(self, term: Term) -> int:
        if term.value is not None:
            return term.value
        total, values = 0, self.values
        for monomial, factor in term.parts.items():
            for atom in monomial:
                value = values.get(atom)
                factor *= self._atom(atom) if value is None else value
            total += factor
        return total

    def holds(self, cond: Cond) -> bool:
        match cond.op:
            case ">=":
                return self.term(cond.args[0]) >= 0
            case "and":
                return all(map(self.holds, cond.args))
            case "or":
                return any(map(self.holds, cond.args))
        return (self.term(cond.args[0]) == 0) == (cond.op == "==")

    def missing(self, atom: Atom) -> int:
        raise KeyError(atom)

    def _atom(self, atom: Atom) -> int:
        value = self._known.get(atom)
        if value is None:
            value = self._known[atom] = self._compute(atom) if isinstance(atom, Op) else self.missing(atom)
        return value

    def _compute(self, op: Op) -> int:
        if op.name == "ite":
            return self.term(op.args[1 if self.holds(op.args[0]) else 2])
        if op.name == "pick":
            return self.term(op.args[1 + max(0, min(self.term(op.args[0]), len(op.args) - 2))])
        if op.name not in CONCRETE:
            return self.missing(op)
        return CONCRETE[op.name](*map(self.term, op.args))
