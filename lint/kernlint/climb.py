"""Runs the rules on a launcher's launches, and again from its callers to see what they guarantee."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from kernlint.finding import MASKED_HERE, SAME_HERE, SEVERITIES, Finding, Span
from kernlint.interpret.interpreter import Interpreter
from kernlint.interpret.machine import Run
from kernlint.interpret.runs import run_chain
from kernlint.options import Options
from kernlint.rule import Need, Rule
from kernlint.source import nodes as n
from kernlint.source.callers import Callers, callers_of, may_hold_evidence
from kernlint.source.chunk import Chunk, chunk_of
from kernlint.source.project import Project
from kernlint.source.reach import CALLER_DEPTH, ENTRY_DEPTH, HELPER_DEPTH, is_anchor
from kernlint.source.sites import Definition
from kernlint.symbolic.terms import Kind
from kernlint.trace import Context, Launch

#: How many chains of callers one launcher is run from. Past that, callers count as unknown.
MOST_CHAINS = 24


class Findings:
    """Collects findings, each once, with every route that leads to it."""

    def __init__(self, project: Project, options: Options) -> None:
        self.project, self.options = project, options
        self._found: dict[tuple[str, Span], Finding] = {}

    def check(self, rule: Rule, launch: Launch) -> list[Finding]:
        launch.pedantic = rule.name in self.options.pedantic
        return [each for each in rule.check(launch) if launch.pedantic or not each.pedantic]

    def add(self, rule: Rule, launch: Launch, findings: Sequence[Finding]) -> None:
        for each in findings:
            self._keep(replace(each, rule=rule.name, kernel=launch.kernel.name, route=self._route(rule, launch)))

    def add_plain(self, rule: Rule, findings: Iterable[Finding]) -> None:
        for each in findings:
            self._keep(replace(each, rule=rule.name))

    def all(self) -> list[Finding]:
        return sorted(self._found.values(), key=lambda each: (each.span, each.rule))

    def _keep(self, new: Finding) -> None:
        old = self._found.get((new.rule, new.span), new)
        best = min(old, new, key=lambda each: (each.pedantic, SEVERITIES.index(each.severity)))
        routes = {span for each in (old, new) if each.pedantic == best.pedantic for span in each.route}
        self._found[new.rule, new.span] = replace(best, route=tuple(sorted(routes)))

    def _route(self, rule: Rule, launch: Launch) -> tuple[Span, ...]:
        if rule.subject == "kernel":
            return ()
        helpers = [each for each in launch.route if not is_anchor(self.project, chunk_of(each).path)]
        called = [each for each, depth in launch.body.functions.items() if depth <= HELPER_DEPTH]
        return tuple(chunk_of(each).span for each in (*launch.context.chain, launch.kernel, *helpers, *called))


@dataclass(frozen=True, slots=True)
class _Open:
    """A rule's verdict on a launch, which callers may still change."""

    rule: Rule
    launch: Launch
    need: Need
    #: The places of what was found. A caller can only confirm these.
    places: frozenset[Span] | None


