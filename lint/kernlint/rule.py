"""The API that rules are written against."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    group: str
    #: Markdown. The first line is the summary.
    page: str
    check: Callable[..., object]
