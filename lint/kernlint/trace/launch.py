"""What the interpreter records: launches, and for each the kernel's accesses, loops and path conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kernlint.names import FREE_FORM_FUNCTIONS
from kernlint.options import Options
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of
from kernlint.solver.prove import Prover
from kernlint.solver.rewrite import Rewrite, Substitution
from kernlint.solver.runnable import RunnableSolver
from kernlint.solver.solve import Solver
from kernlint.solver.terms import Kind, Term, Terms, Var
from kernlint.syntax.chunk import Chunk
from kernlint.syntax.nodes import Call, Function, Node
from kernlint.trace.language import is_closed
from kernlint.trace.rejections import Rejection
from kernlint.trace.tensor import Storage, Tensor
from kernlint.trace.tile import Axes, Tile

if TYPE_CHECKING:
    from kernlint.trace.values import Value


@dataclass(eq=False, frozen=True, slots=True)
class Argument:
    """What a launch gives one of the kernel's parameters."""

    name: str
    #: The expression in the launch, unless a decorator or a default supplied the value.
    node: Node | None
    value: Value


@dataclass(eq=False, frozen=True, slots=True)
class Loop:
    node: Node
    #: Counts iterations from 0, or names the task of a persistent loop.
    counter: Var
    #: For a persistent loop, the program id whose place the task takes.
    program: Var | None = None
    #: Whether Triton unrolls it.
    is_static: bool = False


@dataclass(eq=False, frozen=True, slots=True)
class Window:
    """One axis of a block pointer."""

    index: Term
    size: Term
    stride: Term
    checked: bool


class AccessKind(Enum):
    """By the name of Triton's function."""

    LOAD = "load"
    STORE = "store"
    ATOMIC_ADD = "atomic_add"
    ATOMIC_MAX = "atomic_max"
    ATOMIC_MIN = "atomic_min"
    ATOMIC_AND = "atomic_and"
    ATOMIC_OR = "atomic_or"
    ATOMIC_XOR = "atomic_xor"
    ATOMIC_XCHG = "atomic_xchg"
    ATOMIC_CAS = "atomic_cas"


@dataclass(eq=False, slots=True)
class Access:
    """One load, store or atomic through one tensor. A pointer that may be into either of two gives two."""

    kind: AccessKind
    node: Call
    argument: Argument
    tensor: Tensor
    #: In elements. Strides that the launcher asked the tensor for are marked as such.
    offset: Term
    axes: Axes
    #: Whether the call has a mask or a boundary check.
    masked: bool
    mask: Cond
    #: What must hold in the kernel for the call to run.
    path: Cond
    loops: tuple[Loop, ...]
    pointer: Tile
    #: What is stored, or what masked lanes read.
    value: Tile | None
    #: The local variables at the call.
    scope: Mapping[str, Value]
    windows: tuple[Window, ...] = ()
    result: Tile | None = None

    @property
    def guard(self) -> Cond:
        return self.path & self.mask

    @property
    def writes(self) -> bool:
        return self.kind is not AccessKind.LOAD


@dataclass(eq=False, frozen=True, slots=True)
class Barrier:
    #: How many of the kernel's accesses come before it.
    position: int
    path: Cond
    loops: tuple[Loop, ...]


@dataclass(eq=False, frozen=True, slots=True)
class Descriptor:
    """A tensor descriptor, made in the kernel or on the host."""

    node: Node
    tensor: Tensor
    #: That of the tensor's first element, in bytes.
    address: Term
    offset: Term
    sizes: tuple[Term, ...]
    strides: tuple[Term, ...]
    path: Cond
    on_host: bool


@dataclass(eq=False, frozen=True, slots=True)
class Operation:
    """A tile that a rule may care about for its own sake, such as an `arange`, a reduction or a division."""

    tile: Tile
    path: Cond


@dataclass(eq=False, frozen=True, slots=True)
class Tuning:
    """An autotune decorator."""

    node: Node
    #: How many configs it has, or None if they could not be read.
    configs: int | None
    #: The parameters that its configs supply.
    supplies: frozenset[str]
    #: The names in `key`, `restore_value` and `reset_to_zero`, each with its option's expression.
    names: Mapping[str, tuple[Node, tuple[str, ...]]]
    #: Whether a hook, or an option that was not read, may undo a timing run.
    hooked: bool
    #: The parameters and launch options of the distinct configs that could be read.
    listed: tuple[Mapping[str, Value], ...] = ()


