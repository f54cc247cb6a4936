"""Integer terms: polynomials over variables and operations. Equal terms are one object, so `is` compares them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum, auto
from math import inf
from operator import attrgetter
from typing import Any, Final, Literal, TypeVar


class Kind:
    """What a variable stands for. An expression's `kinds` is the union of these bits over all that it holds."""

    SIZE: Final = 1  # A dimension of an input tensor.
    INPUT: Final = 2  # An integer that the caller chooses.
    CHOICE: Final = 4  # One of a few options: a flag, a rank, a layout, a type or an autotune config.
    CORES: Final = 8  # How many cores the device has.
    OPAQUE: Final = 16  # A host value that was not understood.
    PROGRAM: Final = 32  # A program id, a persistent loop's task, or a coordinate decoded from either.
    COUNTER: Final = 64
    LANE: Final = 128
    LOADED: Final = 256
    HAVOC: Final = 512  # A device value that was not understood.
    STRIDE: Final = 1024  # The mark on a value that `Tensor.stride` returned.

    FREE: Final = SIZE | INPUT  # What callers choose, of any magnitude.
    VARYING: Final = PROGRAM | COUNTER | LANE
    DATA: Final = LOADED | HAVOC
    DEVICE: Final = VARYING | DATA


class Role(Enum):
    """What a variable is to the value that it describes, where an analysis needs to know."""

    NONE = auto()
    LAYOUT = auto()  # Picks the layout of an input tensor.
    DIMENSION = auto()  # One size of a tensor whose shape is not known.
    ABSENCE = auto()  # Whether a value is None.
    ELEMENT_TYPE = auto()  # The type of a tensor's elements, where the code does not fix it.
    CONFIG = auto()  # Picks an autotune config.
    QUOTIENT = auto()  # `id // n`, or a coordinate decoded from that.
    REMAINDER = auto()  # `id % n`, of an id that is no quotient.


_NO_VARS: frozenset[Var] = frozenset()
_flattened = itertools.chain.from_iterable
by_serial = attrgetter("serial")
T = TypeVar("T")
OpName = Literal[
    "div", "mod", "c_div", "c_mod", "cdiv", "min", "max", "times", "next_power", "power", "bit_length", "root",
    "&", "|", "^", "ite", "pick", "stride", "layout", "loaded", "havoc",
]  # fmt: skip


class Terms:
    """The expressions of one analysis. Each is reached through those that it is built from, and freed with them."""

    __slots__ = ("serials", "shared", "sums", "variables")

    def __init__(self) -> None:
        #: Numbers expressions in the order of their making, which is the order of factors and of guesses.
        self.serials = itertools.count(1)
        #: Operations, products and conditions by what they are made of.
        self.shared: dict[Hashable, Any] = {}
        #: Sums by the hash of their parts. A key that held the parts would double what there is to allocate.
        self.sums: dict[int, Term] = {}
        self.variables: list[Var] = []

    def close(self) -> None:
        """Ends the use of the expressions. Out of their cycles they are freed at once, and need not be searched for."""
        for expr in (*self.variables, *self.shared.values()):
            if isinstance(expr, Expr):
                expr.unlink()
        self.variables, self.shared, self.sums = [], {}, {}


def table_of(exprs: Iterable[Expr]) -> Terms | None:
    """None if they are all made of constants."""
    for expr in exprs:
        if expr.terms:
            return expr.terms
    return None


#: Constants never change and hold nothing else, so all analyses use the same ones.
_constants: dict[int, Term] = {}


def shared(terms: Terms | None, key: Hashable, make: Callable[..., T], *arguments: object) -> T:
    """`make(*arguments)`, which is made once for each key in a table."""
    if terms is None:
        return make(*arguments)
    found: T | None = terms.shared.get(key)
    if found is None:
        found = terms.shared[key] = make(*arguments)
    return found


class Expr:
    __slots__ = ("kinds", "serial", "terms", "vars", "weight")
    vars: frozenset[Var]

    def __init__(self, children: Iterable[Expr], terms: Terms | None = None) -> None:
        found, kinds, weight = _NO_VARS, 0, 1
        for child in children:
            terms = terms or child.terms
            kinds |= child.kinds
            weight += child.weight
            inner = child.vars
            if not found:
                found = inner
            elif inner is not found and not inner <= found:
                found = inner if found <= inner else found | inner
        self.terms: Terms | None = terms
        self.serial: int = next(terms.serials) if terms else 0
        self.vars = found
        self.kinds: int = kinds
        #: The size of the expression written out in full.
        self.weight: int = weight

    def unlink(self) -> None:
        """Drops what refers back to it."""