class Climb:
    def __init__(self, machine: Interpreter, rules: list[Rule], sites: list[n.Call], findings: Findings) -> None:
        self.machine, self.rules, self.sites, self.findings = machine, rules, sites, findings
        self.chains = self.own = 0

    def start(self, chain: list[Definition], run: Run) -> None:
        self.own = len(chain)
        self._visit(
            chain, run, [_Open(rule, launch, "evidence", None) for launch in run.launches for rule in self.rules]
        )

    def start_from_callers(self, chain: list[Definition], sites: list[n.Call]) -> Run:
        """For launches of a kernel that the launcher is handed, each caller is where the analysis starts."""
        whole = Run()
        for caller in self._callers(chain).functions():
            run = run_chain(self.machine, [*chain, caller], sites)
            self.start([*chain, caller], run)
            whole.launches += run.launches
        return whole

    def _callers(self, chain: list[Definition]) -> Callers:
        if not chain or chain[-1].outer:
            return Callers(unknown=True)
        return callers_of(self.machine.imports, chain[-1])

    def _visit(self, chain: list[Definition], run: Run, work: list[_Open]) -> None:
        pending = []
        for each in work:
            rule, launch = each.rule, each.launch
            launch.context = Context(tuple(link.node for link in chain), is_last=False, inputs=run.inputs)
            found = self._check(each)
            if rule.wants_callers:
                self.findings.add(rule, launch, found)
                if need := rule.wants_callers(launch):
                    pending.append(_Open(rule, launch, need, None))
            elif found or (each.places and launch.body.solver.gave_up):
                places = each.places or frozenset(span for finding in found for span in finding.spans)
                pending.append(_Open(rule, launch, "guarantees", places))
        if not pending:
            return
        callers = self._callers(chain)
        can_climb = len(chain) <= CALLER_DEPTH and self.chains < MOST_CHAINS
        is_last = callers.is_entry or callers.unknown or not callers.references or not can_climb
        every = any(each.need == "guarantees" for each in pending)

        def is_wanted(chunk: Chunk) -> bool:
            return can_climb and (every or may_hold_evidence(self.machine.imports, chunk, ENTRY_DEPTH - len(chain)))

        functions = [each for each in callers.functions(is_wanted) if each not in chain]
        followed = [self._climb([*chain, caller], pending, run) for caller in functions]
        if is_last or not all(followed) or (every and not followed):
            self._settle(pending, callers, is_too_deep=len(chain) > CALLER_DEPTH)

    def _climb(self, chain: list[Definition], pending: list[_Open], below: Run) -> bool:
        """Looks again from one more caller. False if the interpreter did not get from there to the launcher."""
        self.chains += 1
        sites = [site for site in self.sites if any(each.launch.node is site for each in pending)]
        # What the run from one call below needed, this one is likely to need too.
        run = below
        for reads_all in (True,) if below.reads_all and any(each.places for each in pending) else (False, True):
            run = run_chain(self.machine, chain, sites, self.own, reads_all=reads_all, likeliest_rank=run.rank)
            if chain[-2].node not in run.entered or (not run.launches and run.wrong_rank):
                return False
            work = _carried_over(pending, run)
            unread = [each.launch for each in work if each.places and _is_blurred(each.launch)]
            if not unread:
                break
        self._visit(chain, run, work)
        # A caller that the interpreter or the solver could make nothing of has guaranteed nothing.
        return not unread and not any(each.places and each.launch.body.solver.gave_up for each in work)

    def _check(self, item: _Open) -> list[Finding]:
        found = self.findings.check(item.rule, item.launch)
        return [each for each in found if item.places is None or not item.places.isdisjoint(_occurrences(each))]

    def _settle(self, pending: list[_Open], callers: Callers, *, is_too_deep: bool) -> None:
        for each in pending:
            launch = each.launch
            launch.context = replace(launch.context, from_entry=callers.is_entry, is_last=True)
            found = self._check(each)
            # A caller that shows the fault reports it itself. One that was not followed may well rule it out.
            has_stood_up = is_too_deep and not each.rule.wants_callers
            if callers.references and not callers.is_open and not has_stood_up:
                found = [each if _stands_alone(each) else replace(each, pedantic=True) for each in found]
                found = [each for each in found if launch.pedantic or not each.pedantic]
            self.findings.add(each.rule, launch, found)


def _stands_alone(finding: Finding) -> bool:
    """Whether the kernel itself prepares for the input elsewhere, which it would not if its callers ruled it out."""
    return any(each.label == MASKED_HERE for each in finding.related)


def _occurrences(finding: Finding) -> list[Span]:
    """Where the fault is. From a caller, another of these places may come first."""
    return [finding.span, *(each.span for each in finding.related if each.label == SAME_HERE)]


def _carried_over(pending: list[_Open], run: Run) -> list[_Open]:
    """The same questions, about the same launches as a caller makes them."""
    work = {}
    for launch in run.launches:
        for each in pending:
            if (each.launch.node, each.launch.kernel) == (launch.node, launch.kernel):
                launch.own = each.launch.own or each.launch
                work[each.rule.name, launch] = replace(each, launch=launch)
    return list(work.values())


def _is_blurred(launch: Launch) -> bool:
    """Whether a number that the launcher works out from its arguments now comes from code that was not read."""

    def unread(each: Launch) -> set[str]:
        terms = ((name, getattr(given.value, "term", None)) for name, given in each.arguments.items())
        return {name for name, term in terms if term and term.kinds & Kind.OPAQUE}

    return not unread(launch) <= unread(launch.own or launch)
