"""What the host code around a launch does about devices. A trace has no devices, so this reads the syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernlint.names import DEVICE_GUARD
from kernlint.project.sites import looks_like_launch, sites_in
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk, chunk_of
from kernlint.trace.launch import Launch
from kernlint.trace.tensor import Origin, Storage

#: Torch's functions that set the current device, or that code needs in order to check it.
_MANAGES_DEVICE = ("set_device", "set_device_index", "current_device", "current_device_index")
#: Torch's contexts that leave the current device alone. `torch.device` only says where new tensors go.
_NEUTRAL = re.compile(r"torch\.(?:device|\w*grad\w*|inference_mode|.*autocast|.*record_function|.*nvtx\.range)")
#: Decorators that do so too.
_NEUTRAL_DECORATOR = re.compile(r"(?:torch|functools)\..*|staticmethod|classmethod|.*custom_(?:fwd|op)")
#: Text without this moves no tensor to a numbered device, and need not be parsed to see.
_MAY_MOVE = re.compile(r"\.to\([^)]*cuda:|\.cuda\(\s*[^)\s]")


def switches_above(launch: Launch) -> bool:
    """Whether a caller, a decorator or a call in the launcher may have made the tensors' device current.

    Any context that is not known to be neutral may, as may a decorator that was not read. Autograd does for `backward`.
    """
    wrappers = [function for function in launch.route if chunk_of(function).name != function.name]
    above = [function for function in (*launch.stack, *wrappers) if function is not launch.stack[0]]
    decorators = (_callee(node) or n.dotted(node) for function in launch.stack for node in function.decorators)
    return (
        any(_may_be_guard(statement) for function in above for statement in n.statements(function.body))
        or sum(not _NEUTRAL_DECORATOR.fullmatch(name) for name in decorators) > len(wrappers)
        or any(chunk_of(function).uses(name) for function in launch.route for name in _MANAGES_DEVICE)
        or any(function.name == "backward" for function in launch.stack)
    )


def is_under_guard(function: n.Function, node: n.Node) -> bool:
    guards = filter(_may_be_guard, n.statements(function.body))
    return any(node in n.walk([guard]) for guard in guards)


def _may_be_guard(statement: n.Node) -> bool:
    return isinstance(statement, n.With) and not all(_NEUTRAL.fullmatch(_callee(item)) for item in statement.items)


def _callee(item: n.Node) -> str:
    call = item.value if isinstance(item, n.Assign) else item
    if not isinstance(call, n.Call):
        return ""
    return n.dotted(call.func) or (call.func.attr if isinstance(call.func, n.Attribute) else "")


def guarded_launches(block: Sequence[n.Node]) -> Iterator[tuple[n.Node, n.Call]]:
    """Each launch under a context that is named like a device guard, after that context."""
    for statement in n.walk(block):
        if isinstance(statement, n.With):
            for item in statement.items:
                if DEVICE_GUARD.search(_callee(item)) and not _NEUTRAL.fullmatch(_callee(item)):
                    yield from ((item, site) for site in sites_in(statement.body) if looks_like_launch(site))


def _is_launcher(chunk: Chunk) -> bool:
    return chunk.has_launch and not chunk.methods


def _has_guard(chunk: Chunk) -> bool:
    return any(map(DEVICE_GUARD.search, chunk.usage.contexts))


def sign_of_several_devices(chunks: Sequence[Chunk]) -> tuple[n.Node, str] | None:
    """A place in a file that shows several devices in one process, with its label."""
    parts = [part for chunk in chunks for part in (chunk, *chunk.methods)]
    with_guards = (chunk for chunk in parts if "with " in chunk.text and _is_launcher(chunk) and _has_guard(chunk))
    firsts = (next(guarded_launches(chunk.statements), None) for chunk in with_guards)
    guards = [guard for guard, _ in filter(None, firsts)]
    # One guard among many launchers mostly came with code that was taken over.
    if guards and 2 * len(guards) >= sum(map(_is_launcher, parts)):
        return guards[0], "another launch switches the device"
    # A process that sets its device and moves its tensors there has just the one.
    if not any(chunk.uses(name) for chunk in parts for name in _MANAGES_DEVICE):
        for chunk in parts:
            for call in filter(_moves_to_numbered, n.walk(chunk.statements) if _MAY_MOVE.search(chunk.text) else ()):
                return call, "a tensor goes to a numbered device"
    return None


def _moves_to_numbered(node: n.Node) -> bool:
    match node:
        case n.Call(func=n.Attribute(attr="cuda"), args=[n.Constant(value=int(number))]):
            return number > 0
        case n.Call(func=n.Attribute(attr="to")):
            return re.search(r"""["']cuda:[1-9{]""", node.text[len(node.func.text) :]) is not None
    return False


def fixed_device(storage: Storage) -> n.Node | None:
    """The `"cuda"` or `"cuda:0"` that a buffer is allocated on."""
    if storage.origin is not Origin.FRESH or not isinstance(storage.node, n.Call):
        return None
    device = next((keyword.value for keyword in storage.node.keywords if keyword.name == "device"), None)
    match device:
        case n.Constant(value=str(name)) | n.Call(args=[n.Constant(value=str(name))]) if name.startswith("cuda"):
            return device
    return None
