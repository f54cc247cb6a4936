"""Writes terms and conditions as Python, in the names that the launcher gives them."""

from __future__ import annotations

from functools import cached_property

from kernlint.analysis.ceilings import Entries
from kernlint.analysis.memo import per_launch
from kernlint.solver.logic import Cond
from kernlint.solver.rewrite import Assuming, pinned_choice, unmarked
from kernlint.solver.terms import ZERO, Atom, Kind, Monomial, Op, Role, Term, Var, polynomial
from kernlint.syntax import nodes as n
from kernlint.trace.launch import Argument, Launch
from kernlint.trace.tensor import Storage
from kernlint.trace.tile import Tile
from kernlint.trace.values import EitherBase, Pointee, pointees

_OPERATORS = {"div": "//", "c_div": "//", "mod": "%", "c_mod": "%", "times": "*", "power": "**", "&": "&", "|": "|"}
_FUNCTIONS = {"cdiv": "cdiv", "min": "min", "max": "max", "next_power": "next_power_of_2", "root": "isqrt"}
_SUBSCRIPTS = "ijklmn"


class Unspeakable(Exception):
    """A part of the expression has no name, or there are too many entries of tables in it to be of use."""


class Speller:
    def __init__(self, launch: Launch, entries: Entries) -> None:
        self.launch, self.entries = launch, entries
        known, tensors = (
            Assuming([launch.path]),
            [tensor for options in launch.tensors.values() for _, tensor in options],
        )
        #: The tensors of which the launcher states how many dimensions they have.
        self.ranked: set[Storage] = {tensor.storage for tensor in tensors if not known(tensor.rank).vars}
        self._unranked = {var for tensor in tensors if tensor.storage not in self.ranked for var in tensor.numel.vars}
        pinned = (choice[0] for test in launch.path.conjuncts if (choice := pinned_choice(test)))
        #: The inputs whose rank is stated, be they passed to the kernel or only measured.
        self._of_known_rank = {var.owner for var in pinned if var.role is Role.NONE}
        self._subscripts: dict[Var, str] = {}

    @cached_property
    def _names(self) -> dict[Term, str]:
        return _last_resorts(self.launch) | self.launch.body.names | _host_names(self.launch)

    def at_most(self, smaller: Term, larger: Term | str) -> str:
        """With the larger side first, unless the smaller is the entry of a table."""
        self._subscripts = {}
        limit = larger if isinstance(larger, str) else self._sum(unmarked(larger))
        if not smaller.kinds & Kind.LOADED:
            return f"{limit} >= {self._sum(smaller)}"
        return f"{self._sum(smaller - 1)} < {limit}" if smaller.constant > 0 else f"{self._sum(smaller)} <= {limit}"

    def term(self, term: Term) -> str:
        self._subscripts = {}
        return self._sum(unmarked(term))

    def condition(self, cond: Cond) -> str:
        self._subscripts = {}
        return self._condition(unmarked(cond))

    def flag(self, test: Cond) -> str | None:
        """A test of one argument that is a flag or an optional tensor, or None for any other."""
        [var] = test.vars
        if var.role is Role.ABSENCE and var.owner:
            is_argument = any(given_name(access.argument) == var.owner.name for access in self.launch.body.accesses)
        else:
            is_argument = var.kinds == Kind.CHOICE and var.high == 1 and var.name in self.launch.inputs
        return self.condition(test) if is_argument and pinned_choice(test) else None

    def _condition(self, cond: Cond) -> str:
        if not cond.is_comparison:
            parts = (
                text if part.is_comparison else f"({text})" for part in cond.args if (text := self._condition(part))
            )
            return f" {cond.op} ".join(parts)
        if (pinned := pinned_choice(cond)) and pinned[0].high == 1:
            name, is_set = self._atom(pinned[0]), pinned[1] is not ZERO
            if pinned[0].role is Role.ABSENCE and pinned[0].owner:
                return f"{pinned[0].owner.name} is {'' if is_set else 'not '}None"
            return name if is_set else f"not {name}"
        left = polynomial({monomial: factor for monomial, factor in cond.term.parts.items() if factor > 0})
        return f"{self._sum(left)} {cond.op} {self._sum(left - cond.term)}"

    def _sum(self, term: Term) -> str:
        parts = sorted(term.parts.items(), key=lambda part: (not part[0], part[1] < 0))
        signed = (f"{'-' if factor < 0 else '+'} {self._product(monomial, abs(factor))}" for monomial, factor in parts)
        return " ".join(signed).removeprefix("+ ") or "0"

    def _product(self, monomial: Monomial, factor: int) -> str:
        if factor == 1 and len(monomial) == 1:
            return self._atom(monomial[0])
        factors = [self._operand(atom.term) for atom in monomial]
        return " * ".join(factors if factor == 1 and factors else [*factors, str(factor)])

    def _operand(self, term: Term) -> str:
        text, atom = self._sum(term), term.atom
        is_infix = isinstance(atom, Op) and atom.name not in _FUNCTIONS and term not in self._names
        return f"({text})" if is_infix or (atom is None and term.value is None) else text

    def _atom(self, atom: Atom) -> str:
        if isinstance(atom, Var):
            return self._variable(atom)
        assert isinstance(atom, Op)
        if atom.term in self._names:
            return self._names[atom.term]
        if atom.name in _FUNCTIONS:
            return f"{_FUNCTIONS[atom.name]}({', '.join(map(self._sum, atom.args))})"
        if atom.name in _OPERATORS:
            return f" {_OPERATORS[atom.name]} ".join(map(self._operand, atom.args))
        if atom.name == "ite":
            cond, then, otherwise = atom.args
            return f"({self._sum(then)} if {self._condition(cond)} else {self._sum(otherwise)})"
        raise Unspeakable

    def _variable(self, var: Var) -> str:
        if var in self.entries.loads:
            return self._entry(var)
        # `x.shape[1]` says more than a local name does, but only if `x` has the rank that it was taken to have.
        is_plain = var.kinds in (Kind.SIZE, Kind.INPUT) and var not in self._unranked and not var.is_picked
        is_plain &= var.role is not Role.DIMENSION or var.owner in self._of_known_rank
        names = (var.name if is_plain else "", self._names.get(var.term, ""), var.name)
        if name := next((name for name in names if name[:1].isidentifier()), None):
            return name
        raise Unspeakable

    def _entry(self, var: Var) -> str:
        base = self.entries.loads[var].payload
        tables = pointees(base) if isinstance(base, Pointee | EitherBase) else ()
        names = [given_name(table.argument) for _, table in tables]
        if not names or (var not in self._subscripts and len(self._subscripts) == len(_SUBSCRIPTS)):
            raise Unspeakable
        if var not in self._subscripts:
            self._subscripts[var] = self._as_a_neighbour(var) or _SUBSCRIPTS[len(self._subscripts)]
        return f"{names[0]}[{self._subscripts[var]}]"

    def _as_a_neighbour(self, var: Var) -> str | None:
        """`i + 1` for the entry after one that is written already, as the end of a sequence is after its start."""
        load = self.entries.loads[var]
        for other, subscript in self._subscripts.items():
            known = self.entries.loads[other]
            step = unmarked(load.args[0] - known.args[0]).value
            if known.payload is load.payload and step in (1, -1) and subscript in _SUBSCRIPTS:
                return f"{subscript} {'+' if step == 1 else '-'} 1"
        return None


