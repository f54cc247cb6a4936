"""A progress bar that appears only at a terminal, and only once a run has proved long."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_FRAMES = 0.1


@contextlib.contextmanager
def progress_bar(total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that counts one task as done."""
    bar: Progress | None = None
    done = 0
    next_frame = time.monotonic() + QUIET_SECONDS

    def advance() -> None:
        nonlocal bar, done, next_frame
        done += 1
        if time.monotonic() >= next_frame and sys.stderr.isatty():
            next_frame = time.monotonic() + _SECONDS_BETWEEN_FRAMES
            bar = bar or stack.enter_context(_bar(total))
            bar.update(bar.task_ids[0], completed=done, refresh=True)

    with contextlib.ExitStack() as stack:
        yield advance


def _bar(total: int) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    # No refresh thread and no captured streams: workers are forked while the bar is up.
    bar = Progress(
        "Checking",
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=total)
    return bar
