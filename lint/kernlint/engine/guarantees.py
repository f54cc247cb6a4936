"""Discharges what a launcher requires, where it has no callers but the project's own and each of them sees to it."""

from __future__ import annotations

from collections.abc import Iterator

from kernlint.contracts.inference import Subject, open_subjects
from kernlint.engine.stacks import Audience, CallStack
from kernlint.interpret.interpreter import Interpreter
from kernlint.interpret.runs import run_stack
from kernlint.trace.launch import Launch

_MOST_CALLS_UP = 2
_MOST_CALLERS = 4


def guaranteed(machine: Interpreter, stack: CallStack, launch: Launch) -> set[Subject]:
    """What the launch needs as its launcher makes it, and needs under no call stack."""
    return _guaranteed(machine, stack, launch, open_subjects(launch), len(stack))


def _guaranteed(machine: Interpreter, stack: CallStack, root: Launch, wanted: set[Subject], own: int) -> set[Subject]:
    is_closed = wanted and stack.audience is Audience.NOBODY and len(stack) < own + _MOST_CALLS_UP
    callers = stack.live_callers() if is_closed else []
    if not 0 < len(callers) <= _MOST_CALLERS:
        return set()
    found = set(wanted)
    for above in map(stack.under, callers):
        launches = list(_launches(machine, above, root, own))
        if not launches:
            return set()
        left = found & set[Subject]().union(*map(open_subjects, launches))
        found -= left - _guaranteed(machine, above, root, left, own)
    return found


def _launches(machine: Interpreter, stack: CallStack, root: Launch, own: int) -> Iterator[Launch]:
    run = run_stack(machine, stack.functions, [root.node] if root.node else [], own, reads_all=True)
    for launch in run.launches:
        if launch.kernel is root.kernel:
            if len(launch.body.untraced) > len(root.body.untraced):
                return  # The caller passes something that was not understood to be a tensor.
            yield launch