def spelled(launch: Launch, cond: Cond) -> str | None:
    """The condition as a requirement on the launch's inputs, if it is one and has names."""
    if cond.kinds & Kind.DEVICE or not cond.vars:
        return None
    try:
        return speller_of(launch).condition(cond)
    except Unspeakable:
        return None


@per_launch
def speller_of(launch: Launch) -> Speller:
    return Speller(launch, Entries(launch.body.terms))


def given_name(argument: Argument) -> str:
    """The launcher's name for a tensor, also where the launch passes `name.contiguous()`."""
    node = argument.node
    if isinstance(node, n.Call) and isinstance(node.func, n.Attribute) and node.func.attr == "contiguous":
        node = node.func.value
    return n.dotted(node) or argument.name


def _last_resorts(launch: Launch) -> dict[Term, str]:
    """For values that unread code gave: the kernel's parameter, or else the dimension of a tensor that it gets."""
    dimensions = {
        size: f"{given_name(access.argument)}.shape[{dim}]"
        for access in launch.body.accesses
        for dim, size in enumerate(access.tensor.sizes)
    }
    numbers = ((name, tile) for name, tile in launch.body.parameters.items() if isinstance(tile, Tile))
    parameters = {unmarked(tile.term): name for name, tile in numbers if tile.term and tile.base is None}
    return {term: name for term, name in (dimensions | parameters).items() if term.kinds & Kind.OPAQUE and term.atom}


def _host_names(launch: Launch) -> dict[Term, str]:
    """The launcher's variables, and failing those its calls such as `x.numel()`, by their values."""
    named: dict[Term, n.Node] = {}
    for node in n.walk(launch.stack[0].body if launch.stack else ()):
        value = launch.values.get(node) if isinstance(node, n.Name | n.Call | n.Subscript) else None
        if isinstance(value, Tile) and value.term and (term := unmarked(launch.body.settle(value.term))).atom:
            if isinstance(node, n.Name) and not isinstance(named.get(term), n.Name):
                named[term] = node
            elif isinstance(term.atom, Var):
                named.setdefault(term, node)
    return {term: n.dotted(node) or " ".join(node.text.split()) for term, node in named.items()}
