"""Says in one line why the user's code stopped."""

from __future__ import annotations

import dis
import traceback
from pathlib import Path

_LONGEST_MESSAGE = 160


class Obstacle(Exception):
    """Something that a replay cannot do. Its message is the whole cause."""


def cause_of(error: BaseException) -> str:
    if isinstance(error, Obstacle):
        return str(error)
    message = next(iter(str(error).strip().splitlines()), "")[:_LONGEST_MESSAGE]
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if is_users(frame.f_globals)]
    place = f" at {Path(frames[-1][0].f_code.co_filename).name}:{frames[-1][1]}" if frames else ""
    return f"{type(error).__name__}{place}" + (f": {message}" if message else "")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and "can't allocate memory" in str(error))


def is_refusal(error: BaseException) -> bool:
    """Whether the user's own `assert` or `raise` turned the input down."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or isinstance(error, ImportError) or not is_users(last.tb_frame.f_globals):
        return False
    # A `RuntimeError` that is raised with no tensor in sight is about the machine.
    sees_tensor = any(hasattr(type(each), "data_ptr") for each in last.tb_frame.f_locals.values())
    if not sees_tensor and not isinstance(error, AssertionError | TypeError | ValueError):
        return False
    at_import = any(frame.f_code.co_name == "<module>" for frame, _ in traceback.walk_tb(error.__traceback__))
    return not at_import and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def is_users(names: dict[str, object]) -> bool:
    """Only the user's modules are loaded on demand, into a dict of their own kind."""
    return type(names) is not dict
