"""The interpreter's front door: runs a call stack to its launches, or a kernel on its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

from kernlint.interpret.attributes import class_member
from kernlint.interpret.definitions import define_class, define_function
from kernlint.interpret.entering import unknown_argument, unknown_arguments
from kernlint.interpret.interpreter import Interpreter
from kernlint.interpret.machine import Frame, OutOfSteps, Run, Stop
from kernlint.interpret.modules import at_top_level
from kernlint.interpret.receivers import any_instance, initialised
from kernlint.interpret.refinement import as_cond
from kernlint.interpret.slicing import leading_to
from kernlint.names import JIT
from kernlint.project.back_ends import is_free_form, loads_a_plugin
from kernlint.project.callers import is_autograd
from kernlint.project.reach import may_define_kernel
from kernlint.project.sites import Definition, definitions
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk, chunk_of
from kernlint.trace.launch import Argument, Launch
from kernlint.trace.values import (
    MISSING,
    Arguments,
    Class,
    External,
    Kernel,
    Scope,
    Value,
    alternatives,
)

#: For a launcher with its helpers, and as many again for each caller above it.
HOST_STEPS = 200_000
#: The ranks to try, in turn, for tensors whose rank a launcher needs and never states.
_RANKS = (2, 3, 4, 1)


def _at_top(machine: Interpreter, chunk: Chunk, action: Callable[[], Value]) -> Value:
    return at_top_level(machine, Scope({}, None, chunk.path), action)


def defined(machine: Interpreter, definition: Definition) -> Value:
    """The function with its decorators applied."""
    define = partial(_at_top, machine, definition.chunk, partial(define_function, machine, definition.node))
    return machine.remembered((defined, definition.node), define)


def run_stack(
    machine: Interpreter,
    stack: Sequence[Definition],
    sites: Sequence[n.Call],
    own: int = 0,
    *,
    reads_all: bool = False,
    likeliest_rank: int = _RANKS[0],
) -> Run:
    """Calls the last function with unknown arguments, and records the first one's launches at these sites."""
    once = partial(_run_once, machine, stack, sites, own or len(stack), reads_all=reads_all)
    first, *others = sorted(_RANKS[: 3 if len(stack) > 1 else None], key=lambda rank: rank != likeliest_rank)
    best = once(first)
    for rank in others:
        may_be_wrong = best.wrong_rank or (best.assumed_rank and len(stack) == 1)
        if not may_be_wrong or len({launch.node for launch in best.launches}) >= len(sites):
            break
        best, other = sorted([best, once(rank)], key=lambda run: -len(run.launches))
        # A launcher may have a kernel for each rank.
        reached = {launch.node for launch in best.launches}
        best.launches += [launch for launch in other.launches if launch.node not in reached]
    if stack[-1].node not in best.entered:
        best = once(_RANKS[0], undecorated=True)
    return best


def _run_once(
    machine: Interpreter,
    stack: Sequence[Definition],
    sites: Sequence[n.Call],
    own: int,
    rank: int,
    *,
    reads_all: bool,
    undecorated: bool = False,
) -> Run:
    root = stack[-1]
    functions = tuple(definition.node for definition in stack)
    run = machine.start(Run(functions, frozenset(sites), rank=rank, own=own, reads_all=reads_all))
    for callee, caller in pairwise(stack):
        name = "apply" if is_autograd(callee) else callee.node.name
        cut = partial(leading_to, caller.node.body, name)
        run.bodies[caller.node] = machine.remembered((leading_to, caller.node, name), cut)
    for definition in stack:
        if definition.owner and is_autograd(definition) and definition.node.name == "backward":
            run.backward = definition.owner, definition.node
    machine.path, machine.frames, machine.in_caller = (), [Frame(Scope({}, None, root.chunk.path))], False
    machine.steps, machine.branches, machine.helping, machine.trying = HOST_STEPS * len(stack), [], 0, 0
    with suppress(Stop):
        function, call = _bound(machine, root, is_launcher=len(stack) == own)
        if undecorated:  # Its decorators led nowhere, and may guarantee anything.
            call = unknown_arguments(machine, root.node)
            function = machine.closure(root.node)
            machine.assume(as_cond(machine, machine.opaque(root.node, *call.values)))
        machine.call(function, call)
    route = tuple(run.entered)
    run.launches = [replace(launch, stack=run.stack, inputs=run.inputs, route=route) for launch in run.launches]
    return run