class HintKind(Enum):
    """By the name of Triton's function."""

    MULTIPLE_OF = "multiple_of"
    MAX_CONTIGUOUS = "max_contiguous"
    ASSUME = "assume"


@dataclass(eq=False, frozen=True, slots=True)
class Hint:
    """What the kernel tells the compiler about a tile or a condition."""

    kind: HintKind
    node: Node
    subject: Tile
    #: One for each axis, or one for a scalar. A condition has none.
    numbers: tuple[Term, ...]
    path: Cond


class ObligationKind(Enum):
    POWER_OF_TWO = auto()  # The extent of a tile is one.
    BROADCAST = auto()  # Two axes that meet are equal, or one of them is 1.
    ASSERTION = auto()  # `static_assert`, `device_assert` or `assume`.


@dataclass(eq=False, frozen=True, slots=True)
class Obligation:
    """What must hold at a node for the kernel to compile and run. An `Access` is the obligation to stay in bounds."""

    kind: ObligationKind
    node: Node | None
    cond: Cond
    path: Cond

    @property
    def on_inputs(self) -> Cond | None:
        """What it asks of a launch's inputs. One that never holds is for a rule to report, and asks nothing."""
        if self.cond is FALSE or self.cond.kinds & Kind.DEVICE:
            return None
        return ~all_of(self.path.uniform) | self.cond


class MismatchKind(Enum):
    MISSING = auto()
    REPEATED = auto()
    UNKNOWN = auto()  # A keyword that names no parameter.
    EXTRA = auto()  # More positional arguments than parameters.
    MISSPELT = auto()  # A keyword that is nearly a launch option.
    GRID = auto()  # A grid that is no tuple of integers. The name says what it is.
    WARPS = auto()  # A `num_warps` that is no power of two.
    UNSEEN = auto()  # A key that a heuristic or the grid reads, and is not given.


@dataclass(eq=False, frozen=True, slots=True)
class Mismatch:
    """A way in which a launch does not fit the kernel's parameters."""

    kind: MismatchKind
    name: str
    node: Node
    when: Cond = TRUE
    #: The name that was probably meant.
    meant: str | None = None


@dataclass(eq=False, frozen=True, slots=True)
class DeviceQuery:
    node: Node
    #: The property that is read with `[]`, or None for a use of the driver as such.
    key: str | None
    #: Whether a `try` stands around it, or for a use of the driver, any condition.
    guarded: bool
    at_import: bool


@dataclass(eq=False)
class Body:
    """The kernel as one launch runs it. Ranks are fixed and known equalities applied."""

    terms: Terms
    #: What the host path and the kernel's own assertions state.
    facts: list[Cond] = field(default_factory=list)
    #: How many of them, from the first, the host path states.
    host_facts: int = 0
    obligations: list[Obligation] = field(default_factory=list)
    #: Lists what a witness should meet as well, where it can.
    soft_constraints: Callable[[Body], Iterable[Cond]] = field(default=lambda body: ())
    #: Sizes that count a whole tensor's elements, or all its rows.
    totals: set[Term] = field(default_factory=set)
    #: The extents that the launch gives, or None if it is not visible.
    grid: tuple[Term, ...] | None = None
    programs: dict[int, Var] = field(default_factory=dict)
    parameters: dict[str, Value] = field(default_factory=dict)
    #: What each expression came to. One that ran several times has its last value.
    values: dict[Node, Value] = field(default_factory=dict)
    accesses: list[Access] = field(default_factory=list)
    #: Accesses through a pointer that leads to no argument.
    untraced: list[Node] = field(default_factory=list)
    barriers: list[Barrier] = field(default_factory=list)
    descriptors: list[Descriptor] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    #: Those that the compiler sees in code that the launch never runs.
    only_compiled: list[Operation] = field(default_factory=list)
    #: Tensors that went to something that was not understood, which may have written them.
    escaped: set[Storage] = field(default_factory=set)
    #: Coordinates that `//` and `%` took apart, and loop variables that were solved.
    definitions: dict[Var, Term] = field(default_factory=dict)
    #: What each loop-carried value comes to depend on.
    carried: dict[Var, frozenset[Var]] = field(default_factory=dict)
    #: Gives a host term or tensor the ranks and equalities of this launch.
    settle: Rewrite = field(default_factory=lambda: Substitution({}))
    #: The first variable that each term was assigned to, in the kernel or else on the host.
    names: dict[Term, str] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    #: The variables of the tests that the compiler decides.
    tested: set[Var] = field(default_factory=set)
    #: Whether it uses Gluon, whose front end has rules of its own.
    is_gluon: bool = False
    #: The `constexpr` numbers that became run-time values, each with the name that it was assigned to.
    demoted: dict[Tile, Node] = field(default_factory=dict)
    #: The jit functions that ran, with the depth of the call.
    functions: dict[Function, int] = field(default_factory=dict)

    @cached_property
    def final(self) -> Substitution:
        """Applies `definitions`. Accesses have it applied; the tiles that they point to do not."""
        return Substitution(self.definitions, chained=True)

    @cached_property
    def shapes(self) -> list[Cond]:
        """What the inputs must meet, beside the facts, for the tiles to have legal shapes."""
        of_shapes = (obligation for obligation in self.obligations if obligation.kind is not ObligationKind.ASSERTION)
        return list(dict.fromkeys(filter(None, (obligation.on_inputs for obligation in of_shapes))))

    @cached_property
    def prover(self) -> Prover:
        return Prover(self.facts)

    @cached_property
    def solver(self) -> Solver:
        return RunnableSolver([*self.facts, *self.shapes], self.grid or (), lambda: self.soft_constraints(self))

    def sources(self, variables: Iterable[Var]) -> set[Var]:
        """All that a value depends on, through decoded coordinates and loop-carried values."""
        found: set[Var] = set()
        stack = list(variables)
        while stack:
            var = stack.pop()
            if var not in found:
                found.add(var)
                stack += self.definitions[var].vars if var in self.definitions else self.carried.get(var, ())
        return found


