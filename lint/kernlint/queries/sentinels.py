"""The negative values that a kernel's own tests show an index table to hold, such as -1 for an empty slot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from kernlint.queries.address import Plain
from kernlint.queries.memo import per_launch
from kernlint.symbolic.logic import Cond, comparisons, equal, less
from kernlint.symbolic.rewrite import operations
from kernlint.symbolic.terms import ZERO, Kind, Op, Term
from kernlint.trace import Launch


@dataclass(frozen=True, slots=True)
class Sentinel:
    entry: Term
    #: That the entry is the sentinel.
    holds: Cond
    #: False if the caller picks the value, which may then be a valid index.
    is_negative: bool


def unguarded_sentinels(plain: Plain) -> Iterator[Sentinel]:
    """The entries that the address is built from as they are, although they are tested elsewhere."""
    if not plain.offset.kinds & Kind.LOADED:
        return
    tested_here = set(operations(plain.guard))
    for sentinel in _sentinels(plain.launch):
        if any(atom in plain.offset.atoms and atom not in tested_here for atom in sentinel.entry.atoms):
            yield sentinel


@per_launch
def _sentinels(launch: Launch) -> list[Sentinel]:
    body = launch.body
    choices = (each.tile.args[0].cond for each in body.operations if each.tile.op == "where" and each.tile.args)
    conds = [*(each.guard for each in body.accesses), *map(body.final, filter(None, choices))]
    tests = dict.fromkeys(test for cond in conds if cond.kinds & Kind.LOADED for test in comparisons(cond))
    return list(filter(None, map(_sentinel_in, tests)))


def _sentinel_in(test: Cond) -> Sentinel | None:
    entries = [atom for atom in test.term.atoms if isinstance(atom, Op) and atom.name == "loaded"]
    if len(entries) != 1:
        return None
    entry = entries[0].term
    if test.op == ">=":
        return Sentinel(entry, equal(entry, -1), True) if test.term in (entry, ZERO - entry - 1) else None
    for value in (entry - test.term, entry + test.term):
        if not value.kinds & (Kind.DEVICE | Kind.DATA) and value.low < 0:
            return Sentinel(entry, equal(entry, value) & less(entry, ZERO), value.high < 0)
    return None