class Atom(Expr):
    """A factor of a monomial. `low` and `high` are inclusive bounds that hold for every value of the variables."""

    __slots__ = ("high", "low", "term")

    low: float
    high: float
    term: Term


class Var(Atom):
    """An unknown below `extent`, if that is given. An opaque one remembers the `sources` that it was computed from."""

    __slots__ = ("extent", "hint", "is_block", "is_picked", "likely", "name", "owner", "role", "sources")
    terms: Terms

    def __init__(
        self,
        terms: Terms,
        name: str,
        kind: int,
        *,
        low: float = 0,
        extent: Term | None = None,
        sources: frozenset[Var] = _NO_VARS,
        role: Role = Role.NONE,
        owner: Var | None = None,
    ) -> None:
        self.terms, self.serial = terms, next(terms.serials)
        self.vars, self.kinds, self.weight = frozenset((self,)), kind, 1
        self.low, self.high = low, inf if extent is None else max(low, extent.high - 1)
        #: For messages alone.
        self.name = name
        self.extent, self.sources, self.role = extent, sources, role
        #: Stands for the unknown value whose layout, dimension or absence this is.
        self.owner = owner
        #: The value that a witness tries first.
        self.hint: int | None = None
        #: The values to try after the hint, and before the rest.
        self.likely: tuple[int, ...] = ()
        #: Whether it is the extent of a tile, and so a power of two.
        self.is_block = False
        #: Whether it is a size, or a product of sizes, along dimensions that the caller chooses.
        self.is_picked = False
        self.term = Term.of_atom(self)
        terms.variables.append(self)

    def unlink(self) -> None:
        self.term, self.vars, self.extent = ZERO, _NO_VARS, None

    def twin(self) -> Var:
        """Another variable over the same range, such as the id of a second program."""
        return Var(self.terms, self.name, self.kinds, extent=self.extent, role=self.role)

    def allow_zero(self) -> None:
        """An integer argument is taken to be positive until the code tests it for zero."""
        self.low = min(self.low, 0)
        self.term._bounds = None

    @property
    def plain_extent(self) -> Term | None:
        """The extent, unless it hangs on values in memory."""
        return None if self.extent is None or self.extent.kinds & Kind.DATA else self.extent

    def __repr__(self) -> str:
        return self.name


class Op(Atom):
    """An operation that is no sum or product. `arithmetic` builds them."""

    __slots__ = ("args", "name", "payload")

    def __init__(
        self,
        terms: Terms | None,
        name: OpName,
        args: tuple[Any, ...],
        payload: Hashable,
        kind: int,
        low: float,
        high: float,
    ) -> None:
        Expr.__init__(self, args, terms)
        self.kinds |= kind
        self.name, self.args, self.low, self.high = name, args, low, high
        #: Tells apart marks and loads that have the same arguments. The solver does not look into it.
        self.payload = payload
        self.term = Term.of_atom(self)

    def unlink(self) -> None:
        self.term, self.payload = ZERO, None

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.args))})"


def operation(name: OpName, args: tuple[Expr, ...], low: float = -inf, high: float = inf) -> Term:
    terms = table_of(args)
    return shared(terms, (name, args), Op, terms, name, args, None, 0, low, high).term


Monomial = tuple[Atom, ...]


