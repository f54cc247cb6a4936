"""The settings that change what the analysis finds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Options:
    #: Names of the rules to run.
    rules: frozenset[str]
    #: Names of the rules that also report unchecked assumptions.
    pedantic: frozenset[str] = frozenset()
    target: str | None = None
    triton_version: tuple[int, ...] | None = None
    #: Bare or dotted names of decorators that make every tensor argument contiguous.
    contiguous_decorators: frozenset[str] = frozenset()
    #: Bare or dotted names of functions that check their tensors for contiguity, or return contiguous ones.
    contiguous_functions: frozenset[str] = frozenset()
    #: Whether witnesses carry the data that `kernlint confirm` replays.
    replays: bool = False
