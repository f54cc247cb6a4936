"""What a run found, and what it could not check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from kernlint.finding import Finding

#: How many of the reasons for an undecided access or an unresolved launch are listed.
COMMONEST_REASONS = 15


def statistics(findings: Iterable[Finding], counts: Counter[str], reasons: Counter[str]) -> Iterator[str]:
    sections = {
        "checked": sorted(counts.items()),
        "findings": _commonest(Counter(finding.rule for finding in findings)),
        "not checked, by reason": _commonest(reasons)[:COMMONEST_REASONS],
    }
    for title, rows in sections.items():
        if rows:
            yield f"{title}:"
            yield from (f"{number:>9}  {name}" for name, number in rows)


def _commonest(counter: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counter.items(), key=lambda row: (-row[1], row[0]))