class Term(Expr):
    __slots__ = ("_atoms", "_bounds", "atom", "parts", "value")

    def __init__(self, parts: Mapping[Monomial, int], value: int | None = None, like: Term | None = None) -> None:
        """`like` is a term with the same monomials, but for the constant."""
        if like and like.terms:
            self.terms, self.serial = like.terms, next(like.terms.serials)
            self.vars, self.kinds, self.weight = like.vars, like.kinds, like.weight
        else:
            Expr.__init__(self, _flattened(parts))
        if value is not None:
            self.serial = -abs(value)
        self.parts = parts
        #: The integer, if the term is a constant.
        self.value = value
        #: The atom, if the term is nothing else.
        self.atom: Atom | None = None
        self._atoms: tuple[Atom, ...] | None = None
        self._bounds: tuple[float, float] | None = None if value is None else (value, value)

    @staticmethod
    def of_atom(atom: Atom) -> Term:
        """Half of all terms are these, so they take a shorter way than `polynomial`."""
        term = Term.__new__(Term)
        term.terms, term.vars, term.kinds = atom.terms, atom.vars, atom.kinds
        term.serial = next(atom.terms.serials) if atom.terms else 0
        term.weight, term.atom, term._atoms = atom.weight + 1, atom, (atom,)
        term.parts = {term._atoms: 1}
        term.value = term._bounds = None
        return term

    @property
    def low(self) -> float:
        return (self._bounds or self._find_bounds())[0]

    @property
    def high(self) -> float:
        return (self._bounds or self._find_bounds())[1]

    @property
    def constant(self) -> int:
        return self.parts.get((), 0)

    def op(self, name: OpName) -> Op | None:
        atom = self.atom
        return atom if isinstance(atom, Op) and atom.name == name else None

    @property
    def atoms(self) -> tuple[Atom, ...]:
        if self._atoms is None:
            self._atoms = tuple(dict.fromkeys(_flattened(self.parts)))
        return self._atoms

    def _find_bounds(self) -> tuple[float, float]:
        self._bounds = _bounds_of(self.parts)
        return self._bounds

    def is_at_least(self, other: Term) -> bool:
        """Whether the bounds of the difference show so. That term is not made."""
        return _bounds_of(_summed(self.parts, other.parts, -1))[0] >= 0

    def __add__(self, other: Term | int) -> Term:
        return self.plus(other, 1) if isinstance(other, Term) else self.scaled(1, other)

    def __sub__(self, other: Term | int) -> Term:
        return self.plus(other, -1) if isinstance(other, Term) else self.scaled(1, -other)

    def plus(self, other: Term, scale: int, shift: int = 0) -> Term:
        """`self + other * scale + shift`, without the terms in between."""
        if other.value is not None:
            return self.scaled(1, other.value * scale + shift)
        if self.value is not None:
            return other.scaled(scale, self.value + shift)
        parts = _summed(self.parts, other.parts, scale)
        return polynomial(_shifted(parts, shift) if shift else parts)

    def scaled(self, scale: int, shift: int = 0) -> Term:
        """`self * scale + shift`."""
        if scale == 1 and not shift:
            return self
        if self.value is not None or not scale:
            return const((self.value or 0) * scale + shift)
        parts = {**self.parts} if scale == 1 else {monomial: factor * scale for monomial, factor in self.parts.items()}
        return polynomial(_shifted(parts, shift) if shift else parts, self)

    def __neg__(self) -> Term:
        return self.scaled(-1)

    def __mul__(self, other: Term | int) -> Term:
        if not isinstance(other, Term):
            return self.scaled(other)
        if other.value is not None:
            return self.scaled(other.value)
        if self.value is not None:
            return other.scaled(self.value)
        return shared(self.terms or other.terms, (self, other), Term._times, self, other)

    def _times(self, other: Term) -> Term:
        if len(self.parts) * len(other.parts) > _MOST_MONOMIALS or max(map(len, self.parts)) > _MOST_FACTORS:
            return operation("times", (self, other), 0 if min(self.low, other.low) >= 0 else -inf)
        parts: dict[Monomial, int] = {}
        for left, a in self.parts.items():
            for right, b in other.parts.items():
                monomial = tuple(sorted(left + right, key=by_serial)) if left and right else left or right
                parts[monomial] = parts.get(monomial, 0) + a * b
        return polynomial({m: f for m, f in parts.items() if f})

    def split(self, divisor: Term) -> tuple[Term, Term]:
        """A quotient and a rest with `self == quotient * divisor + rest`, found by comparing monomials alone."""
        if len(divisor.parts) != 1:
            return self._split_by_sum(divisor)
        if divisor is ONE:
            return self, ZERO
        ((wanted, scale),) = divisor.parts.items()
        if not divisor.vars <= self.vars:
            return ZERO, self
        quotient, rest = {}, {}
        for monomial, factor in self.parts.items():
            left = _without(monomial, wanted) if factor % scale == 0 else None
            if left is None:
                rest[monomial] = factor
            else:
                quotient[left] = factor // scale
        return (polynomial(quotient), polynomial(rest)) if quotient else (ZERO, self)

    def _split_by_sum(self, divisor: Term) -> tuple[Term, Term]:
        quotient, rest = ZERO, self
        if divisor.parts:
            lead = max(divisor.parts, key=len)
            for monomial, factor in self.split(polynomial({lead: divisor.parts[lead]}))[0].parts.items():
                candidate = polynomial({monomial: factor})
                product = candidate * divisor
                if all(m in rest.parts or not m for m in product.parts):
                    quotient, rest = quotient + candidate, rest - product
        return quotient, rest

    def over(self, divisor: Term) -> Term | None:
        """The quotient, if the division is visibly exact."""
        quotient, rest = self.split(divisor)
        return None if rest.parts else quotient

    def part(self, kinds: int) -> Term:
        """The monomials that hold a variable of one of these kinds."""
        if not self.kinds & kinds:
            return ZERO
        return shared(self.terms, (self, kinds), Term._part, self, kinds)

    def _part(self, kinds: int) -> Term:
        return polynomial({m: f for m, f in self.parts.items() if any(atom.kinds & kinds for atom in m)})

    def __repr__(self) -> str:
        def show(monomial: Monomial, factor: int) -> str:
            return "*".join([str(factor)] * (factor != 1 or not monomial) + [repr(atom) for atom in monomial])

        return " + ".join(show(*part) for part in self.parts.items()).replace("+ -", "- ") or "0"


