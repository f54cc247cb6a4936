"""Tries each fix before it is offered: a review of the edited code must lose a finding and gain none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import replace

from kernlint.engine.outcome import Outcome
from kernlint.finding import Finding
from kernlint.project.project import Project
from kernlint.syntax.collisions import compatible
from kernlint.syntax.splice import SpliceError, splice

#: Reviews the kernels of some findings, with their launches, in an edited project and without `--pedantic`.
#: It may leave out the findings of other rules that were there before.
Review = Callable[[Project, Sequence[Finding]], Outcome]
_Tally = Counter[tuple[str | None, str]]


def with_checked_fixes(
    findings: Sequence[Finding], project: Project, review: Review, trusted: Set[str]
) -> list[Finding]:
    """A finding whose fix fails keeps its help. Notes and assumptions are too many to review twice.

    The fixes of the `trusted` rules stand as their authors wrote them.
    """
    shown = [finding for finding in findings if not finding.pedantic]
    pending = [finding for finding in shown if finding.fix and finding.kernel and finding.severity != "note"]
    pending = [finding for finding in pending if finding.rule not in trusted]
    check = _Check(project, review, _tally(shown))
    failed = set()
    while pending:
        taken = compatible(finding.fix for finding in pending if finding.fix)[0]
        batch = [finding for finding in pending if finding.fix in taken]
        pending = [finding for finding in pending if finding.fix not in taken]
        suspects = check.unhelped(batch)
        per_kernel = Counter(finding.kernel for finding in batch)
        # Where a kernel had several fixes, only trying each alone shows which is to blame.
        failed |= {id(finding) for finding in suspects if per_kernel[finding.kernel] == 1 or check.unhelped([finding])}
    return [replace(finding, fix=None) if id(finding) in failed else finding for finding in findings]


class _Check:
    def __init__(self, project: Project, review: Review, before: _Tally) -> None:
        self.project, self.review, self.before = project, review, before

    def unhelped(self, fixed: Sequence[Finding]) -> list[Finding]:
        """Those whose kernel, with all these fixes applied, has more findings of some rule than should be left."""
        edits = compatible(finding.fix for finding in fixed if finding.fix)[1]
        try:
            contents = {path: splice(self.project.data(path), own) for path, own in edits.items()}
        except SpliceError:
            return list(fixed)
        edited = self.project.with_contents(contents)
        if not all(edited.source(path).chunks for path in contents):
            return list(fixed)
        outcome = self.review(edited, fixed)
        surplus = _tally(outcome.findings) - (self.before - _tally(fixed))
        kernels = {kernel for kernel, _ in surplus}
        return [finding for finding in fixed if finding.kernel in kernels]


def _tally(findings: Sequence[Finding]) -> _Tally:
    return Counter((finding.kernel, finding.rule) for finding in findings if finding.severity != "note")
