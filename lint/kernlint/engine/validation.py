"""Caller validation: asks the rules about a launcher's launches, and again from its callers for a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from kernlint.contracts.candidate import Stage
from kernlint.engine.collector import PAST_A_LIMIT, Collector, Topic
from kernlint.engine.drafts import Draft, IsExposed
from kernlint.engine.inquiry import Inquiry, Search
from kernlint.engine.stacks import Audience, CallStack
from kernlint.engine.triage import Confirmed, Limit, Refuted, Unknown, Verdict
from kernlint.finding import Span
from kernlint.interpret.interpreter import Interpreter
from kernlint.interpret.machine import Run
from kernlint.interpret.runs import run_stack
from kernlint.project.reach import CALLER_DEPTH
from kernlint.project.sites import Definition
from kernlint.project.views import merged
from kernlint.rule import Rule
from kernlint.solver.terms import Kind
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk
from kernlint.trace.launch import Launch
from kernlint.trace.tile import Tile

#: How many call stacks one launcher is run from. Past that, the verdict is unknown.
MOST_STACKS = 24
#: After this many call stacks, a finding that one of them has confirmed is not asked about again.
THOROUGH_STACKS = 4


@dataclass(frozen=True, slots=True)
class _Question:
    """An inquiry whose answer callers may still change."""

    inquiry: Inquiry
    search: Search = Search.NO_CALLERS
    #: The places of the refutable faults at the analysis root, which a caller can only confirm. Empty if it has none.
    places: frozenset[Span] = frozenset()
    #: Where each of those faults is, as seen from this call stack.
    faults: tuple[Span, ...] = ()

    def drafts(self, is_exposed: IsExposed, *, with_latent: bool) -> list[Draft]:
        drafts = self.inquiry.drafts(is_exposed, with_latent=with_latent, pedantic=self.inquiry.is_pedantic)
        return [draft for draft in drafts if not self.places or self.places & draft.occurrences]

    @property
    def topic(self) -> Topic:
        return Topic(self.inquiry.rule.name, self.inquiry.launch.kernel.name, len(self.faults))

    @property
    def is_undecided(self) -> bool:
        """Whether an empty answer from this call stack would not show that the faults are gone."""
        return bool(self.places) and (self.inquiry.has_failed or self.inquiry.launch.body.solver.gave_up > 0)


@dataclass(slots=True)
class _Visit:
    """One call stack, and what was asked from it."""

    stack: CallStack
    inquiries: list[Inquiry]
    #: The visits to its callers, if all were followed and together they can refute a fault.
    guarantors: list[_Visit] = field(default_factory=list)

    def refutes(self, inquiry: Inquiry, draft: Draft) -> bool:
        """Whether some caller gets to the launch, and none gets there with the fault."""
        answers = [
            (visit, answer)
            for visit in self.guarantors
            for answer in visit.inquiries
            if answer.rule is inquiry.rule and answer.is_about(inquiry.launch)
        ]
        return bool(answers) and all(
            not visit.shows(answer, draft) or visit.refutes(answer, draft) for visit, answer in answers
        )

    def shows(self, inquiry: Inquiry, draft: Draft) -> bool:
        """Whether the fault is there from this call stack. An unchecked input is, with or without evidence."""
        if len(inquiry.launch.body.untraced) > len(inquiry.at_root.body.untraced):
            return True  # The caller passes something that was not understood to be a tensor.
        drafts = inquiry.drafts(self.stack.is_exposed, with_latent=True, pedantic=draft.stage is not Stage.REFUTABLE)
        # A caller's gate is taken to be there for a reason.
        standing = (other for other in drafts if draft.is_gated or not other.is_gated)
        return inquiry.has_failed or any(draft.occurrences.intersection(other.finding.spans) for other in standing)


class CallerValidation:
    """For the launch sites of one launcher. Findings go to the collector."""

    def __init__(self, machine: Interpreter, rules: list[Rule], sites: list[n.Call], collector: Collector) -> None:
        self.machine, self.rules, self.sites, self.collector = machine, rules, sites, collector
        #: The limits on the number of callers and of call stacks that left some out, in order.
        self.limits_hit: dict[Limit, None] = {}
        self._stacks_run = 0
        #: How many functions of a call stack it takes to make the launch at all.
        self._root_depth = 0

    def start(self, root: Sequence[Definition], run: Run) -> None:
        """`run` is from the analysis root, the last of these functions."""
        self._root_depth = len(root)
        launches = [launch for launch in run.launches if self.machine.options.covers(launch.kernel.name)]
        inquiries = [Inquiry(self.collector, rule, launch) for launch in launches for rule in self.rules]
        self._visit(CallStack(self.machine.imports, root), run, [_Question(inquiry) for inquiry in inquiries])

    def start_from_callers(self, launcher: Sequence[Definition], sites: list[n.Call]) -> Run:
        """For launches of a kernel that the launcher is handed, each caller is an analysis root."""
        whole = Run()
        for caller in CallStack(self.machine.imports, launcher).callers():
            run = run_stack(self.machine, [*launcher, caller], sites)
            self.start([*launcher, caller], run)
            whole.launches += run.launches
        return whole

    def _visit(self, stack: CallStack, run: Run, questions: list[_Question]) -> _Visit:
        """Asks from the call stack, then from its callers, and gives verdicts if the call stack may end here."""
        visit = _Visit(stack, [question.inquiry for question in questions])
        answered = [self._ask(question, stack) for question in questions]
        pending = [question for question in answered if question.search is not Search.NO_CALLERS]
        if len(stack) == self._root_depth:
            pending = [question for question in pending if self.collector.takes_up(question.topic)]
        if not pending:
            return visit
        if stack.audience is Audience.OP_USERS:
            pending = [replace(question, search=Search.ALL_CALLERS) for question in pending]
        limit = self._visit_callers(visit, run, pending)
        if limit or stack.audience is not Audience.NOBODY or not stack.has_callers:
            for question in pending:
                for draft in question.drafts(stack.is_exposed, with_latent=True):
                    question.inquiry.report(draft, _verdict(visit, question.inquiry, draft, limit))
        return visit

    def _ask(self, question: _Question, stack: CallStack) -> _Question:
        """Reports what is manifest, and says what is left for callers to decide."""
        inquiry = question.inquiry
        drafts = question.drafts(stack.may_be_exposed, with_latent=False)
        for draft in drafts:
            if draft.stage is Stage.MANIFEST:
                inquiry.report(draft, Confirmed())
        refutable = [draft.finding for draft in drafts if draft.stage is Stage.REFUTABLE]
        if refutable or question.is_undecided:
            places = question.places or frozenset(span for finding in refutable for span in finding.spans)
            return _Question(inquiry, Search.ALL_CALLERS, places, tuple(finding.span for finding in refutable))
        search = inquiry.search_for_latent_faults(stack.may_be_exposed)
        return _Question(inquiry, search if search is Search.NO_CALLERS else max(search, question.search))

    def _visit_callers(self, visit: _Visit, run: Run, pending: list[_Question]) -> Limit | None:
        """The limit that kept a caller with a say from being followed, if any."""
        stack, needs_all = visit.stack, _needs_all_callers(pending)
        if len(stack) > CALLER_DEPTH:
            if stack.has_callers:
                self.limits_hit[Limit.STACK_DEPTH] = None
            return Limit.STACK_DEPTH
        if stack.has_too_many_callers:
            self.limits_hit[Limit.CALLER_COUNT] = None
        if self._stacks_run >= MOST_STACKS:
            if stack.has_callers:
                self.limits_hit[Limit.STACK_COUNT] = None
            return Limit.STACK_COUNT
        above: list[_Visit | Limit] = []
        for caller in stack.live_callers(partial(_has_a_say, stack, pending)):
            asked = [question for question in pending if not self._is_settled(question)]
            if _has_a_say(stack, asked, caller.chunk):
                above.append(self._visit_caller(stack.under(caller), asked, run))
            else:
                above.append(Limit.STACK_COUNT)
        if limits := [outcome for outcome in above if isinstance(outcome, Limit)]:
            return limits[0]
        if needs_all and not above:
            return Limit.UNREADABLE_CALLER
        if needs_all and stack.audience is not Audience.ANYONE:
            visit.guarantors = [outcome for outcome in above if isinstance(outcome, _Visit)]
        return None

    def _is_settled(self, question: _Question) -> bool:
        """Whether its faults are all reported already, and enough call stacks were run to give them routes."""
        rule = question.inquiry.rule
        is_reported = all(self.collector.has_default_finding(rule, span) for span in question.faults)
        has_routes = self._stacks_run >= THOROUGH_STACKS or not self.collector.needs_routes
        return has_routes and bool(question.faults) and is_reported

    def _visit_caller(self, stack: CallStack, pending: list[_Question], below: Run) -> _Visit | Limit:
        self._stacks_run += 1
        run = self._run_from(stack, pending, below)
        if run is None:
            return Limit.UNREADABLE_CALLER
        questions = [
            replace(question, inquiry=Inquiry(self.collector, question.inquiry.rule, launch, question.inquiry))
            for launch, question in _matched(pending, run)
        ]
        visit = self._visit(stack, run, questions)
        # A caller that the interpreter or the solver could make nothing of has guaranteed nothing.
        if _hides_numbers(pending, run) or any(question.is_undecided for question in questions):
            return Limit.UNREADABLE_CALLER
        return visit

    def _run_from(self, stack: CallStack, pending: list[_Question], below: Run) -> Run | None:
        """None if the interpreter does not get from the outermost function to the launcher.

        A caller is first run without its long helpers and other launchers, and again with them if that hides a number.
        """
        callee, caller = stack.functions[-2:]
        sites = [site for site in self.sites if any(question.inquiry.launch.node is site for question in pending)]
        # What a run from one call below or through this same call needed, this one is likely to need too.
        is_likely = below.reads_all or (caller.node, callee.node) in self.machine.needs_full_run
        run = below
        for reads_all in (True,) if is_likely and any(question.places for question in pending) else (False, True):
            try:
                run = run_stack(
                    self.machine, stack.functions, sites, self._root_depth, reads_all=reads_all, likeliest_rank=run.rank
                )
            except PAST_A_LIMIT as error:
                self.collector.refuse(caller.chunk, caller.node.name, error)
                return None
            if callee.node not in run.entered or (not run.launches and run.wrong_rank):
                return None
            if not _hides_numbers(pending, run):
                break
            self.machine.needs_full_run.add((caller.node, callee.node))
        return run


def _verdict(visit: _Visit, inquiry: Inquiry, draft: Draft, limit: Limit | None) -> Verdict:
    """On a fault that is there from a call stack which may end at this visit."""
    verdict = _verdict_unless_refuted(visit, draft, limit)
    # Refuting can take solver work, and changes nothing for a finding that is pedantic as it is.
    if not draft.level(verdict).pedantic and visit.refutes(inquiry, draft):
        return Refuted()
    return verdict


def _verdict_unless_refuted(visit: _Visit, draft: Draft, limit: Limit | None) -> Verdict:
    stack = visit.stack
    if not stack.has_callers or stack.audience in (Audience.USERS, Audience.ANYONE):
        return Confirmed()
    if stack.audience is Audience.OP_USERS and visit.guarantors:
        return Confirmed()
    if limit is Limit.STACK_DEPTH and draft.stage is Stage.REFUTABLE:
        return Confirmed()  # It has got past the checks of `CALLER_DEPTH` callers.
    return Unknown(limit or (Limit.CALLER_COUNT if stack.has_too_many_callers else Limit.UNSEEN_CALLERS))


def _needs_all_callers(questions: list[_Question]) -> bool:
    return any(question.search is Search.ALL_CALLERS for question in questions)


def _has_a_say(stack: CallStack, questions: list[_Question], caller: Chunk) -> bool:
    if _needs_all_callers(questions):
        return True
    inputs = merged(own for question in questions for own in question.inquiry.breakable_inputs)
    return any(stack.may_hold_evidence(caller, own) for own in inputs)


def _matched(questions: list[_Question], run: Run) -> list[tuple[Launch, _Question]]:
    """Each launch that a caller makes, with each rule's question about that launch."""
    matches = {
        (launch, question.inquiry.rule.name): (launch, question)
        for launch in run.launches
        for question in questions
        if question.inquiry.is_about(launch)
    }
    return list(matches.values())


def _hides_numbers(questions: list[_Question], run: Run) -> bool:
    """Whether a number that a faulty launch works out from its arguments now comes from code that was not read."""
    return any(
        question.places and not _unread_arguments(launch) <= _unread_arguments(question.inquiry.at_root)
        for launch, question in _matched(questions, run)
    )


def _unread_arguments(launch: Launch) -> set[str]:
    terms = ((name, given.value.term) for name, given in launch.arguments.items() if isinstance(given.value, Tile))
    return {name for name, term in terms if term and term.kinds & Kind.OPAQUE}