def _bound(machine: Interpreter, root: Definition, *, is_launcher: bool) -> tuple[Value, Arguments]:
    if root.owner is None:
        return defined(machine, root), unknown_arguments(machine, root.node)
    cls = _at_top(machine, root.chunk, partial(define_class, machine, root.owner))
    if not isinstance(cls, Class):
        raise Stop
    if is_autograd(root):
        chunks = root.chunk.owner.methods if root.chunk.owner else [root.chunk]
        methods = (definition for chunk in chunks if chunk.name in ("", "forward") for definition in definitions(chunk))
        signature = next(
            (method.node for method in methods if method.owner is root.owner and method.node.name == "forward"), None
        )
        takes_context = class_member(machine, cls, "setup_context") is MISSING
        call = (
            unknown_arguments(machine, signature, takes_context)
            if signature
            else Arguments(root.node, [], blind_from=0)
        )
        return machine.attribute(cls, "apply", root.node), call
    if any(n.dotted(decorator) == "staticmethod" for decorator in root.node.decorators):
        return defined(machine, root), unknown_arguments(machine, root.node)
    # Callers can only confirm what the launcher shows, so their own objects are not worth building.
    receiver = initialised(machine, cls) if is_launcher and root.node.name != "__init__" else any_instance(machine, cls)
    return defined(machine, root), unknown_arguments(machine, root.node, 1).after(receiver)


def run_top_level(machine: Interpreter, chunk: Chunk, sites: Sequence[n.Call]) -> Run:
    """Runs a statement of a script."""
    run = machine.start(Run((n.Function("<module>", [], [], []),), frozenset(sites), script=chunk.path))
    with suppress(OutOfSteps):
        _at_top(machine, chunk, partial(machine.execute, chunk.statements))
    return run


def as_kernel(machine: Interpreter, definition: Definition) -> Kernel | None:
    """The jit function, if that is what the definition makes. Decorators above `jit` may hide it."""
    if not definition.node.decorators or not may_define_kernel(definition.chunk):
        return None
    return _kernel_among(defined(machine, definition))


def on_its_own(machine: Interpreter, kernel: Kernel) -> Launch:
    """The kernel with unknown arguments and an unknown grid."""
    run, node = machine.start(Run()), kernel.function.node
    machine.path, machine.frames, machine.in_caller = (), [Frame(kernel.function.scope)], False
    machine.steps = HOST_STEPS
    arguments = {
        parameter.name: Argument(parameter.name, None, unknown_argument(machine, parameter))
        for parameter in node.parameters
    }
    tunings = tuple(layer.tuning for layer in kernel.layers if not isinstance(layer, dict))
    launch = Launch(
        node,
        None,
        arguments,
        machine.options,
        partial(machine.run_kernel, run, kernel, arguments, None, None),
        tunings=tunings,
        is_free_form=is_free_form(machine.imports, chunk_of(node).path),
        loads_a_plugin=partial(loads_a_plugin, machine.imports, chunk_of(node).path),
    )
    run.launches.append(launch)
    return launch


def kernels_made_by_calls(machine: Interpreter, chunk: Chunk) -> Iterator[Kernel]:
    """Those of each `triton.jit(function)` that a top-level statement assigns."""
    for statement in n.statements(chunk.statements):
        calls = n.walk([statement.value]) if isinstance(statement, n.Assign) and statement.value else ()
        for call in calls:
            if isinstance(call, n.Call) and JIT.search(n.dotted(call.func)) and call.args:
                kernel = _kernel_among(_at_top(machine, chunk, partial(machine.evaluate, call)))
                if kernel and not kernel.function.node.decorators:
                    yield kernel


def _kernel_among(value: Value) -> Kernel | None:
    return next((option for _, option in alternatives(value) if isinstance(option, Kernel)), None)


def names_kernel(machine: Interpreter, definition: Definition, site: n.Call) -> bool:
    """Whether a call that no path reached subscripts a jit function of the module."""
    if not isinstance(site.func, n.Subscript) or not n.dotted(site.func.value):
        return False
    return _kernel_among(_at_top(machine, definition.chunk, partial(machine.evaluate, site.func.value))) is not None


def is_gluon(machine: Interpreter, kernel: Kernel) -> bool:
    def has_gluon_decorator() -> bool:
        decorators = kernel.function.node.decorators
        values = (machine.evaluate(node.func if isinstance(node, n.Call) else node) for node in decorators)
        return any(isinstance(value, External) and "gluon" in value.name.split(".") for value in values)

    return _at_top(machine, chunk_of(kernel.function.node), has_gluon_decorator) is True
