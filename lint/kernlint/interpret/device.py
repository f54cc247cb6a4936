"""Runs a kernel for one launch."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from kernlint.interpret.calls import invoke
from kernlint.interpret.coordinates import program_id
from kernlint.interpret.machine import Device, Frame, Machine, Run, Stop
from kernlint.interpret.merge import merge
from kernlint.interpret.models.table import canonical
from kernlint.interpret.models.tl_memory import note_descriptor
from kernlint.interpret.promotion import INT32_VALUES
from kernlint.interpret.refinement import as_tensor, dimensions, unknown_number
from kernlint.interpret.settling import settle
from kernlint.interpret.soft_constraints import soft_constraints_of
from kernlint.interpret.tiles import as_tile, at_run_time
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of
from kernlint.solver.rewrite import Substitution, unmarked
from kernlint.solver.terms import ONE, ZERO, Kind, Role, Term, Var
from kernlint.syntax import nodes as n
from kernlint.trace import dtypes
from kernlint.trace.launch import Argument, Body
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import Origin, Tensor
from kernlint.trace.tile import Known, Tile, Untyped
from kernlint.trace.values import (
    Arguments,
    Choice,
    Dims,
    DType,
    External,
    Kernel,
    List,
    Pointee,
    Scope,
    TensorDescriptor,
    Unknown,
    Value,
)

#: For one kernel with its helpers. The longest in the corpus takes a tenth of this.
KERNEL_STEPS = 400_000
#: A host number that is made of these alone is an integer for certain.
_WHOLE = Kind.SIZE | Kind.CHOICE | Kind.CORES


def run_kernel(
    machine: Machine,
    run: Run,
    kernel: Kernel,
    arguments: Mapping[str, Argument],
    grid: tuple[Term, ...] | None,
    path: Cond | None,
) -> Body:
    body, machine.run = Body(machine.terms, soft_constraints=soft_constraints_of), run
    body.settle, body.facts = settle(path or TRUE, machine.run.ranks)
    body.host_facts = len(body.facts)
    body.totals = set(map(body.settle, run.totals))
    body.grid = grid and tuple(map(body.settle, grid))
    host_names, function = machine.run.names, kernel.function
    machine.path, machine.device, machine.steps, machine.run.names, machine.in_caller = (
        (),
        Device(body, path is None),
        KERNEL_STEPS,
        [],
        False,
    )
    machine.frames = [Frame(Scope({}, function.scope, function.scope.path))]
    try:
        for parameter in function.node.parameters:
            argument = arguments[parameter.name]
            value = _passed(machine, body, argument, argument.value, _declared(machine, kernel, parameter))
            body.parameters[parameter.name] = value
            if isinstance(value, Tile) and value.term and value.term.vars:
                machine.run.names.append((value.term, parameter.name, ()))
        body.functions[function.node] = 0
        with suppress(Stop):
            invoke(machine, function, Arguments(function.node, [], dict(body.parameters)), is_compiled=True)
        _finish(machine.device, body)
        # Names from a branch that this launch does not take would mislead: at another rank, `x.shape[1]` is
        # another size.
        taken = [(term, name) for term, name, path in host_names if not any(body.settle(on) is FALSE for on in path)]
        body.names = {body.settle(term): name for term, name in reversed(taken)}
        body.names |= {body.final(term): name for term, name, _ in reversed(machine.run.names)}
    finally:
        machine.device, machine.run.names = None, host_names
    return body


@dataclass(frozen=True, slots=True)
class _Declared:
    """What a parameter's annotation says."""

    is_constexpr: bool = False
    #: The type of an integer that is passed for it.
    dtype: Term | None = dtypes.INT32
    #: Whether an integer of 1 becomes a `constexpr`.
    is_specialised: bool = False
    #: Whether there is one that was not understood.
    is_unread: bool = False
    #: Whether it is the type of a number, which then holds whatever is passed.
    is_scalar: bool = False


_PLAIN, _CONSTEXPR = _Declared(), _Declared(is_constexpr=True, dtype=None)


def _declared(machine: Machine, kernel: Kernel, parameter: n.Parameter) -> _Declared:
    if parameter.annotation is None:
        return _Declared(is_specialised=kernel.specialises)
    value = machine.evaluate(parameter.annotation)
    name = canonical(value.name) if isinstance(value, External) else value if isinstance(value, str) else ""
    if name.endswith("constexpr") or n.dotted(parameter.annotation).endswith("constexpr"):
        return _CONSTEXPR
    if isinstance(value, DType):
        return _Declared(dtype=value.term, is_scalar=not value.is_pointer)
    if name in ("i64", "tl.int64"):
        return _Declared(dtype=dtypes.INT64)
    return _Declared(is_unread=not name.startswith(("builtins.", "torch.", "tl.tensor", "tl.const")))


