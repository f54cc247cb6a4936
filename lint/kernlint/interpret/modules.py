"""Top-level names. A module is never run whole: only the statements that bind a name run, when it is first read."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from copy import copy as copy_of
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from kernlint.interpret.machine import Frame, Machine, OutOfSteps, Stop
from kernlint.interpret.models.stdlib import CONSTANTS
from kernlint.interpret.models.table import canonical, models
from kernlint.names import SHIM_MEMBERS
from kernlint.project.shims import external_name
from kernlint.syntax import nodes as n
from kernlint.trace import dtypes
from kernlint.trace.tensor import Origin
from kernlint.trace.values import MISSING, Arguments, DType, External, Module, Scope, Unknown, Value, alternatives

N = TypeVar("N", bound=n.Node)
#: For one top-level name. Lists of a few thousand autotune configs fit.
_STEPS = 60_000
_BUILTINS = {name: External(f"builtins.{name}") for name in dir(builtins)}


@cache
def external(name: str) -> Value:
    prefix, _, last = canonical(name).rpartition(".")
    if prefix in ("torch", "tl") and (dtype := dtypes.named(last)):
        return DType(dtype)
    return CONSTANTS.get(name) or External(name)


def imported(machine: Machine, node: n.Import, importer: Path) -> Value:
    path = machine.imports.module(importer, node.module)
    if path is None:
        return external(external_name(node.module, node.member))
    if node.member is None:
        return Module(path)
    value = machine.member(Module(path), node.member)
    return as_triton_if_unread(node.member, machine.unknown(node.member, Origin.UNREAD) if value is MISSING else value)


def as_triton_if_unread(name: str, value: Value) -> Value:
    """A name such as `tl` means Triton if all that could be read of its value is a stand-in or a lazy import."""
    if name in SHIM_MEMBERS and not any(isinstance(option, External | Module) for _, option in alternatives(value)):
        return External(SHIM_MEMBERS[name])
    return value


def global_name(machine: Machine, scope: Scope, name: str) -> Value:
    if scope.globals is None:
        scope.globals = machine.modules.setdefault(scope.path, {})
    value = scope.globals[name] if name in scope.globals else member(machine, Module(scope.path), name)
    if value is not MISSING:
        return value
    if name == "__name__":
        return "__main__" if machine.run.script == scope.path else scope.path.stem
    return _BUILTINS.get(name) or as_triton_if_unread(name, machine.unknown(name, Origin.UNREAD))


def member(machine: Machine, module: Module, name: str) -> Value:
    known = machine.modules.setdefault(module.path, {})
    if name not in known:
        known[name] = MISSING  # Ends import cycles.
        found = _find(machine, module.path, name)
        known[name] = found if found is MISSING else as_triton_if_unread(name, found)
    return known[name]


def _find(machine: Machine, path: Path, name: str) -> Value:
    source = machine.imports.project.source(path)
    chunks, origins = source.binders.get(name, ()), source.imports.get(name, ())
    block: list[n.Node]
    if len(chunks) == len(origins) == 1 and chunks[0].is_import:
        block = [n.Import(name, *origins[0])]  # The index says all that libcst would.
    else:
        block = [kept for chunk in chunks for kept in _sliced(chunk.statements, name)]
    if block:
        scope = Scope({}, None, path)
        at_top_level(machine, scope, partial(machine.execute, block))
        value = scope.names.get(name, MISSING)
        if name in source.rebound or (value is MISSING and not isinstance(block[-1], n.Import)):
            return machine.unknown(name, Origin.UNREAD)
        if value is not MISSING and not (isinstance(value, Unknown) and machine.imports.submodule(path, name)):
            return value
    for module_name, _ in reversed(source.imports.get("*", ())):
        module = machine.imports.module(path, module_name)
        if module and (machine.imports.places(module, name) or name in machine.imports.project.source(module).imports):
            return machine.member(Module(module), name)
    submodule = machine.imports.submodule(path, name)
    return Module(submodule) if submodule else MISSING


def at_top_level(machine: Machine, scope: Scope, action: Callable[[], Value]) -> Value:
    """Runs as an import would: on no path, outside any kernel, and whatever was running when it was needed."""
    saved = (
        machine.path,
        machine.device,
        machine.steps,
        machine.helping,
        machine.trying,
        machine.frames,
        machine.branches,
    )
    machine.path, machine.device, machine.steps, machine.helping, machine.trying, machine.frames, machine.branches = (
        (machine.at_import,),
        None,
        _STEPS,
        0,
        0,
        [Frame(scope)],
        [],
    )
    machine.importing += 1
    try:
        return action()
    except (Stop, OutOfSteps):
        scope.names.clear()
        return MISSING
    finally:
        (
            machine.path,
            machine.device,
            machine.steps,
            machine.helping,
            machine.trying,
            machine.frames,
            machine.branches,
        ) = saved
        machine.importing -= 1


def _sliced(block: Sequence[n.Node], name: str) -> list[n.Node]:
    """The statements that bind or change `name`, within the `if`s and `try`s around them."""
    kept: list[n.Node] = []
    for node in block:
        if isinstance(node, n.If):
            inner = _with_blocks(node, body=_sliced(node.body, name), orelse=_sliced(node.orelse, name))
            kept += [inner] if inner.body or inner.orelse else []
        elif isinstance(node, n.Try):
            handler = _sliced(node.handler or (), name)
            body = _sliced(node.body, name)
            kept += (
                [_with_blocks(node, body=body, handler=None if node.handler is None else handler, final=[])]
                if body
                else []
            )
        elif any(name in n.bound_names(statement) or _changes(statement, name) for statement in n.statements([node])):
            kept.append(node)
    return kept


def _with_blocks(node: N, **blocks: list[n.Node] | None) -> N:
    copy = copy_of(node)
    for field, block in blocks.items():
        setattr(copy, field, block)
    return copy


def _changes(statement: n.Node, name: str) -> bool:
    if isinstance(statement, n.Assign):
        return any(isinstance(target, n.Subscript) and n.dotted(target.value) == name for target in statement.targets)
    called = n.dotted(statement.func) if isinstance(statement, n.Call) else ""
    return called in (f"{name}.append", f"{name}.extend", f"{name}.update", f"{name}.add")


@models("importlib", "import_module")
@models("pytest", "importorskip")
def _import_module(machine: Machine, call: Arguments) -> Value:
    name = call.get(0, "name")
    if not isinstance(name, str) or name.startswith("."):
        return machine.opaque(call.node)
    return imported(machine, n.Import(name, name, None), machine.frame.scope.path)
