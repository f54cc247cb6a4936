"""Runs one rule on one launch, and follows those of its leads that could be shown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum, auto
from typing import TypeVar

from kernlint.contracts.candidate import Candidate, Lead, Requirement, Stage
from kernlint.contracts.evidence import Evidence
from kernlint.engine.collector import Collector
from kernlint.engine.drafts import Draft, IsExposed, drafts_of
from kernlint.engine.triage import Verdict, is_ever_default
from kernlint.finding import Finding
from kernlint.project.views import Inputs
from kernlint.rule import Rule
from kernlint.trace.launch import Launch

_Result = TypeVar("_Result", bound=Finding | Candidate | Lead)


class Search(IntEnum):
    """Which callers an inquiry needs."""

    NO_CALLERS = auto()
    #: Those that may hold evidence: an entry point, a `backward`, or one that makes a view.
    LIKELY_CALLERS = auto()
    #: Only all of them together can rule a fault out.
    ALL_CALLERS = auto()


_STATED_SEARCHES = {None: Search.NO_CALLERS, "evidence": Search.LIKELY_CALLERS, "guarantees": Search.ALL_CALLERS}


class Inquiry:
    """A rule's answer about a launch under one call stack. After an internal error in the rule, the answer is empty."""

    def __init__(self, collector: Collector, rule: Rule, launch: Launch, below: Inquiry | None = None) -> None:
        """`below` is the same inquiry from one call nearer to the launch."""
        self.collector, self.rule, self.launch = collector, rule, launch
        #: The launch as its analysis root makes it from unknown arguments.
        self.at_root: Launch = below.at_root if below else launch
        self.is_pedantic = rule.name in collector.options.pedantic
        self.has_failed = False
        self._requirements: Sequence[Requirement] = below._requirements if below else ()
        self._results: list[Finding | Candidate | Lead] = []
        self._followed: dict[Lead, list[Candidate]] = {}
        with self._isolated():
            self._results = list(self._run())

    def is_about(self, launch: Launch) -> bool:
        return (self.launch.node, self.launch.kernel) == (launch.node, launch.kernel)

    def drafts(self, is_exposed: IsExposed, *, with_latent: bool, pedantic: bool) -> list[Draft]:
        with self._isolated():
            results: list[Finding | Candidate] = []
            for result in _due(self._results, with_latent):
                if not isinstance(result, Lead):
                    results.append(result)
                elif pedantic or (is_ever_default(result.evidence) and is_exposed(result.exposure)):
                    results += _due(self._follow(result), with_latent)
            # Every finding of a rule with `wants_callers` stands.
            stated_stage = Stage.MANIFEST if self.rule.wants_callers else Stage.REFUTABLE
            return drafts_of(results, stated_stage, is_exposed, pedantic=pedantic)
        return []

    def search_for_latent_faults(self, may_be_exposed: IsExposed) -> Search:
        with self._isolated():
            if self.rule.wants_callers and not self.has_failed:
                return _STATED_SEARCHES[self.rule.wants_callers(self.launch) or None]
        latent = [lead for lead in self._results if isinstance(lead, Lead) and lead.stage is Stage.LATENT]
        for lead in latent:
            # An open input needs no guarantee from callers unless one of them is an entry point, and so is likely.
            stands_anyway = lead.evidence is not Evidence.OPEN_INPUT and is_ever_default(lead.evidence)
            if self.is_pedantic or (stands_anyway and may_be_exposed(lead.exposure)):
                return Search.ALL_CALLERS
        return Search.LIKELY_CALLERS if any(map(_is_breakable, latent)) else Search.NO_CALLERS

    @property
    def breakable_inputs(self) -> set[Inputs]:
        """Those of the outermost function, for the latent faults."""
        leads = (lead for lead in self._results if isinstance(lead, Lead) and _is_breakable(lead))
        return {lead.through for lead in leads} or {Inputs()}

    def report(self, draft: Draft, verdict: Verdict) -> None:
        if self.is_pedantic or not draft.level(verdict).pedantic:
            if draft.stated_severity:
                self.collector.stating_rules.add(self.rule.name)
            with self._isolated():
                self.collector.add(self.rule, draft.finished(verdict, self.launch), self.launch)

    def _run(self) -> Iterator[Finding | Candidate | Lead]:
        if not self._requirements:
            results = list(self.rule.check(self.launch))
            self._requirements = [result for result in results if isinstance(result, Requirement)]
            yield from (result for result in results if not isinstance(result, Requirement))
        for requirement in self._requirements:
            yield from requirement.check(self.launch)

    def _follow(self, lead: Lead) -> list[Candidate]:
        if lead not in self._followed:
            self._followed[lead] = list(lead.follow())
        return self._followed[lead]

    def _isolated(self) -> AbstractContextManager[None]:
        return self.collector.isolating(self.rule, self.launch.node or self.launch.kernel, self._fail)

    def _fail(self) -> None:
        self.has_failed, self._results = True, []


def _is_breakable(lead: Lead) -> bool:
    return lead.stage is Stage.LATENT and lead.is_breakable


def _due(results: Iterable[_Result], with_latent: bool) -> list[_Result]:
    return [
        result for result in results if with_latent or isinstance(result, Finding) or result.stage is not Stage.LATENT
    ]
