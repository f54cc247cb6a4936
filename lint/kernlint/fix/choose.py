"""Which fixes can be applied together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Set
from pathlib import Path

from kernlint.finding import Edit, Finding, Fix, Span


def applicable(findings: Iterable[Finding], files: Set[Path], *, unsafe: bool) -> list[Fix]:
    """The fixes that are allowed, and that edit nothing but `files`."""
    fixes = (finding.fix for finding in findings if finding.fix and finding.fix.edits)
    return [fix for fix in fixes if (fix.safe or unsafe) and all(edit.span.path in files for edit in fix.edits)]


def compatible(fixes: Iterable[Fix]) -> tuple[list[Fix], dict[Path, set[Edit]]]:
    """The fixes taken, first come first served, and their edits. Two fixes may share an edit, such as an import."""
    taken = []
    edits: defaultdict[Path, set[Edit]] = defaultdict(set)
    for fix in fixes:
        own = [edit for edit in fix.edits if edit not in edits[edit.span.path]]
        if not any(_collide(edit.span, other.span) for edit in own for other in edits[edit.span.path]):
            taken.append(fix)
            for edit in own:
                edits[edit.span.path].add(edit)
    return taken, {path: own for path, own in edits.items() if own}


def _collide(one: Span, other: Span) -> bool:
    """Touching counts: two insertions at one point have no right order."""
    first, second = sorted((one, other))
    return (second.line, second.column) <= (first.end_line, first.end_column)
