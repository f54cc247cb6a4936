"""Lets several rules share one answer about a launch."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from kernlint.trace import Launch

T = TypeVar("T")


def per_launch(query: Callable[[Launch], T]) -> Callable[[Launch], T]:
    @wraps(query)
    def remembered(launch: Launch) -> T:
        if query not in launch.memo:
            launch.memo[query] = query(launch)
        answer: T = launch.memo[query]
        return answer

    return remembered
