"""Watches the memory accesses of one launch. It knows addresses and values, and nothing of how a finding came about."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernlint.confirm.child.causes import is_users
from kernlint.confirm.child.launching import Program
from kernlint.confirm.child.memory import Flags, Integers, Memory, Region
from kernlint.report.prose import counted

Place = tuple[str, int]


@dataclass(frozen=True, slots=True)
class Sighting:
    kind: str
    parameter: str
    text: str
    #: The line of the access. None for what is seen of a launch as a whole.
    place: Place | None = None
    writes: bool = False
    #: Whether a stray went below the tensor's first element.
    before: bool = False


class Observer:
    def __init__(self, grid: Program, report: Callable[[Sighting], None]) -> None:
        self.memory = Memory()
        #: By parameter, the offsets that its accesses went to, in order.
        self.trails: defaultdict[str, list[Integers]] = defaultdict(list)
        self.written: defaultdict[str, set[int]] = defaultdict(set)
        self.strayed: set[str] = set()
        #: By parameter, the elements that a load or an atomic met before any store of this launch.
        self.read_first: defaultdict[str, set[int]] = defaultdict(set)
        #: Why the absence of a fault proves nothing, if it does not.
        self.doubt = ""
        self._rank = max((axis + 1 for axis, extent in enumerate(grid) if extent > 1), default=1)
        self._report = report
        #: Who first stored what at each address: for each line, and under None for all lines.
        self._stores: defaultdict[Place | None, dict[int, tuple[Program, int]]] = defaultdict(dict)
        self.begin((0, 0, 0))

    def begin(self, program: Program) -> None:
        self._program = program
        self._loaded: set[int] = set()
        self._wrap = ""
        self._may_hold_lock = False

    def wrapped(self, text: str) -> None:
        self._wrap = self._wrap or text

    def access(
        self, kind: str, pointers: Integers, live: Flags, width: int, values: Any = None
    ) -> tuple[Integers, Flags]:
        """Records a "load", "store", "atomic" or "lock", and gives the real addresses and the lanes to perform."""
        real, allowed, traced = pointers.copy(), np.zeros_like(live), 0
        self._may_hold_lock |= kind == "lock"
        for region, lanes in self.memory.split(pointers, live):
            distance = pointers[lanes] - region.base
            elements = distance // region.width
            inside = region.holds(elements) & region.holds((distance + width - 1) // region.width)
            traced += len(elements)
            self.trails[region.parameter].append(elements)
            if not inside.all():
                self._stray(region, elements[~inside], writes=kind != "load")
            real[lanes] = region.address + distance
            allowed[lanes] = inside & (not region.tensor.is_meta)
            addresses = (region.address + distance[inside]).tolist()
            touched = set(elements[inside].tolist())
            if kind != "store":
                self.read_first[region.parameter] |= touched.difference(self.written.get(region.parameter, ()))
            if kind == "load":
                self._loaded.update(addresses)
                continue
            parts = range(max(1, width // region.width))
            self.written[region.parameter].update(element + part for element in touched for part in parts)
            if kind == "store" and not self._may_hold_lock:
                bits = np.ascontiguousarray(values[lanes][inside]).view(f"u{values.itemsize}")
                self._stored(region, dict(zip(addresses, bits.tolist(), strict=True)))
        if traced < live.sum():  # Such lanes are neither performed nor judged.
            self.doubt = "it follows pointers that it loads from memory"
        return real, allowed

    def _name(self, program: Program) -> str:
        return str(program[0] if self._rank == 1 else program[: self._rank])

    def _stray(self, region: Region, elements: Integers, *, writes: bool) -> None:
        self.strayed.add(region.parameter)
        sides = {
            "before the start of": elements < 0,
            "past the end of": elements >= region.span,
            "between the elements of": (elements >= 0) & (elements < region.span),
        }
        for side, lanes in sides.items():
            if count := len(np.unique(elements[lanes])):
                action = f"{'wrote' if writes else 'read'} {counted(count, 'element')} {side} `{region.parameter}`"
                action += f", which has {region.tensor.numel():,}"
                program, place = f"program {self._name(self._program)}", _place()
                before = side.startswith("before")
                self._report(Sighting("stray", region.parameter, f"{program} {action}", place, writes, before))
                if self._wrap:
                    text = f"{program} computed {self._wrap} in 32 bits, and {action}"
                    self._report(Sighting("wrap", region.parameter, text, place, writes, before))

    def _stored(self, region: Region, stores: dict[int, int]) -> None:
        place = _place()
        for earlier in (self._stores[place], self._stores[None]):
            clashes: dict[tuple[str, str], tuple[Program, int]] = {}
            for address, bits in stores.items():
                first, old = earlier.setdefault(address, (self._program, bits))
                if first == self._program:
                    earlier[address] = first, bits
                elif address in self._loaded:
                    clashes.setdefault(("race", "both wrote {}, the second after reading it"), (first, address))
                elif old != bits:
                    clashes.setdefault(("race", "stored different values in {}"), (first, address))
                else:
                    clashes.setdefault(("repeat", "stored the same value in {}"), (first, address))
            for (kind, what), (first, address) in clashes.items():
                element = f"element {(address - region.address) // region.width} of `{region.parameter}`"
                text = f"programs {self._name(first)} and {self._name(self._program)} {what.format(element)}"
                self._report(Sighting(kind, region.parameter, text, place, writes=True))


def _place() -> Place | None:
    frame: Any = sys._getframe()
    while frame and not is_users(frame.f_globals):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else None
