"""The quick run of bench/differential.py."""

from __future__ import annotations

from bench.differential import LEAST_SHARE_FOUND, compare
from bench.differential_programs import generate


def test_witnesses_reproduce_and_most_faults_are_found():
    tally = compare(range(40))
    assert tally.programs["faulty"] and tally.programs["sound"]
    assert tally.unreproduced == []
    assert tally.share_found >= LEAST_SHARE_FOUND, tally.misses


def test_a_seed_decides_the_program():
    assert generate(7) == generate(7)
    assert len({generate(seed) for seed in range(200)}) > 190
