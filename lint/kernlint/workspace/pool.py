"""Worker processes that lose no more to a crash than the task that caused it.

`concurrent.futures` will not do: one dead worker breaks its whole pool, and it cannot say which task was to blame.
"""

from __future__ import annotations

import contextlib
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import NamedTuple, TypeVar

from kernlint.workspace.crash import Crash
from kernlint.workspace.worker import ForkedWorker, FreshWorker, Job, Worker

Task = TypeVar("Task")
Answer = TypeVar("Answer")

#: Other systems cannot fork safely.
FORKS = sys.platform == "linux"
#: How many objects all forked workers may hold, at about 250 bytes each. One that passes its share is replaced.
MOST_OBJECTS = 4_000_000


class _Assignment(NamedTuple):
    worker: Worker
    lane: int
    batch: range


def run_tasks(
    work: Callable[[Task], Answer], tasks: Sequence[Task], jobs: int, batches: Iterable[range], fork: bool
) -> Generator[tuple[Task, Answer | Crash], None, None]:
    """Yields answers as they come. Close the iterator to stop the workers early.

    Each batch numbers tasks that go to a worker together. If the worker dies, they are tried again one by one.
    """
    job = Job(work, tasks)
    lanes = [deque(batches), *(deque[range]() for _ in range(jobs - 1))]
    busy: dict[Connection, _Assignment] = {}
    workers: list[Worker] = []

    def assign(worker: Worker, lane: int) -> None:
        batch = _next_in(lanes, lane)
        busy[worker.pipe] = _Assignment(worker, lane, batch)
        with contextlib.suppress(OSError):  # a worker that has died shows as such when it is waited for
            worker.pipe.send(batch)

    try:
        while any(lanes) or busy:
            while any(lanes) and len(busy) < jobs:
                with _interrupts_held():
                    workers.append(ForkedWorker(job, MOST_OBJECTS // jobs, busy) if fork else FreshWorker(job))
                assign(workers[-1], min(set(range(jobs)) - {assignment.lane for assignment in busy.values()}))
            ready = wait(list(busy))
            for pipe in [pipe for pipe in busy if pipe in ready]:
                worker, lane, batch = busy.pop(pipe)
                try:
                    answers, is_spent = pipe.recv()
                except (EOFError, OSError):
                    answers, is_spent = [_cause_of_death(worker)], True
                if len(answers) < len(batch):
                    lanes[lane] += (range(number, number + 1) for number in batch)
                    answers = []
                # A crash may have left the worker's shared state half built, so it gets no further task.
                if any(lanes) and not is_spent and not any(isinstance(answer, Crash) for answer in answers):
                    assign(worker, lane)
                else:
                    _stop(worker)
                    workers.remove(worker)
                yield from ((tasks[number], answer) for number, answer in zip(batch, answers, strict=False))
    finally:
        for worker in workers:
            _stop(worker)


def _next_in(lanes: list[deque[range]], lane: int) -> range:
    """Neighbouring tasks read the same files, so a worker keeps to one run of them, then takes half of another's."""
    own = lanes[lane]
    if not own:
        longest = max(lanes, key=len)
        own.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
    return own.popleft()


def _cause_of_death(worker: Worker) -> Crash:
    status = worker.wait()
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return Crash(f"the worker process died ({cause})")


def _stop(worker: Worker) -> None:
    """A worker writes no files, so killing it loses nothing and skips the freeing of its syntax trees."""
    worker.kill()
    worker.wait()
    worker.pipe.close()


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker inherits the mask and keeps it: z3 would catch Ctrl-C itself, and give up on its query."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
