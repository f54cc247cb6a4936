"""`def` and `class`: applying decorators, whether or not they can be read."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial

from kernlint.interpret.caches import is_cache_of
from kernlint.interpret.expressions import arguments_of
from kernlint.interpret.machine import Machine, Stop
from kernlint.interpret.models.table import HANDLERS, canonical
from kernlint.interpret.models.torch_views import contiguous
from kernlint.interpret.models.triton_host import tuner_of
from kernlint.interpret.refinement import as_cond
from kernlint.names import JIT, SHIM_MEMBERS
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import chunk_of
from kernlint.syntax.prose import has_word
from kernlint.trace.tensor import Tensor
from kernlint.trace.values import (
    Arguments,
    Binding,
    Builtin,
    Class,
    Closure,
    External,
    Kernel,
    Partial,
    Unknown,
    Value,
    alternatives,
)

_BINDINGS = {
    "staticmethod": Binding.STATIC,
    "classmethod": Binding.CLASS,
    "property": Binding.PROPERTY,
    "cached_property": Binding.PROPERTY,
}


def define_class(machine: Machine, node: n.Class) -> Class:
    return Class(node, machine.frame.scope, [machine.evaluate(base) for base in node.bases])


def define_function(machine: Machine, node: n.Function) -> Value:
    value: Value = machine.closure(node)
    for decorator in reversed(node.decorators):
        name = n.dotted(decorator.func if isinstance(decorator, n.Call) else decorator)
        if binding := _BINDINGS.get(name.rpartition(".")[2]):
            value = replace(value, binding=binding) if isinstance(value, Closure) else value
        elif isinstance(value, Kernel):
            value = _decorate_kernel(machine, value, decorator)
        elif is_listed(name, machine.options.contiguous_decorators):
            value = machine.builtin(partial(_call_packed, value))
        else:
            value = _decorate_function(machine, value, decorator)
    return value


def is_listed(name: str, listed: frozenset[str]) -> bool:
    """Whether a name as written is among those of the config, either of which may be dotted."""
    return any(name.rpartition(".")[2] == entry.rpartition(".")[2] for entry in listed)


def _applied(machine: Machine, decorator: n.Node, value: Value) -> tuple[Value, Value]:
    """The decorator, and what it returns."""
    base = machine.path
    try:
        function = machine.evaluate(decorator)
        return function, None if isinstance(function, Class) else machine.call(function, Arguments(decorator, [value]))
    except Stop:
        return None, None
    finally:
        machine.path = base


def _decorate_kernel(machine: Machine, kernel: Kernel, decorator: n.Node) -> Kernel:
    """One that cannot be read is transparent, and one with `configs=` is a tuner."""
    _, result = _applied(machine, decorator, kernel)
    if isinstance(result, Kernel) and result is not kernel:
        return result
    if isinstance(decorator, n.Call) and any(keyword.name == "configs" for keyword in decorator.keywords):
        call = arguments_of(machine, decorator)
        tuner = tuner_of(machine, Arguments(decorator, [], call.keywords, call.nodes))
        kernel = replace(kernel, layers=(tuner, *kernel.layers))
    return replace(kernel, wrapped=True)


def _is_inert(function: Value, decorator: n.Node, machine: Machine) -> bool:
    """Torch's and the standard library's decorators leave a function's arguments alone."""
    if not isinstance(function, External) and isinstance(decorator, n.Call):
        function = machine.evaluate(decorator.func)
    if n.dotted(decorator.func if isinstance(decorator, n.Call) else decorator).endswith(("custom_fwd", "custom_bwd")):
        return True  # Projects pick these from a module that depends on the device.
    top = function.name.partition(".")[0] if isinstance(function, External) else ""
    return top in ("torch", "typing_extensions") or top in sys.stdlib_module_names


def _decorate_function(machine: Machine, inner: Value, decorator: n.Node) -> Value:
    function, result = _applied(machine, decorator, inner)
    for _, option in alternatives(result):  # Which of several decorators a module picks rarely changes the arguments.
        if isinstance(option, Closure | Kernel | Builtin | Partial):
            return inner if isinstance(option, Closure) and is_cache_of(option, inner) else option
    if isinstance(inner, Closure) and _is_unread_jit(machine, decorator, inner.node):
        return Kernel(inner, wrapped=True)
    if _is_inert(function, decorator, machine) or (
        isinstance(function, External) and canonical(function.name) in HANDLERS
    ):
        return inner

    def guarded(machine: Machine, call: Arguments) -> Value:
        """It may guarantee anything about the arguments."""
        machine.assume(as_cond(machine, machine.opaque(decorator, *call.values)))
        return machine.call(inner, call)

    return machine.builtin(guarded)


def _call_packed(function: Value, machine: Machine, call: Arguments) -> Value:
    """Calls the function with every tensor made contiguous."""

    def pack(value: Value) -> Value:
        return contiguous(machine, Arguments(call.node, [value])) if isinstance(value, Unknown | Tensor) else value

    positional = [machine.cases(value, pack) for value in call.positional]
    keywords = {name: machine.cases(value, pack) for name, value in call.keywords.items()}
    return machine.call(function, replace(call, positional=positional, keywords=keywords))


def _is_unread_jit(machine: Machine, decorator: n.Node, function: n.Function) -> bool:
    """Whether a decorator that gave no result is named like `jit`, on a function that is written in Triton."""
    if not JIT.search(n.dotted(decorator.func if isinstance(decorator, n.Call) else decorator)):
        return False
    if not any(has_word(chunk_of(function).code, name) for name in SHIM_MEMBERS):
        return False  # This spares parsing the kernels of other languages.
    owners = (part.value for part in n.walk([*function.parameters, *function.body]) if isinstance(part, n.Attribute))
    modules = {owner.id: owner for owner in owners if isinstance(owner, n.Name) and owner.id in SHIM_MEMBERS}
    values = map(machine.evaluate, modules.values())
    return any(isinstance(value, External) and canonical(value.name) == "tl" for value in values)
