"""`triton.language`: loads, stores, atomics, block pointers and descriptors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from kernlint.interpret.machine import Machine
from kernlint.interpret.models.table import methods, models
from kernlint.interpret.models.tl_maths import for_each_shape
from kernlint.interpret.models.tl_shapes import shape_items, spelling_of
from kernlint.interpret.operators import binary
from kernlint.interpret.refinement import as_cond, as_items, as_term
from kernlint.interpret.tiles import as_tile, axis_of, broadcast, record
from kernlint.solver.arithmetic import havoc, ite, loaded
from kernlint.solver.logic import FALSE, TRUE, Cond, all_of, less, nonnegative
from kernlint.solver.rewrite import Assuming, unmarked
from kernlint.solver.terms import ZERO, Kind, Term, Var
from kernlint.syntax import nodes as n
from kernlint.trace import dtypes
from kernlint.trace.launch import Access, AccessKind, Argument, Barrier, Descriptor, Window
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import Tensor
from kernlint.trace.tile import Axes, Immediate, Known, Load, Shaped, Tile
from kernlint.trace.values import (
    Arguments,
    BlockPointer,
    Choice,
    TensorDescriptor,
    Value,
    alternatives,
    pointees,
    tiles_among,
)

tl = partial(models, "tl")


def targets(machine: Machine, pointer: Tile) -> Iterator[tuple[Cond, Argument, Tensor, Term]]:
    """Each tensor that the pointer may be into: when, through which argument, and at what offset."""
    for outer, pointee in pointees(pointer.base) if pointer.base and pointer.term else ():
        for inner, tensor in alternatives(pointee.tensor()):
            when = machine.decide(outer & inner)
            if isinstance(tensor, Tensor) and when is not FALSE and pointer.term:
                offset = pointer.term if when is TRUE else Assuming([when])(pointer.term)
                offset = offset - (pointee.own or ZERO)
                if pointee.own is None or pointee.own.vars.isdisjoint(offset.vars):
                    yield when, pointee.argument, tensor, offset


def element_type(machine: Machine, pointer: Tile) -> Term:
    return _type_among(machine, targets(machine, pointer))


def _type_among(machine: Machine, found: Iterable[tuple[Cond, Argument, Tensor, Term]]) -> Term:
    dtype = None
    for when, _, tensor, _ in found:
        dtype = tensor.dtype if dtype is None else ite(when, tensor.dtype, dtype)
    return dtype or dtypes.unknown(machine.terms, "?")


def escape(machine: Machine, values: list[Value]) -> None:
    """Notes that something unmodelled got these pointers."""
    for value in values:
        for _, option in alternatives(value):
            pointer = option.base if isinstance(option, BlockPointer | TensorDescriptor) else option
            if machine.device and isinstance(pointer, Tile):
                machine.device.body.escaped.update(tensor.storage for _, _, tensor, _ in targets(machine, pointer))


def _through_block(
    machine: Machine, block: BlockPointer, checked: Value, node: n.Node
) -> tuple[Tile, Tile, list[Window]]:
    dims = [] if checked is None else [checked] if type(checked) is int else as_items(machine, checked)
    if dims is None or any(type(dim) is not int for dim in dims):  # Axes that were not read may be any.
        dims = list(range(len(block.shape)))
    pointer, windows = as_tile(machine, block.base), []
    offset, axes = ZERO, block.block.axes
    for at, (axis, size, stride, start) in enumerate(
        zip(axes, block.shape, block.strides, block.offsets, strict=False)
    ):
        index = as_term(machine, start) + (axis.lane(at - len(axes)).term if axis else ZERO)
        windows.append(Window(index, unmarked(as_term(machine, size)), as_term(machine, stride), at in dims))
        offset = offset + index * as_term(machine, stride)
    cond = all_of(nonnegative(window.index) & less(window.index, window.size) for window in windows if window.checked)
    moved = Tile(Opcode.BLOCK, (pointer,), node, term=as_term(machine, pointer) + offset, axes=axes, base=pointer.base)
    moved.known |= Known.SHAPE
    inside = Tile(Opcode.VALUE, (), node, cond=cond, axes=axes, dtype=dtypes.BOOL, runtime=True, known=Known.ALL)
    return moved, inside, windows


def _access(kind: AccessKind, machine: Machine, call: Arguments) -> Value:
    given = call.get(0, "pointer")
    is_load = kind is AccessKind.LOAD
    mask = None if kind is AccessKind.ATOMIC_CAS else call.get(1 if is_load else 2, "mask")
    value = call.get(2, "other") if is_load else call.get(2 if kind is AccessKind.ATOMIC_CAS else 1, "value", "val")
    windows: list[Window] = []
    if isinstance(given, Choice):
        return machine.use(given, lambda option: _access(kind, machine, _with_pointer(call, option)))
    if isinstance(given, BlockPointer) and isinstance(checked := call.get(3, "boundary_check"), Choice):
        place: int | str = 3 if len(call.positional) > 3 else "boundary_check"
        return machine.cases(checked, lambda option: _access(kind, machine, call.replacing(place, option)))
    if isinstance(given, BlockPointer):
        given, mask, windows = _through_block(machine, given, call.get(3, "boundary_check"), call.node)
        value = (0.0 if call.get(4, "padding_option") == "zero" else None) if is_load else value
    if machine.device is None or not isinstance(given, Tile) or not isinstance(call.node, n.Call):
        return Tile(Opcode.OPAQUE, (), call.node, runtime=True)
    masked = mask is not None and (not windows or any(window.checked for window in windows))
    operands = [given, _mask_tile(machine, mask), *([] if value is None else [as_tile(machine, value)])]
    axes, (pointer, live, *rest) = broadcast(machine, operands, call.node)
    written = rest[0] if rest else None
    found = list(targets(machine, pointer))
    result = _result(machine, kind, pointer, live, written, _type_among(machine, found), call.node)
    result.axes, result.known = axes, _known_of_result(pointer, live, written, is_traced=bool(found))
    if kind is AccessKind.ATOMIC_CAS and written and written.dtype is not result.dtype:
        result.known &= ~Known.TYPE  # It has the type of the value, which is not cast.
    body, scope, path = machine.device.body, dict(machine.frame.scope.names), machine.path_condition
    for when, argument, tensor, offset in found:
        access = Access(
            kind, call.node, argument, tensor, offset, axes, masked, as_cond(machine, live), path & when,
            machine.device.loops, pointer, written, scope, tuple(windows), result,
        )  # fmt: skip
        body.accesses.append(access)
    if not found:
        body.untraced.append(call.node)
    return None if kind is AccessKind.STORE else result


def _known_of_result(pointer: Tile, mask: Tile, value: Tile | None, *, is_traced: bool) -> int:
    """An operand that was not understood may give a tile of pointers more axes, and a single pointer none."""
    operands = tiles_among((pointer, mask, value)) if pointer.axes else [pointer]
    shape = Known.SHAPE if all(operand.known & Known.SHAPE for operand in operands) else Known.NOTHING
    return shape | Known.STAGE | (Known.KIND | Known.TYPE if is_traced else Known.NOTHING)


def _with_pointer(call: Arguments, pointer: Value) -> Arguments:
    return call.replacing(0 if call.positional else "pointer", pointer)


def _mask_tile(machine: Machine, mask: Value) -> Tile:
    if isinstance(mask, Tile):
        return mask
    cond = all_of(~when | as_cond(machine, option) for when, option in alternatives(mask) if option is not None)
    return Tile(Opcode.VALUE, cond=cond, known=Known.ALL if isinstance(mask, bool | None) else Known.NOTHING)


def _result(
    machine: Machine, kind: AccessKind, pointer: Tile, mask: Tile, value: Tile | None, dtype: Term, node: n.Node
) -> Tile:
    operands, address = tiles_among((pointer, mask, value)), as_term(machine, pointer)
    if kind is AccessKind.LOAD:
        load = Load(Opcode.LOAD, operands, node, dtype=dtype, runtime=True, pointer=pointer, mask=mask, other=value)
        if not dtypes.is_float(dtype) and not (isinstance(value, Immediate) and isinstance(value.value, float)):
            load.term = loaded(machine.terms, pointer.base or node, address)
        return load
    if kind is AccessKind.STORE:
        return Tile(Opcode.STORE, operands, node, dtype=dtype, runtime=True)
    result, ticket = (
        Tile(Opcode.ATOMIC, operands, node, dtype=dtype, runtime=True),
        Var(machine.terms, kind.value, Kind.HAVOC),
    )
    result.term, result.vars = havoc(machine.terms, node, [ticket.term, address]), result.vars | {ticket}
    return result


for _kind in AccessKind:
    tl(_kind.value)(partial(for_each_shape, handler=partial(_access, _kind)))


@tl("atomic_store")
def _atomic_store(machine: Machine, call: Arguments) -> Value:
    """To the rules it is an exchange whose result is dropped."""
    for_each_shape(machine, call, partial(_access, AccessKind.ATOMIC_XCHG))
    return None


@tl("debug_barrier")
def _debug_barrier(machine: Machine, call: Arguments) -> Value:
    if device := machine.device:
        device.body.barriers.append(Barrier(len(device.body.accesses), machine.path_condition, device.loops))
    return None


def _through_buffer(kind: AccessKind, names: tuple[str, ...], machine: Machine, call: Arguments) -> Value:
    """Gluon's accesses for AMD take a pointer and its offsets apart."""
    given = {name: call.get(at, name) for at, name in enumerate(names)}
    pointer = binary(machine, "+", given["ptr"], given["offsets"], call.node)
    rest = {"mask": given["mask"], "other": given.get("other"), "value": given.get("stored_value")}
    return for_each_shape(machine, Arguments(call.node, [pointer], rest), partial(_access, kind))


