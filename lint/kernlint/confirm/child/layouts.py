"""Runs a launch twice, as it is and on contiguous copies of its tensors, and compares the two."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from kernlint.confirm.child.execution import execute
from kernlint.confirm.child.launching import Launch
from kernlint.confirm.child.memory import Region
from kernlint.confirm.child.observer import Observer, Sighting
from kernlint.confirm.child.strides import Stride


def execute_and_compare(launch: Launch, report: Callable[[Sighting], None]) -> Observer:
    """A tensor is blamed if the kernel goes to other elements of it than of its copy, and that has an effect."""
    if all(each.is_contiguous() for each in launch.arguments.values() if isinstance(each, torch.Tensor)):
        return execute(launch, report)
    copies: dict[object, torch.Tensor] = {}
    packed = replace(launch, arguments={name: _packed(value, copies) for name, value in launch.arguments.items()})
    given, twin = execute(launch, report), execute(packed, lambda sighting: None)
    change = next(_changes(given, twin), None)
    for region in given.memory.regions:
        name, tensor = region.parameter, region.tensor
        strays, copy_strays = name in given.strayed, name in twin.strayed
        # If only the copy is overrun, the kernel was written for the strides that it got.
        if tensor.is_contiguous() or (copy_strays and not strays) or _same_elements(region, given, twin):
            continue
        effect = change or (strays and not copy_strays and "the kernel touches memory outside it, and not")
        if effect:
            layout = f"`{name}` has shape {tuple(tensor.shape)} and strides {tensor.stride()}"
            report(Sighting("layout", name, f"{layout}; {effect} when it is made contiguous"))
    return given


def _packed(value: Any, copies: dict[object, torch.Tensor]) -> Any:
    if isinstance(value, torch.Tensor):
        key = value.data_ptr(), value.shape, value.stride(), value.dtype
        return copies.setdefault(key, value.detach().clone(memory_format=torch.contiguous_format))
    if type(value) is tuple:
        return tuple(_packed(each, copies) for each in value)
    return value.dense if isinstance(value, Stride) else value


def _changes(given: Observer, twin: Observer) -> Iterator[str]:
    for ours, theirs in zip(given.memory.regions, twin.memory.regions, strict=True):
        if not ours.tensor.is_meta and (ours.parameter in given.written or ours.parameter in twin.written):
            a, b = (each.tensor.detach() for each in (ours, theirs))
            a, b = (each if each.is_complex() else each.double() for each in (a, b))
            # Summing in another order is no fault.
            if count := int((~torch.isclose(a, b, rtol=1e-4, atol=1e-6, equal_nan=True)).sum()):
                yield f"`{ours.parameter}` changes in {count:,} of {a.numel():,} elements"


def _same_elements(region: Region, given: Observer, twin: Observer) -> bool:
    ours, theirs = (np.concatenate([np.zeros(0, np.int64), *each.trails[region.parameter]]) for each in (given, twin))
    if ours.shape != theirs.shape:
        return False
    inside = (theirs >= 0) & (theirs < region.tensor.numel())
    return bool((ours[inside] == region.offsets[theirs[inside]]).all())
