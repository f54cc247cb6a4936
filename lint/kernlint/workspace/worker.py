"""One worker process: how it is started and stopped, and the loop that runs in it."""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Protocol

from kernlint.options import RECURSION_LIMIT
from kernlint.workspace.crash import attempt

_FOLDER = Path(__file__).parent
#: What a fresh interpreter runs. Its arguments are the number of its socket, then its import path.
_START = "import sys; sys.path[:] = sys.argv[2:]; from {module} import {function} as serve; serve(int(sys.argv[1]))"


@dataclass(frozen=True, slots=True)
class Job:
    """All that a worker may be asked to do. It is then sent only the numbers of the tasks."""

    work: Callable[[Any], object]
    tasks: Sequence[object]


class Worker(Protocol):
    """Takes a range of task numbers through `pipe`, and sends back their answers and whether it is spent."""

    pipe: Connection

    def wait(self) -> int:
        """The exit status, or the negated number of the signal that ended it."""

    def kill(self) -> None: ...


class ForkedWorker:
    """Starts with all that its parent has imported and read. It is spent once it holds too much."""

    def __init__(self, job: Job, most_objects: int, other_pipes: Iterable[Connection]) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        arguments = (job, theirs, most_objects, [self.pipe, *other_pipes])
        self._process = multiprocessing.get_context("fork").Process(target=_serve_forked, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    def wait(self) -> int:
        self._process.join()
        return self._process.exitcode or 0

    def kill(self) -> None:
        self._process.kill()


class FreshWorker:
    """Has imported and read nothing yet."""

    def __init__(self, job: Job) -> None:
        self._process, self.pipe = start_interpreter(serve_fresh)
        with contextlib.suppress(OSError):  # a worker that has died shows as such when it is waited for
            self.pipe.send(job)

    def wait(self) -> int:
        return self._process.wait()

    def kill(self) -> None:
        self._process.kill()


def start_interpreter(serve: Callable[[int], None]) -> tuple[subprocess.Popen[bytes], Connection]:
    """A new Python that calls `serve` with the number of its end of the pipe.

    One that `multiprocessing` spawns would import from the working folder.
    """
    ours, theirs = socket.socketpair()
    with theirs:
        start = _START.format(module=serve.__module__, function=serve.__name__)
        command = [sys.executable, "-c", start, str(theirs.fileno()), *_import_path()]
        if sys.platform == "win32":
            theirs.set_inheritable(True)
            process = subprocess.Popen(command, cwd=_FOLDER, stdin=subprocess.DEVNULL, close_fds=False)
        else:
            process = subprocess.Popen(command, cwd=_FOLDER, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    return process, Connection(ours.detach())


def _import_path() -> list[str]:
    """Our own, without the entries that are relative to the working folder."""
    return [*filter(os.path.isabs, sys.path), str(_FOLDER.parents[1])]


def _serve_forked(job: Job, pipe: Connection, most_objects: int, inherited: Iterable[Connection]) -> None:
    _set_up_process()
    # While any copy of the parent's end is open, a worker would not notice that the parent is gone.
    for other in inherited:
        other.close()
    inherited_objects = _objects_held()
    with contextlib.suppress(EOFError, OSError):
        while True:
            answers = [attempt(job.work, job.tasks[number]) for number in pipe.recv()]
            pipe.send((answers, _objects_held() - inherited_objects > most_objects))


def _objects_held() -> int:
    """Made and not freed since the last collection. A review frees its own traces, so most are parsed source."""
    return gc.get_count()[0]


def serve_fresh(socket_number: int) -> None:
    _set_up_process()
    with Connection(socket_number) as pipe, contextlib.suppress(EOFError, OSError):
        job: Job = pipe.recv()
        while True:
            answers = [attempt(job.work, job.tasks[number]) for number in pipe.recv()]
            pipe.send((answers, False))
            gc.collect()
            gc.freeze()  # What outlives a task need not be searched again.


def _set_up_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.setrecursionlimit(RECURSION_LIMIT)
    gc.disable()