for _family in ("tl.amd.cdna3", "tl.amd.cdna4"):
    models(_family, "buffer_load")(partial(_through_buffer, AccessKind.LOAD, ("ptr", "offsets", "mask", "other")))
    models(_family, "buffer_store")(
        partial(_through_buffer, AccessKind.STORE, ("stored_value", "ptr", "offsets", "mask"))
    )


def _tuple(machine: Machine, value: Value) -> tuple[Value, ...]:
    return tuple(shape_items(machine, value) or ())


@tl("make_block_ptr")
def _make_block_ptr(machine: Machine, call: Arguments) -> Value:
    names = ("shape", "strides", "offsets", "block_shape")
    shape, strides, offsets, block = (_tuple(machine, call.get(at, name)) for at, name in enumerate(names, 1))
    if machine.device is None or not len(shape) == len(strides) == len(offsets) == len(block) > 0:
        escape(machine, [call.get(0, "base")])
        return Tile(Opcode.OPAQUE, (), call.node, runtime=True)
    written = call.node_of(4, "block_shape")
    nodes = (
        written.items if isinstance(written, n.Display) and len(written.items) == len(block) else [None] * len(block)
    )
    axes = tuple(
        axis_of(machine, unmarked(as_term(machine, size)), spelling_of(node))
        for size, node in zip(block, nodes, strict=True)
    )
    tile = record(machine, Shaped(Opcode.MAKE_BLOCK_PTR, (), call.node, axes=axes, extents=block, runtime=True))
    return machine.use(call.get(0, "base"), lambda base: BlockPointer(base, shape, strides, offsets, tile))