#: Larger products stay unexpanded, so that a chain of them cannot grow exponentially.
_MOST_MONOMIALS = 200
_MOST_FACTORS = 24


def _summed(left: Mapping[Monomial, int], right: Mapping[Monomial, int], scale: int) -> dict[Monomial, int]:
    parts = {**left}
    for monomial, factor in right.items():
        if total := parts.get(monomial, 0) + scale * factor:
            parts[monomial] = total
        else:
            del parts[monomial]
    return parts


def _shifted(parts: dict[Monomial, int], shift: int) -> dict[Monomial, int]:
    """Changes `parts`."""
    if constant := parts.get((), 0) + shift:
        parts[()] = constant
    else:
        del parts[()]
    return parts


def _bounds_of(parts: Mapping[Monomial, int]) -> tuple[float, float]:
    total_low: float = 0
    total_high: float = 0
    for monomial, factor in parts.items():
        low: float = factor
        high: float = factor
        for atom in monomial:
            least, most = atom.low, atom.high
            if least >= 0 and most > 0 and low >= 0 and high > 0:
                low, high = low * least if low and least else 0, high * most
            elif least >= 0 and most > 0 and high <= 0 and low < 0:
                low, high = low * most, high * least if high and least else 0
            else:
                ends = [a * b if a and b else 0 for a in (low, high) for b in (least, most)]
                low, high = min(ends), max(ends)
        total_low += low
        total_high += high
    return total_low, total_high


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    for atom in factors:
        if atom not in monomial:
            return None
        at = monomial.index(atom)
        monomial = monomial[:at] + monomial[at + 1 :]
    return monomial


def const(value: int) -> Term:
    term = _constants.get(value)
    if term is None:
        value = int(value)
        term = _constants[value] = Term({(): value} if value else {}, value)
    return term


def tagged(
    terms: Terms,
    name: OpName,
    payload: Hashable,
    kind: int,
    args: tuple[Expr, ...],
    low: float = -inf,
    high: float = inf,
) -> Term:
    """An operation that stands for something outside the terms, and so stays even if its arguments are constants."""
    return shared(terms, (name, args, payload), Op, terms, name, args, payload, kind, low, high).term


def polynomial(parts: Mapping[Monomial, int], like: Term | None = None) -> Term:
    """The term with these coefficients, none of which may be zero. `like` is as for `Term`."""
    if len(parts) < 2:
        if not parts:
            return ZERO
        ((monomial, factor),) = parts.items()
        if not monomial:
            return const(factor)
        if factor == 1 and len(monomial) == 1:
            return monomial[0].term
    terms = like.terms if like else table_of(_flattened(parts))
    if terms is None:
        return Term(parts)
    key = hash(frozenset(parts.items()))
    while (term := terms.sums.get(key)) is not None:
        if term.parts == parts:
            return term
        key += 1
    term = terms.sums[key] = Term(parts, None, like)
    return term


def product(factors: Iterable[Term]) -> Term:
    total = ONE
    for factor in factors:
        total = total * factor
    return total


def dependency_closure(variables: Iterable[Var], *, plain: bool = False) -> set[Var]:
    """The variables with all that their extents depend on. With `plain`, not through those that hang on memory."""
    found = set(variables)
    stack = list(found)
    while stack:
        extent = stack.pop().extent
        if extent is not None and not extent.vars <= found and not (plain and extent.kinds & Kind.DATA):
            stack += extent.vars - found
            found |= extent.vars
    return found


ZERO, ONE = const(0), const(1)