def _passed(machine: Machine, body: Body, argument: Argument, value: Value, declared: _Declared) -> Value:
    """A host value as the kernel sees it."""
    again = partial(_passed, machine, body, argument)
    match value:
        case Choice():
            then, otherwise = (partial(again, arm, declared) for arm in (value.then, value.otherwise))
            return machine.branch(body.settle(value.cond), then, otherwise)
        case Tensor() if declared.is_scalar:  # The launch reads the tensor's one element.
            return _of_unknown(machine, body, argument, machine.unknown(argument.name, Origin.UNREAD, None), declared)
        case Tensor():
            pointee = Pointee(argument, cache(partial(_settled, machine, body, value)))
            return Tile(Opcode.POINTER, (), argument.node, term=ZERO, base=pointee, runtime=True)
        case Unknown():
            return _of_unknown(machine, body, argument, value, declared)
        case Tile():
            return _of_number(body, argument, value, declared)
        case int() if not isinstance(value, bool) and not declared.is_constexpr:
            return _of_number(body, argument, as_tile(machine, value), declared)
        case bool() | float() if declared.dtype is dtypes.INT32 and not declared.is_unread:
            return at_run_time(machine, value, None)
        case tuple() | List():
            return tuple(again(item, declared) for item in value)
        case Dims():
            return again(
                dimensions(machine, _settled_tensor(body, value.tensor), None, strides=value.strides), declared
            )
        case DType():
            return DType(body.settle(value.term))
        case TensorDescriptor():
            base, shape, strides = (again(part, _PLAIN) for part in (value.base, value.shape, value.strides))
            block_shape = again(value.block_shape, _CONSTEXPR)
            descriptor = TensorDescriptor(value.node, base, shape, strides, block_shape, is_from_host=True)
            note_descriptor(machine, descriptor, on_host=True)
            return descriptor
    return value


def _of_number(body: Body, argument: Argument, value: Tile, declared: _Declared) -> Value:
    term, cond = value.term and body.settle(value.term), value.cond and body.settle(value.cond)
    if declared.is_constexpr and (exact := term or cond) and not exact.vars and not exact.kinds & Kind.STRIDE:
        return term.value if term else cond is TRUE
    is_counted = term is not None and all(var.kinds & _WHOLE or var.role is Role.DIMENSION for var in term.vars)
    known = Known.ALL if is_counted else value.known | Known.SHAPE | Known.STAGE
    if declared.is_constexpr:
        dtype = None if term else dtypes.BOOL if cond else dtypes.FLOAT32
        return Tile(Opcode.PARAMETER, (), argument.node, term=term, cond=cond, dtype=dtype, known=known | Known.KIND)
    if declared.is_specialised and term and value.term and unmarked(term) is ONE:
        if unmarked(value.term) is ONE:
            return Tile(Opcode.PARAMETER, (), argument.node, term=term, known=known)
        known &= ~Known.STAGE  # It may be 1 only under the rank that was picked for a witness.
    dtype = declared.dtype if term else dtypes.BOOL if cond else dtypes.FLOAT32
    if value.is_address or (term and (term.value or 0) not in INT32_VALUES):
        dtype = dtypes.INT64
    if declared.dtype is not dtypes.INT32 and not term:
        known &= ~Known.TYPE
    known = Known.SHAPE if declared.is_unread else known
    return Tile(Opcode.PARAMETER, (), argument.node, term=term, cond=cond, dtype=dtype, runtime=True, known=known)


def _of_unknown(machine: Machine, body: Body, argument: Argument, value: Unknown, declared: _Declared) -> Value:
    refinement, runtime = value.refinement, not declared.is_constexpr
    if refinement.is_none is not None and body.settle(refinement.is_none) is TRUE:
        return None
    is_tensor = runtime and refinement.is_tensor
    is_number = (refinement.number is not None and refinement.is_counted) or declared.dtype is not dtypes.INT32

    def tensor() -> Value:
        return None if refinement.is_counted and not is_tensor else _settled(machine, body, as_tensor(machine, value))

    own = None if is_tensor else body.settle(unknown_number(machine, value))
    base = None if is_number and not is_tensor else Pointee(argument, cache(tensor), own)
    dtype = declared.dtype if own else None
    known = Known.ALL if is_tensor else Known.SHAPE if runtime else Known.SHAPE | Known.STAGE
    return Untyped(
        Opcode.ARGUMENT, (), argument.node, term=own or ZERO, dtype=dtype, base=base, runtime=runtime, known=known,
        unknown=value,
    )  # fmt: skip


def _settled_tensor(body: Body, tensor: Tensor) -> Tensor:
    tensor = tensor.mapped(body.settle)
    for rank in tensor.rank.vars:  # The host never used it as a tensor, so it may as well be flat.
        tensor = tensor.mapped(Substitution({rank: ONE}))
    return tensor


def _settled(machine: Machine, body: Body, value: Value) -> Value:
    if isinstance(value, Choice):
        cond = body.settle(value.cond)
        return merge(machine, cond, _settled(machine, body, value.then), _settled(machine, body, value.otherwise))
    return _settled_tensor(body, value) if isinstance(value, Tensor) else None


def _finish(device: Device, body: Body) -> None:
    """Rewrites what was recorded in terms of decoded coordinates and solved loop variables."""
    for axis in range(3) if body.grid else ():
        program_id(device, axis)
    final = body.final
    for var in device.ranged:
        var.extent = var.extent and final(var.extent)
    for access in body.accesses:
        access.offset, access.mask = final(access.offset), final(access.mask)
        tasks = {loop.counter for loop in access.loops}
        ranges = [cond for var, cond in device.inexact.items() if _applies(device, var, tasks)]
        access.path = final(access.path & all_of(ranges))
        access.windows = tuple(replace(w, index=final(w.index), size=final(w.size)) for w in access.windows)


def _applies(device: Device, var: Var, tasks: set[Var]) -> bool:
    """Whether a coordinate exists where these loops' tasks do."""
    roots = [*device.body.programs.values(), *tasks]
    return var in device.body.sources(roots)
