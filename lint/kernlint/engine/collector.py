"""Gathers what one review yields: findings, refusals and internal errors."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kernlint.finding import Finding, Span, rank
from kernlint.interpret.machine import OutOfSteps
from kernlint.options import Options
from kernlint.project.project import Project
from kernlint.project.reach import HELPER_DEPTH, is_anchor
from kernlint.rule import Rule
from kernlint.solver.solve import OutOfSearches
from kernlint.syntax.chunk import Chunk, chunk_of
from kernlint.syntax.nodes import Node
from kernlint.syntax.parsed import Unparsable
from kernlint.trace.launch import Launch

_CAUSES: dict[type[Exception], str] = {
    OutOfSteps: "takes too many steps",
    OutOfSearches: "takes too much solver work",
    RecursionError: "is nested too deeply",
    Unparsable: "has syntax too unusual",
    OverflowError: "computes numbers too large",
}
#: What is raised past a limit on the analysis.
PAST_A_LIMIT = tuple(_CAUSES)


class Topic(NamedTuple):
    """What callers are asked about a launch, in terms that an edit elsewhere leaves the same."""

    rule: str
    kernel: str
    #: How many the launcher shows by itself.
    faults: int


class Collector:
    """Keeps each finding once, with every route that leads to it."""

    def __init__(self, project: Project, options: Options, answered: Set[Topic] | None = None) -> None:
        """A review that only checks a fix is given the topics that callers have `answered` before the edit."""
        self.project, self.options = project, options
        #: Without, one call stack that confirms a finding is enough.
        self.needs_routes = answered is None
        self.topics: set[Topic] = set()
        self._answered = answered or frozenset()
        self._found: dict[tuple[str, Span], Finding] = {}
        #: The default findings that a launcher shows with no caller.
        self._at_launcher: set[tuple[str, Span]] = set()
        #: The rules that yield whole findings, as those of other packages do.
        self.stating_rules: set[str] = set()
        #: What passed a limit on the analysis, in order.
        self.refusals: dict[str, None] = {}
        #: The internal errors of rules, in order.
        self.errors: dict[str, None] = {}

    def takes_up(self, topic: Topic) -> bool:
        """Notes the topic, and says whether callers must be asked."""
        self.topics.add(topic)
        return topic not in self._answered

    def refuse(self, chunk: Chunk, name: str, error: Exception) -> None:
        cause = _CAUSES[type(error)]
        self.refusals[f"{chunk.path.name}:{chunk.first_line}: `{name}` {cause} to analyse, and was not checked"] = None

    @contextmanager
    def isolating(self, rule: Rule, subject: Node, on_error: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Records an internal error in a rule's code, so that it costs that rule on that subject and no more."""
        try:
            yield
        except PAST_A_LIMIT:
            raise
        except Exception as error:
            raised_at = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error} ({Path(raised_at.filename).name}, line {raised_at.lineno})"
            self.errors[f"{subject.span.path.name}:{subject.span.line}: rule `{rule.name}` failed with {cause}"] = None
            on_error()

    def add(self, rule: Rule, finding: Finding, launch: Launch | None = None) -> None:
        new = replace(finding, rule=rule.name)
        if launch:
            new = replace(new, kernel=launch.kernel.name, route=self._route(launch) if rule.subject == "launch" else ())
        if not new.pedantic and (launch is None or len(launch.stack) <= 1):
            self._at_launcher.add((new.rule, new.span))
        old = self._found.get((new.rule, new.span), new)
        best = min(old, new, key=rank)
        routes = {span for version in (old, new) if version.pedantic == best.pedantic for span in version.route}
        self._found[new.rule, new.span] = replace(best, route=tuple(sorted(routes)))

    def has_default_finding(self, rule: Rule, span: Span) -> bool:
        return (rule.name, span) in self._found and not self._found[rule.name, span].pedantic

    def found_from_callers(self) -> list[Finding]:
        """The default findings that it took a caller to show."""
        return [found for key, found in self._found.items() if not found.pedantic and key not in self._at_launcher]

    def findings(self) -> list[Finding]:
        return sorted(self._found.values(), key=lambda finding: (finding.span, finding.rule))

    def _route(self, launch: Launch) -> tuple[Span, ...]:
        helpers = [function for function in launch.route if not is_anchor(self.project, chunk_of(function).path)]
        called = [function for function, depth in launch.body.functions.items() if depth <= HELPER_DEPTH]
        return tuple(chunk_of(function).span for function in (*launch.stack, launch.kernel, *helpers, *called))
