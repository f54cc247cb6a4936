"""A review frees what it made, so that a worker need not search for cycles."""

import gc

from command_programs import TWO_FAULTS
from engine_harness import review, write_project

from kernlint.solver.terms import Term
from kernlint.trace.launch import Launch
from kernlint.trace.tile import Tile


def traces_alive():
    return sum(type(each) in (Launch, Tile) or (type(each) is Term and bool(each.vars)) for each in gc.get_objects())


def test_no_trace_outlives_its_review(tmp_path):
    project = write_project(tmp_path, {"ops.py": TWO_FAULTS})
    gc.collect()
    before = traces_alive()
    gc.disable()
    try:
        outcome = review(project, tmp_path / "ops.py")
        after = traces_alive()
    finally:
        gc.enable()
    assert (len(outcome.findings), after) == (2, before)
