"""Proves inequalities without the solver, by replacing one atom after another with a bound for it.

This settles most accesses in microseconds. It is sound and incomplete: False means only "not shown".
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from kernlint.solver.arithmetic import div
from kernlint.solver.logic import FALSE, TRUE, Cond, less
from kernlint.solver.rewrite import Assuming, unmarked
from kernlint.solver.terms import ONE, ZERO, Atom, Kind, Op, Term, Var, const

#: Proofs in real code take fewer. Failures are what costs.
_STEPS = 40
#: `scale * atom` is at most, or at least, `limit`.
Bound = tuple[Term, Term]


class Prover:
    def __init__(self, facts: Iterable[Cond] = (), base: Prover | None = None) -> None:
        self.known: set[Cond] = set(base.known) if base else set()
        #: For each atom, the terms with it that are known not to be negative.
        self.inequalities: dict[Atom, tuple[Term, ...]] = dict(base.inequalities) if base else {}
        self.multiples: list[Op] = list(base.multiples) if base else []
        #: The facts that a case has narrowed. Narrowing them again too would double the facts with each case.
        self.superseded: frozenset[Cond] = base.superseded if base else frozenset()
        self.steps = 0
        self._answers: dict[Term, bool] = {}
        for fact in facts:
            for conjunct in unmarked(fact).conjuncts:
                self._learn(conjunct)

    def _learn(self, fact: Cond) -> None:
        if fact in self.known:
            return
        self.known.add(fact)
        if fact.op == "==" and (remainder := fact.term.op("mod")):
            self.multiples.append(remainder)
        if fact.op == "!=" and fact.term.low == 0:
            self._learn(less(ZERO, fact.term))
        for term in (fact.term, -fact.term) if fact.op == "==" else fact.args if fact.op == ">=" else ():
            for atom in term.atoms:
                self.inequalities[atom] = (term, *self.inequalities.get(atom, ()))

    def shows(self, cond: Cond) -> bool:
        if cond is TRUE or cond in self.known or FALSE in self.known:
            return True
        match cond.op:
            case "and":
                return all(map(self.shows, cond.args))
            case "or":
                return any(map(self.shows, cond.args))
            case ">=":
                return self.nonnegative(cond.term)
            case "==":
                return self.nonnegative(cond.term) and self.nonnegative(-cond.term)
        return self.nonnegative(cond.term - 1) or self.nonnegative(-cond.term - 1)

    def below(self, term: Term, limit: Term) -> bool:
        return self.nonnegative(limit.plus(term, -1, -1))

    def nonnegative(self, term: Term) -> bool:
        if term not in self._answers:
            self.steps = _STEPS
            self._answers[term] = self._nonnegative(unmarked(term), frozenset())
        return self._answers[term]

    def _nonnegative(self, term: Term, used: frozenset[Term]) -> bool:
        if term.low >= 0:
            return True
        self.steps -= 1
        if term.high < 0 or self.steps < 0:
            return False
        atom = max(term.atoms, key=_depth)
        if any(map(term.is_at_least, self.inequalities.get(atom, ()))):
            return True
        factor, rest = term.split(atom.term)
        if isinstance(atom, Op) and atom.name in ("ite", "pick"):
            return self._in_every_case(term, atom, used)
        count = atom.term.op("cdiv")
        if count and factor.value == -1 and count.args[1].low > 0 and atom.kinds & Kind.DATA:
            return self._nonnegative(rest * count.args[1] - count.args[0], used)
        upper = factor.high <= 0
        if not upper and factor.low < 0 and not self._nonnegative(factor, used):
            upper = True
            if not self._nonnegative(-factor, used):
                return False
        # A bound on both options of a `min` or `max` is a bound on it.
        both = isinstance(atom, Op) and atom.name == ("max" if upper else "min")
        for source, (scale, limit) in self._bounds(atom, upper, used):
            share = factor.over(scale)
            if share is None:
                rounded = div(limit, scale) if upper else ZERO
                if not upper or atom in rounded.atoms or scale.low < 1:
                    continue
                share, limit = factor, rounded
            if self._nonnegative(share * limit + rest, used | {source}):
                return True
        if both and isinstance(atom, Op):
            return all(self._nonnegative(factor * option + rest, used) for option in atom.args)
        return False

    def _in_every_case(self, term: Term, atom: Op, used: frozenset[Term]) -> bool:
        factor, rest = term.split(atom.term)
        if atom.name == "pick":
            return all(self._nonnegative(factor * option + rest, used) for option in dict.fromkeys(atom.args[1:]))
        cond: Cond = atom.args[0]
        for case in (cond, ~cond):
            if not (all(conjunct in self.known for conjunct in (~case).conjuncts) or self._refutes(case)):
                narrow = Assuming([case])
                narrowed = {fact: narrow(fact) for fact in self._mentioning(atom)}
                inner = Prover([case, *narrowed.values()], self)
                inner.superseded |= {old for old, new in narrowed.items() if old not in new.conjuncts}
                inner.steps = self.steps
                shown = inner._nonnegative(narrow(term), used)
                self.steps = inner.steps
                if not shown:
                    return False
        return True

    def _refutes(self, case: Cond) -> bool:
        return any(~conjunct in self.known for conjunct in case.conjuncts)

    def _mentioning(self, atom: Op) -> list[Cond]:
        wanted = atom.args[0].vars
        facts = (fact for fact in self.known if wanted <= fact.vars and fact not in self.superseded)
        return sorted(facts, key=lambda fact: fact.serial)

    def _bounds(self, atom: Atom, upper: bool, used: frozenset[Term]) -> Iterator[tuple[Term, Bound]]:
        for known in self.inequalities.get(atom, ()):
            if known not in used:
                factor, rest = known.split(atom.term)
                if upper and factor.high < 0:
                    yield known, (-factor, rest)
                elif not upper and factor.low > 0:
                    yield known, (factor, -rest)
        own = self._upper_bounds(atom) if upper else _lower_bounds(atom)
        yield from ((ZERO, bound) for bound in own)
        end = atom.high if upper else atom.low
        if isinstance(end, int):
            yield ZERO, (ONE, const(end))

    def _upper_bounds(self, atom: Atom) -> Iterator[Bound]:
        if isinstance(atom, Var) and atom.extent is not None:
            yield ONE, unmarked(atom.extent) - 1
        if not isinstance(atom, Op):
            return
        match atom.name, atom.args:
            case "min", options:
                yield from ((ONE, option) for option in options)
            case "div" | "c_div", (a, b) if b.low >= 0 and (atom.name == "div" or self._nonnegative(a, frozenset())):
                yield b, a
                if b.low >= 1 and a.low >= 0:
                    yield ONE, a
            case "cdiv", (a, b) if b.low >= 0:
                exact = any(m.args[0] is a and m.args[1].over(b) for m in self.multiples)
                yield b, a if exact else a + b - 1
            case "mod" | "c_mod", (a, b) if b.low >= 0:
                yield ONE, b - 1
                if a.low >= 0:
                    yield ONE, a
            case "&", options:
                yield from ((ONE, option) for option in options if option.low >= 0)
            case "next_power", (a,) if a.low >= 0:
                yield ONE, a * 2


def _lower_bounds(atom: Atom) -> Iterator[Bound]:
    if isinstance(atom, Op):
        match atom.name, atom.args:
            case (("max" | "next_power"), options):
                yield from ((ONE, option) for option in options)
            case "cdiv", (a, b) if b.low >= 0:
                yield b, a
            case "div", (a, b) if b.low >= 0:
                yield b, a - b + 1


def _depth(atom: Atom) -> tuple[bool, bool, bool, int]:
    """Atoms are replaced from the innermost, since their bounds are written in terms of the outer ones."""
    return bool(atom.kinds & Kind.LANE), bool(atom.kinds & Kind.DEVICE), isinstance(atom, Op), atom.serial
