"""What the tests that `--write-tests` writes call."""

from __future__ import annotations

import atexit
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kernlint.confirm.confirmation import REPLAY_JOB, Route
from kernlint.confirm.sandbox import JobFailed, Limits, Sandbox


def assert_fixed(replay: Mapping[str, Any], route: Route, *, beside: str) -> None:
    """Passes if the fault is gone or the launcher turns the input down. Paths start at the folder of `beside`."""
    __tracebackhide__ = True
    folder = Path(beside).resolve().parent
    request = {"replay": with_paths(replay, lambda path: str((folder / path).resolve())), "route": route}
    try:
        answer = _sandbox().call(REPLAY_JOB, request | {"anywhere": True})
    except JobFailed as failure:
        raise AssertionError(f"the {route} did not run: {failure}") from None
    if answer["outcome"] == "seen":
        raise AssertionError(answer["text"])


def with_paths(data: Any, change: Callable[[str], str]) -> Any:
    """A copy of a replay with each path of a source file changed."""
    if isinstance(data, Mapping):
        is_place = isinstance(data.get("path"), str) and isinstance(data.get("line"), int)
        return {
            key: change(each) if is_place and key == "path" else with_paths(each, change) for key, each in data.items()
        }
    return [with_paths(each, change) for each in data] if isinstance(data, list) else data


@functools.cache
def _sandbox() -> Sandbox:
    sandbox = Sandbox(Limits())
    atexit.register(sandbox.close)
    return sandbox