@tl("advance")
def _advance(machine: Machine, call: Arguments) -> Value:
    def move(block: Value) -> Value:
        steps = _tuple(machine, call.get(1, "offsets"))
        if not isinstance(block, BlockPointer) or len(steps) != len(block.offsets):
            return Tile(Opcode.OPAQUE, (), call.node, runtime=True)
        moved = (binary(machine, "+", start, step, call.node) for start, step in zip(block.offsets, steps, strict=True))
        return replace(block, offsets=tuple(moved))

    return machine.use(call.get(0, "base"), move)


def note_descriptor(machine: Machine, descriptor: TensorDescriptor, *, on_host: bool) -> None:
    assert machine.device
    sizes, strides = (
        tuple(as_term(machine, item) for item in _tuple(machine, part))
        for part in (descriptor.shape, descriptor.strides)
    )
    for _, base in alternatives(descriptor.base):
        for when, _, tensor, offset in targets(machine, base) if isinstance(base, Tile) and strides else ():
            address, path = tensor.address(machine.terms), machine.path_condition & when
            made = Descriptor(descriptor.node, tensor, address, offset, sizes, strides, path, on_host)
            machine.device.body.descriptors.append(made)
    escape(machine, [descriptor.base])


@tl("make_tensor_descriptor _experimental_make_tensor_descriptor")
def _make_tensor_descriptor(machine: Machine, call: Arguments) -> Value:
    parts = (call.get(at, name) for at, name in enumerate(("base", "shape", "strides", "block_shape")))
    descriptor = TensorDescriptor(call.node, *parts)
    if machine.device:
        note_descriptor(machine, descriptor, on_host=False)
    return descriptor


@methods(TensorDescriptor, "tl", "load_tensor_descriptor")
@methods(TensorDescriptor, "TensorDescriptor", "load")
def _descriptor_load(machine: Machine, descriptor: TensorDescriptor, call: Arguments) -> Value:
    if machine.device is None:
        return machine.opaque(call.node)
    axes, base = _block_axes(machine, descriptor), descriptor.base
    dtype = element_type(machine, base) if isinstance(base, Tile) else None
    known = Known.ALL if axes and not descriptor.is_from_host else Known.ALL & ~Known.SHAPE
    if not (isinstance(base, Tile) and base.base):
        known &= ~Known.TYPE
    offsets = tiles_among(_tuple(machine, call.get(1, "offsets")))
    return Tile(Opcode.OPAQUE, offsets, call.node, axes=axes, dtype=dtype, runtime=True, known=known)


def _block_axes(machine: Machine, descriptor: TensorDescriptor) -> Axes:
    return tuple(axis_of(machine, unmarked(as_term(machine, size))) for size in _tuple(machine, descriptor.block_shape))


def _descriptor_atomic(kind: AccessKind, machine: Machine, descriptor: TensorDescriptor, call: Arguments) -> Value:
    """It is an atomic through a block pointer that checks every axis."""
    parts = (descriptor.shape, descriptor.strides, call.get(1, "offsets"), descriptor.block_shape)
    shape, strides, offsets, extents = (_tuple(machine, part) for part in parts)
    if machine.device and len(shape) == len(strides) == len(offsets) == len(extents) > 0:
        block = Tile(Opcode.BLOCK, (), call.node, axes=_block_axes(machine, descriptor), runtime=True)
        pointer = BlockPointer(descriptor.base, shape, strides, offsets, block)
        checked: dict[str, Value] = {"boundary_check": tuple(range(len(shape)))}
        _access(kind, machine, Arguments(call.node, [pointer, call.get(2, "value")], checked))
    return None


for _op in ("add", "min", "max", "and", "or", "xor"):
    methods(TensorDescriptor, "TensorDescriptor", f"atomic_{_op}")(
        partial(_descriptor_atomic, AccessKind(f"atomic_{_op}"))
    )
