"""The interpreter's state, and the few operations on it that everything else is built from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from kernlint.options import Options
from kernlint.project.imports import Imports
from kernlint.solver.arithmetic import havoc, is_nonzero
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of
from kernlint.solver.rewrite import Assuming
from kernlint.solver.terms import Kind, Role, Term, Terms, Var, by_serial, const
from kernlint.syntax import nodes as n
from kernlint.trace.launch import Argument, Body, DeviceQuery, Launch, Loop
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import Origin, Tensor
from kernlint.trace.tile import Axis, Tile
from kernlint.trace.values import (
    MISSING,
    SCALARS,
    Arguments,
    Builtin,
    Choice,
    Closure,
    Dict,
    Dims,
    Instance,
    Kernel,
    List,
    Module,
    PathCondition,
    Scope,
    Unknown,
    Value,
    tiles_among,
)

T = TypeVar("T")
Handler = Callable[["Machine", Arguments], Value]
_BRANCH_STEPS = 10
_HEAVIEST = 1500


class Stop(Exception):
    """Ends the current path: it returned, raised or left a loop."""


class OutOfSteps(Exception):
    """The budget in `Machine.steps` is spent."""


@dataclass(eq=False, slots=True)
class State:
    """Where one path got to."""

    path: PathCondition
    value: Value = None
    names: dict[str, Value] | None = None


@dataclass(eq=False, slots=True)
class Forward:
    """A call that ends a function, and the paths on which it does."""

    function: Closure
    arguments: Arguments
    paths: list[PathCondition] = field(default_factory=list)


class Unbound(NamedTuple):
    """When the compiler has no value for a local name, and the branch or loop that left it so."""

    when: Cond
    cause: n.Node | None


@dataclass(eq=False, slots=True)
class Frame:
    scope: Scope
    function: Closure | None = None
    returns: list[State] = field(default_factory=list)
    #: For each enclosing loop, the paths that left by `break` and by `continue`.
    jumps: list[dict[str, list[State]]] = field(default_factory=list)
    #: The calls that are put off until every path has returned.
    forwards: dict[object, Forward] = field(default_factory=dict)
    #: Whether Triton compiles the function, as opposed to running it as Python.
    is_compiled: bool = False
    unbound: dict[str, Unbound] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Device:
    """The state of one kernel being run."""

    body: Body
    #: Whether no launch is visible.
    bare: bool
    extents: dict[int, Term] = field(default_factory=dict)
    axes: dict[tuple[Term, tuple[object, ...] | None], Axis] = field(default_factory=dict)
    loops: tuple[Loop, ...] = ()
    #: For each coordinate that was taken apart: the divisor, the quotient and the remainder.
    splits: dict[Var, tuple[Term, Term, Term]] = field(default_factory=dict)
    #: The range of each such coordinate, where the ranges of its parts do not imply it.
    inexact: dict[Var, Cond] = field(default_factory=dict)
    #: Counters and coordinates, whose extents may hold variables that are solved later.
    ranged: list[Var] = field(default_factory=list)
    #: For each comparison that the kernel branched on, whether it only ever did so at run time.
    tests: dict[Cond, bool] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Run:
    """One run from an outermost function toward the launches of one launcher."""

    #: The launcher and then its callers. Only these are followed whatever they cost.
    stack: tuple[n.Function, ...] = ()
    #: The launcher's own launches.
    sites: frozenset[n.Node] = frozenset()
    #: For callers, the statements that lead to the launch.
    bodies: dict[n.Function, list[n.Node]] = field(default_factory=dict)
    #: The module, if the launches are at its top level.
    script: Path | None = None
    #: How many functions of the call stack it takes to make the launch at all.
    own: int = 1
    #: Whether callers also run the long helpers and other launchers whose results they pass on.
    reads_all: bool = False
    launches: list[Launch] = field(default_factory=list)
    #: The functions of the call stack that were entered, and the helpers called close to them.
    entered: dict[n.Function, None] = field(default_factory=dict)
    #: Subscripts of values that were not understood, any of which may be a kernel that a caller passes.
    unread_subscripts: set[n.Node] = field(default_factory=set)
    #: The rank to assume where a tensor's must be known and is not.
    rank: int = 2
    assumed_rank: bool = False
    #: Whether a path ended because a tensor turned out to have another rank than the code needs.
    wrong_rank: bool = False
    #: The class whose `apply` should go on into `backward`, and that method.
    backward: tuple[n.Class, n.Function] | None = None
    #: For the rank of each input tensor, its sizes.
    ranks: dict[Var, tuple[Var, ...]] = field(default_factory=dict)
    #: Each assignment of a term to a variable, in order, with the path that it lies on.
    names: list[tuple[Term, str, PathCondition]] = field(default_factory=list)
    #: Sizes that count a whole tensor's elements, or all its rows.
    totals: list[Term] = field(default_factory=list)
    #: What each expression on the host came to.
    values: dict[n.Node, Value] = field(default_factory=dict)
    #: The arguments that the outermost function was given.
    inputs: dict[str, Value] = field(default_factory=dict)


class Machine(ABC):
    def __init__(self, imports: Imports, options: Options) -> None:
        self.imports, self.options = imports, options
        self.terms = Terms()
        #: Opens the path of a module's top level, and so marks the lists and dicts that are made there.
        self.at_import = self.flag("import")
        self.path: PathCondition = ()
        self.branches: list[Cond] = []
        self.frames: list[Frame] = []
        self.run = Run()
        self.device: Device | None = None
        self.steps = 0
        #: How deep the machine is in calls outside the call stack, in `try` blocks and in a module's top level.
        self.helping = self.trying = self.importing = 0
        #: Whether a caller of the launcher is running. What it computes unseen is as free as a launcher's argument.
        self.in_caller = False
        self.queries: list[DeviceQuery] = []
        #: For each module, the top-level names that have been worked out.
        self.modules: dict[Path, dict[str, Value]] = {}
        #: What calls of helpers with plain arguments returned.
        self.results: dict[object, Value] = {}
        #: The paths on which each query of the device was made.
        self.queried: dict[n.Node, Cond] = {}
        #: Callers and callees between which a number was lost until the caller's long helpers were run too.
        self.needs_full_run: set[tuple[n.Function, n.Function]] = set()
        #: Every run so far.
        self.runs: list[Run] = []
        #: The variables that closures see and the operands of loop-carried tiles, through which values hold themselves.
        self.cycles: list[dict[str, Value] | list[Tile]] = []
        self._remembered: dict[object, Any] = {}
        self._assuming: dict[PathCondition, Assuming] = {}

    def start(self, run: Run) -> Run:
        self.run = run
        self.runs.append(run)
        return run

    def close(self) -> None:
        """Ends the use of the machine and its traces, which are then freed without a search for cycles."""
        for run in self.runs:
            while run.launches:
                run.launches.pop().close()
        for cycle in (*self.modules.values(), *self.cycles):
            cycle.clear()
        self.terms.close()
        vars(self).clear()

    @abstractmethod
    def evaluate(self, node: n.Node) -> Value: ...

    @abstractmethod
    def execute(self, block: Sequence[n.Node]) -> None: ...

    @abstractmethod
    def call(self, function: Value, arguments: Arguments, /) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str, node: n.Node) -> Value: ...

    @abstractmethod
    def member(self, module: Module, name: str) -> Value:
        """A module's top-level name, or `MISSING`."""

    @abstractmethod
    def join(self, states: Sequence[State], base: PathCondition) -> State:
        """Merges paths that parted after `base`."""

    @abstractmethod
    def run_kernel(
        self,
        run: Run,
        kernel: Kernel,
        arguments: Mapping[str, Argument],
        grid: tuple[Term, ...] | None,
        path: Cond | None,
    ) -> Body:
        """Runs a kernel as launched on a host path, or on its own if there is none."""

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def assuming(self) -> Assuming:
        path = self.path
        found = self._assuming.get(path)
        if found is None:
            base = self._assuming.get(path[:-1])
            found = self._assuming[path] = Assuming(path[-1:] if base else path, base)
        return found

    @property
    def path_condition(self) -> Cond:
        return self.remembered(self.path, partial(all_of, self.path))

    def evaluate_given(self, node: n.Node | None) -> Value:
        """None for an expression that is left out."""
        return None if node is None else self.evaluate(node)

    def remembered(self, key: object, make: Callable[[], T]) -> T:
        """What `make` gave when this key was first asked for."""
        if key not in self._remembered:
            self._remembered[key] = make()
        found: T = self._remembered[key]
        return found

    def closure(self, node: n.Function) -> Closure:
        self.cycles.append(self.frame.scope.names)
        return Closure(node, self.frame.scope)

    def builtin(self, handler: Handler, kernel: Kernel | None = None) -> Builtin:
        return Builtin(partial(handler, self), kernel)

    def bounded(self, cond: Cond) -> Cond:
        """The condition, or if it has grown past all use, an unreadable one that depends on the same things."""

        def unreadable() -> Cond:
            if cond.kinds & Kind.DEVICE:
                return is_nonzero(havoc(self.terms, cond, [var.term for var in sorted(cond.vars, key=by_serial)]))
            return self.flag("?", cond.vars)

        return cond if cond.weight <= _HEAVIEST else self.remembered((Machine.bounded, cond), unreadable)

    def decide(self, cond: Cond) -> Cond:
        """The condition, less what the path already says of it."""
        return self.assuming(cond) if self.path and cond.vars else cond

    def assume(self, cond: Cond) -> None:
        stated, cond = cond, self.decide(self.bounded(cond))
        if cond is FALSE:
            self.run.wrong_rank |= self.run.assumed_rank and stated.kinds in (0, Kind.CHOICE)
            raise Stop
        if cond is not TRUE:
            self.path += (cond,)

    def prefer(self, cond: Cond) -> None:
        """Assumes what keeps a model simple, unless the path rules it out."""
        if self.decide(cond) is not FALSE:
            self.assume(cond)

    def since(self, born: PathCondition) -> Cond:
        """The branches taken since an earlier path. What was merely asserted on the way makes nothing conditional."""
        return all_of(cond for cond in self.branches if cond not in born)

    def branch(
        self, cond: Cond, then: Callable[[], Value], otherwise: Callable[[], Value], *, assigns: bool = False
    ) -> Value:
        """Runs both arms and merges their values, and with `assigns` their local variables too."""
        cond = self.decide(self.bounded(cond))
        if cond is TRUE or cond is FALSE:
            return then() if cond is TRUE else otherwise()
        self.steps -= _BRANCH_STEPS + cond.weight // 8
        if self.steps < 0:
            raise OutOfSteps
        base = self.path
        names = self.frames[-1].scope.names if assigns else {}
        before = names.copy()
        states = []
        for side, arm in ((cond, then), (~cond, otherwise)):
            self.path = (*base, side)
            self.branches.append(side)
            try:
                value = arm()
                states.append(State(self.path, value, names.copy() if assigns else None))
            except Stop:
                pass
            finally:
                self.branches.pop()
            names.clear()
            names.update(before)
        return self.resume(states, base)

    def resume(self, states: Sequence[State], base: PathCondition) -> Value:
        """Goes on from the merge of several paths."""
        if not states:
            raise Stop
        self.path = base
        state = self.join(states, base)
        self.path = state.path
        if state.names is not None:
            self.frame.scope.names.update(state.names)
        return state.value

    def cases(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """Applies an action to every alternative of a value, and merges the results."""
        if not isinstance(value, Choice):
            return action(value)
        if value.otherwise is MISSING:
            return self.cases(value.then, action)
        then, otherwise = (partial(self.cases, arm, action) for arm in (value.then, value.otherwise))
        return self.branch(value.cond, then, otherwise)

    def use(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """The same for an action that raises on None, which so rules that alternative out."""

        def unless_none(alternative: Value) -> Value:
            if alternative is None:
                raise Stop
            return action(alternative)

        return self.cases(value, unless_none) if isinstance(value, Choice) else action(value)

    def unknown(self, name: str, origin: Origin, node: n.Node | None = None, inputs: Iterable[Value] = ()) -> Unknown:
        free = origin in (Origin.ARGUMENT, Origin.GRADIENT) or (self.in_caller and not self.importing)
        return Unknown(name, origin, node, free, Var(self.terms, name, Kind.OPAQUE), sources_of(inputs))

    def unread(self, node: n.Node | None, *inputs: Value) -> Unknown:
        """A value that was not understood, computed from inputs that are known before the kernel runs."""
        return self.unknown(n.dotted(node.func if isinstance(node, n.Call) else node), Origin.UNREAD, node, inputs)

    def opaque(self, node: n.Node | None, *inputs: Value) -> Unknown | Tile:
        """A value that was not understood, computed from any inputs."""
        if self.device:
            inputs = tuple(item for value in inputs for item in (value if isinstance(value, List | tuple) else [value]))
            if any(tile.runtime for tile in tiles_among(inputs)):
                return Tile(Opcode.OPAQUE, tiles_among(inputs), node)
        return self.unread(node, *inputs)

    def flag(
        self, name: str, sources: frozenset[Var] = frozenset(), role: Role = Role.NONE, owner: Var | None = None
    ) -> Cond:
        """A condition that a witness may set either way, unless it hangs on something that the witness chose."""
        kind = Kind.OPAQUE if sources else Kind.CHOICE
        return is_nonzero(Var(self.terms, name, kind, extent=const(2), sources=sources, role=role, owner=owner).term)


def sources_of(values: Iterable[Value]) -> frozenset[Var]:
    """The variables, and the tokens of unknown values, that some values hold."""
    found: set[Var] = set()
    stack, seen = list(values), set()
    while stack:
        value = stack.pop()
        if isinstance(value, SCALARS) or id(value) in seen:
            continue
        seen.add(id(value))
        match value:
            case Tile():
                found.update(value.vars, *(var.sources for var in value.vars if var.kinds == Kind.OPAQUE))
            case Unknown():
                found.update(value.sources, [value.token] if value.free else ())
            case Tensor():
                found.update(*(term.vars for term in (*value.sizes, *value.strides)))
            case tuple() | List():
                stack += value
            case Dict():
                stack += value.values()
            case Choice():
                stack += (value.then, value.otherwise)
            case Dims():
                found.update(*(term.vars for term in value.entries))
            case Instance():
                stack.append(value.attrs)
    return frozenset(found)
