"""Calls and attributes in a kernel: whether the name exists, and the arguments fit its parameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernlint.interpret.checks.rejecting import forget_if_rejected, is_run_time, reject, rejections_so_far
from kernlint.interpret.checks.tl_calls import CHECKS, check_range
from kernlint.interpret.machine import Handler, Machine
from kernlint.interpret.models.table import canonical
from kernlint.solver.logic import truth
from kernlint.syntax import nodes as n
from kernlint.trace.language import MINORS, Signature, minors_of, minors_with, signatures
from kernlint.trace.rejections import Reason
from kernlint.trace.tile import Known, Tile
from kernlint.trace.values import Arguments, External, Value

_LISTED_MODULES = {
    "triton.language": "tl",
    "triton.language.math": "tl.math",
    **{f"triton.language.extra.{back_end}libdevice": "libdevice" for back_end in ("", "cuda.", "hip.")},
}
#: These run as Python while the kernel compiles, so they take `constexpr` values alone.
_ON_THE_HOST = re.compile(r"builtins\.(?:int|float|len)$|triton\.(?:cdiv|next_power_of_2)$|(?:math|numpy|torch)\.\w+$")


class _Misfit(NamedTuple):
    reason: Reason
    parameter: str = ""


def checked_external(machine: Machine, function: External, call: Arguments, run: Callable[[], Value]) -> Value:
    """Calls something outside the project from a jit function."""
    name = canonical(function.name)
    if name.startswith("tl."):
        return checked_tl(name.removeprefix("tl."), lambda machine, call: run(), machine, call)
    if name == "builtins.range":
        check_range(machine, "range", call, None)
    elif name in ("builtins.min", "builtins.max") and call.keywords.keys() - {"propagate_nan"}:
        need = f"two values, and no keyword; `tl.{name.removeprefix('builtins.')}` reduces a tile"
        reject(machine, Reason.BAD_ARGUMENT, call.node, name=need, cause=call.node)
    elif _ON_THE_HOST.match(name) and (argument := next(filter(is_run_time, call.values), None)):
        reject(machine, Reason.HOST_FUNCTION, call.node, argument, name=name.removeprefix("builtins."))
        return machine.opaque(call.node, *call.values)
    return run()


def checked_tl(name: str, handler: Handler, machine: Machine, call: Arguments) -> Value:
    """Calls the model of a function of `triton.language`, or of the method that forwards to it."""
    start = rejections_so_far(machine)
    listed = "tl.cast" if name == "to" else f"tl.{name}"
    known = signatures(listed, minors_of(machine.options))
    # What an earlier version took, such as `boundary_check`, is for removed-api to report.
    fits = _check_arguments(machine, name, known and (*signatures(listed, MINORS)[:1], *known), call)
    middle = rejections_so_far(machine)
    result = handler(machine, call)
    if machine.device and fits and name in CHECKS and call.blind_from is None and not call.open_keywords:
        rejections, end = machine.device.body.rejections, rejections_so_far(machine)
        CHECKS[name](machine, name, call, result)
        if name == "dot" and len(rejections) > end:  # It says more than a failure to add the accumulator does.
            rejections[middle:] = [*rejections[end:], *rejections[middle:end]]
    forget_if_rejected(machine, start, result, call.values)
    return result


def check_jit_call(machine: Machine, function: n.Function, call: Arguments) -> None:
    parameters = function.parameters
    signature = Signature(
        tuple(parameter.name for parameter in parameters if not parameter.kind),
        tuple(parameter.name for parameter in parameters if parameter.kind == "keyword"),
        frozenset(parameter.name for parameter in parameters if not parameter.default and "*" not in parameter.kind),
        any(parameter.kind == "*" for parameter in parameters),
        any(parameter.kind == "**" for parameter in parameters),
    )
    if isinstance(call.node, n.Call) and isinstance(call.node.func, n.Name):  # A method gets its object as well.
        _check_arguments(machine, function.name, [signature], call, function)


def _check_arguments(
    machine: Machine, name: str, known: Sequence[Signature], call: Arguments, definition: n.Function | None = None
) -> bool:
    """Whether any of the signatures takes the call. If none does, the last one words the rejection."""
    misfit = _misfit(known[-1], call) if known else None
    if misfit is None or not all(_misfit(signature, call) for signature in known):
        return True
    reason, parameter = misfit
    reject(machine, reason, call.node, name, known[-1].names, name=parameter, cause=definition)
    return False


def _misfit(signature: Signature, call: Arguments) -> _Misfit | None:
    passed = signature.positional[: len(call.positional[: call.blind_from])]
    for keyword in call.keywords:
        if keyword in passed:
            return _Misfit(Reason.REPEATED_ARGUMENT, keyword)
        if keyword not in signature.names and not signature.takes_more_keywords:
            return _Misfit(Reason.UNKNOWN_KEYWORD, keyword)
    if call.blind_from is not None or call.open_keywords:
        return None
    if len(call.positional) > len(passed) and not signature.takes_more_positional:
        return _Misfit(Reason.EXTRA_ARGUMENT)
    missing = [name for name in signature.names if name in signature.required and name not in (*passed, *call.keywords)]
    return _Misfit(Reason.MISSING_ARGUMENT, missing[0]) if missing else None


def check_member_of_module(machine: Machine, module: External, name: str, node: n.Node) -> None:
    if machine.device and ".gluon" in module.name:
        machine.device.body.is_gluon = True
    if listed := _LISTED_MODULES.get(module.name):
        _check_listed(machine, f"{listed}.{name}", node)


def check_member_of_number(machine: Machine, number: Value, name: str, node: n.Node) -> None:
    if isinstance(number, Tile) and (~number.known & (Known.KIND | Known.STAGE)):
        return
    if is_run_time(number):
        _check_listed(machine, f"tensor.{name}", node)
    # A jit function that is given constants returns a `constexpr` in some versions only, so only a name is judged.
    elif isinstance(node, n.Attribute) and isinstance(node.value, n.Name) and name != "type":
        is_of_tiles = truth(bool(minors_with(f"tensor.{name}")))
        reject(machine, Reason.CONSTEXPR_MEMBER, node, number, when=is_of_tiles, name=name)


def _check_listed(machine: Machine, name: str, node: n.Node) -> None:
    if minors_with(name).isdisjoint(minors_of(machine.options)):
        reject(machine, Reason.NO_SUCH_NAME, node, name=name)