@dataclass(eq=False, frozen=True)
class Launch:
    """One launch under one call stack, or a kernel on its own when `node` is None."""

    kernel: Function
    node: Call | None
    arguments: Mapping[str, Argument]
    options: Options
    #: Interprets the kernel. Only a rule that looks at `body` pays for it.
    run: Callable[[], Body]
    grid_node: Node | None = None
    #: The expression that computes the grid, where `grid_node` is only its name.
    grid_source: Node | None = None
    #: What holds on the host at the launch.
    path: Cond = TRUE
    #: The tensors that each argument may be, and when.
    tensors: Mapping[str, list[tuple[Cond, Tensor]]] = field(default_factory=dict)
    tunings: tuple[Tuning, ...] = ()
    mismatches: tuple[Mismatch, ...] = ()
    #: What each expression on the host came to, in the run that made the launch.
    values: Mapping[Node, Value] = field(default_factory=dict)
    #: Buffers that nothing had written when the kernel started.
    uninitialised: frozenset[Storage] = frozenset()
    #: Whether a loop on the host repeats it, so that it may do only part of the work.
    in_loop: bool = False
    #: The launcher, then its caller, and so on. Empty at the top level of a script.
    stack: tuple[Function, ...] = ()
    #: What the last of them was called with.
    inputs: Mapping[str, Value] = field(default_factory=dict)
    #: The host functions that had a part in it.
    route: tuple[Function, ...] = ()
    #: The top-level statements of the file that the launch is in.
    neighbours: Sequence[Chunk] = ()
    #: Its `num_warps` and `num_stages`, where it gives them or may do so unseen. A config has its own.
    settings: Mapping[str, Value] = field(default_factory=dict)
    #: Whether the kernel's file imports a back end whose tiles need not be powers of two.
    is_free_form: bool = False
    #: Whether it does so through any chain of imports. That takes a search of the project.
    loads_a_plugin: Callable[[], bool] = bool
    #: Answers that several rules share, by the function that computed them.
    memo: dict[object, Any] = field(default_factory=dict)

    @property
    def any_extents(self) -> bool:
        """Whether the kernel is for a back end whose tiles need not be powers of two."""
        return self.is_free_form or self.options.target == "ascend"

    @cached_property
    def is_for_a_fork(self) -> bool:
        """As `any_extents`, after a slower and fuller search. Ask it last, with a finding in hand."""
        calls_its_own = any(rejection.name in FREE_FORM_FUNCTIONS for rejection in self.body.rejections)
        return self.any_extents or (calls_its_own and not is_closed(self.options)) or self.loads_a_plugin()

    @cached_property
    def body(self) -> Body:
        return self.run()

    def close(self) -> None:
        """Drops what was worked out about it and refers back to it."""
        self.memo.clear()
        if body := vars(self).pop("body", None):
            vars(body).clear()
