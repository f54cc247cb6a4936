"""Which of a function's callers may show that a tensor gets to it in another layout than it needs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from kernlint.project.imports import Imports
from kernlint.syntax.chunk import Chunk
from kernlint.syntax.flow import NARROWS, SKIPS, UNPACKED, Lineage

#: The steps that may give the last dimension a stride other than 1, and those that may leave any gap.
_PART_NEIGHBOURS = frozenset({
    "transpose", "swapaxes", "swapdims", "permute", "t", "T", "mT", "expand", "expand_as", "broadcast_to", "unbind",
    "select", "as_strided", SKIPS,
})  # fmt: skip
_LEAVE_GAPS = _PART_NEIGHBOURS | {"chunk", "split", "narrow", NARROWS}


@dataclass(frozen=True, slots=True)
class Inputs:
    """The parameters of a function through which a caller may cause a fault."""

    #: None for any.
    names: frozenset[str] | None = None
    need_only_unit_stride: bool = False


def passed(caller: Chunk, callee: Chunk, inputs: Inputs) -> Lineage:
    """What the caller computes these inputs of the callee from. Where it uses another name, any call may be meant."""
    calls, names = caller.flow.calls, inputs.names
    places: set[int | str] | None = None
    if callee.name in calls and names is not None and names.issubset(callee.flow.parameters):
        positions = list(map(callee.flow.parameters.index, names))
        places = {UNPACKED, *names, *positions, *(position - 1 for position in positions if callee.owner)}
    found = Lineage()
    for arguments in [calls[callee.name]] if callee.name in calls else calls.values():
        for place, lineage in arguments.items():
            if places is None or place in places:
                found.take_in(lineage)
    return found


def makes_a_view(imports: Imports, caller: Chunk, callee: Chunk, inputs: Inputs) -> bool:
    """Whether the caller, or a function of its file, may make one of the inputs a view that does not suit it."""
    steps = passed(caller, callee, inputs).steps
    helpers = [chunk for chunk in imports.project.source(caller.path).all_chunks() if chunk.name in steps]
    views = _PART_NEIGHBOURS if inputs.need_only_unit_stride else _LEAVE_GAPS
    return not views.isdisjoint(steps) or any(not views.isdisjoint(helper.flow.returned.steps) for helper in helpers)


def handed_on(caller: Chunk, callee: Chunk, inputs: Inputs) -> Inputs:
    """The caller's own parameters that these inputs come from."""
    if inputs.names is None:
        return inputs
    names = caller.flow.inputs.intersection(passed(caller, callee, inputs).names)
    return Inputs(names - {"self"} if caller.owner else names, inputs.need_only_unit_stride)


def merged(inputs: Iterable[Inputs]) -> list[Inputs]:
    """As few as mean the same, in an order that does not vary."""
    names: dict[bool, set[str]] = {False: set(), True: set()}
    for own in inputs:
        if own.names is None:
            return [Inputs()]
        names[own.need_only_unit_stride] |= own.names
    return [Inputs(frozenset(found), need) for need, found in names.items() if found]
