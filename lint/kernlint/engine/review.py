"""Reviews one file: its launches, its kernels on their own, and its device queries."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kernlint.contracts.candidate import Stage
from kernlint.contracts.evidence import Exposure
from kernlint.contracts.inference import contract_of
from kernlint.engine.collector import PAST_A_LIMIT, Collector, Topic
from kernlint.engine.coverage import count_accesses
from kernlint.engine.drafts import drafts_of
from kernlint.engine.fix_checks import with_checked_fixes
from kernlint.engine.guarantees import guaranteed
from kernlint.engine.inquiry import Inquiry
from kernlint.engine.inspection import with_findings
from kernlint.engine.outcome import Outcome
from kernlint.engine.registry import installed_rules
from kernlint.engine.shared_helpers import verdict_without_launch
from kernlint.engine.stacks import CallStack
from kernlint.engine.triage import Confirmed, Limit
from kernlint.engine.validation import CallerValidation
from kernlint.finding import Finding, Unchecked
from kernlint.interpret import runs
from kernlint.interpret.interpreter import Interpreter
from kernlint.interpret.machine import Run
from kernlint.interpret.refinement import MAX_RANK
from kernlint.options import Options
from kernlint.project.imports import Imports, Place
from kernlint.project.project import Project
from kernlint.project.reach import may_define_kernel
from kernlint.project.references import references_to
from kernlint.project.sites import Definition, definitions, looks_like_launch, may_launch, sites_in
from kernlint.rule import Rule, Subject
from kernlint.solver.logic import FALSE
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk, Form
from kernlint.trace.launch import DeviceQuery, Launch
from kernlint.trace.values import Kernel

_CONTRADICTED = "no input was found that passes all the checks before it"
_UNUSED = "nothing launches or calls it, and with no program id it may be a helper that takes tiles"
_NO_RANK = f"no ranks were found for its tensors, of up to {MAX_RANK} dimensions, that get to the launch"


def review_file(project: Project, path: Path, options: Options) -> Outcome:
    """The result depends only on the options and on what the project's log records."""
    review = _Review(project, path, options)
    outcome = review.run()
    if options.pedantic and (doubted := review.collector.found_from_callers()):
        outcome.findings = _levelled(outcome.findings, doubted, project, path, options)
    outcome.contracts = [with_findings(found, outcome.findings) for found in outcome.contracts]

    def again(edited: Project, fixed: Sequence[Finding]) -> Outcome:
        kernels, rules = frozenset(finding.kernel or "" for finding in fixed), {finding.rule for finding in fixed}
        narrowed = replace(options, pedantic=frozenset(), replays=False, inspects=False, kernels=kernels)
        answered = {topic for topic in review.collector.topics if topic.rule not in rules}
        return _Review(edited, path, narrowed, answered).run(lambda chunk: any(map(chunk.uses, kernels)))

    outcome.findings = with_checked_fixes(outcome.findings, project, again, review.collector.stating_rules)
    return outcome


def _levelled(
    findings: list[Finding], doubted: list[Finding], project: Project, path: Path, options: Options
) -> list[Finding]:
    """`--pedantic` follows more callers. What only those show is pedantic, whatever its evidence."""
    routes = {span for finding in doubted for span in finding.route}
    plain = replace(options, pedantic=frozenset(), replays=False, inspects=False)
    by_default = _Review(project, path, plain).run(lambda chunk: chunk.span in routes).findings
    extra = {(finding.rule, finding.span) for finding in doubted} - {(f.rule, f.span) for f in by_default}
    return [replace(f, pedantic=True) if (f.rule, f.span) in extra else f for f in findings]


class _Review:
    def __init__(self, project: Project, path: Path, options: Options, answered: Set[Topic] | None = None) -> None:
        self.imports, self.source = Imports(project), project.source(path)
        self.machine = Interpreter(self.imports, options)
        self.rules = [rule for name, rule in installed_rules().items() if name in options.rules]
        self.collector = Collector(project, options, answered)
        self.outcome = Outcome()
        self.launched: set[n.Function] = set()

    def run(self, is_wanted: Callable[[Chunk], bool] = lambda _: True) -> Outcome:
        chunks = list(filter(is_wanted, self.source.all_chunks()))
        for chunk in chunks:
            if may_launch(self.imports, chunk):
                with self._within_limits(chunk, chunk.name or "the top level"):
                    self._review_launchers(chunk)
        for chunk in chunks:
            if may_define_kernel(chunk):
                with self._within_limits(chunk, chunk.name or "the top level"):
                    self._review_kernels(chunk)
        self._review_queries(chunks)
        self.outcome.findings = self.collector.findings()
        self.outcome.refusals, self.outcome.errors = list(self.collector.refusals), list(self.collector.errors)
        self.machine.close()
        return self.outcome

    @contextmanager
    def _within_limits(self, chunk: Chunk, name: str) -> Iterator[None]:
        try:
            yield
        except PAST_A_LIMIT as error:
            self.collector.refuse(chunk, name, error)
            before, self.machine = self.machine, Interpreter(self.imports, self.machine.options)
            self.machine.queries = before.queries

    def _review_launchers(self, chunk: Chunk) -> None:
        if _runs_at_import(chunk) and (sites := sites_in(chunk.statements)):
            with self._within_limits(chunk, "the top level"):
                run = runs.run_top_level(self.machine, chunk, sites)
                self._validation([]).start([], run)
                self._count(run, [site for site in sites if looks_like_launch(site)], "in a script")
        for definition in definitions(chunk):
            if (sites := sites_in(definition.node.body)) and not runs.as_kernel(self.machine, definition):
                with self._within_limits(chunk, definition.node.name):
                    self._review_launcher(definition, sites)

    def _rules_about(self, subject: Subject) -> list[Rule]:
        return [rule for rule in self.rules if rule.subject == subject]

    def _validation(self, sites: list[n.Call]) -> CallerValidation:
        return CallerValidation(self.machine, self._rules_about("launch"), sites, self.collector)

    def _review_launcher(self, launcher: Definition, sites: list[n.Call]) -> None:
        root = [launcher, launcher.outermost] if launcher.outer else [launcher]
        run = runs.run_stack(self.machine, root, sites)
        if launcher.outer and launcher.node not in run.entered:
            root, run = [launcher], runs.run_stack(self.machine, [launcher], sites)
        reached = {launch.node for launch in run.launches}
        known = [site for site in sites if site in reached or runs.names_kernel(self.machine, launcher, site)]
        handed = [site for site in sites if site not in known and looks_like_launch(site)]
        validation = self._validation(sites)
        validation.start(root, run)
        self._count(run, known, _NO_RANK if run.wrong_rank else "no path reaches the launch", root)
        if handed:
            self._count(validation.start_from_callers(root, handed), handed, "the kernel is not known")
        if validation.limits_hit:
            if validation.limits_hit.keys() - {Limit.STACK_DEPTH}:
                self.outcome.reasons["launcher: too many callers to follow them all"] += 1
            span, reason = launcher.node.span, "; ".join(limit.value for limit in validation.limits_hit)
            self.outcome.unchecked.append(Unchecked("launcher", span.path, span.line, launcher.node.name, reason))

    def _count(self, run: Run, sites: list[n.Call], reason: str, root: Sequence[Definition] = ()) -> None:
        launches = {launch.node: launch for launch in reversed(run.launches)}
        self.launched.update(launch.kernel for launch in run.launches)
        for site in sites:
            self.outcome.counts["launches"] += 1
            if site in launches and self._is_possible(launches[site]):
                self.outcome.counts["launches resolved"] += 1
                self._describe(launches[site], root)
            else:
                cause = _CONTRADICTED if site in launches else reason
                self.outcome.reasons[f"launch: {cause}"] += 1
                kernel = site.func.value if isinstance(site.func, n.Subscript) else site.func
                self.outcome.unchecked.append(Unchecked("launch", site.span.path, site.span.line, kernel.text, cause))

    def _is_possible(self, launch: Launch) -> bool:
        """Under facts that contradict each other, every access would count as safe."""
        return not launch.options.covers(launch.kernel.name) or FALSE not in launch.body.facts

    def _review_kernels(self, chunk: Chunk) -> None:
        for definition in definitions(chunk):
            if kernel := runs.as_kernel(self.machine, definition):
                self._review_kernel(definition, kernel)
        for kernel in runs.kernels_made_by_calls(self.machine, chunk) if _runs_at_import(chunk) else ():
            self._review_kernel(Definition(kernel.function.node), kernel)

    def _review_kernel(self, definition: Definition, kernel: Kernel) -> None:
        self.outcome.counts["kernels"] += 1
        chunk, node = definition.chunk, definition.node
        if runs.is_gluon(self.machine, kernel):
            reason = "it is Gluon, of which only the operations that Triton also has are checked"
            self.outcome.unchecked.append(Unchecked("kernel", node.span.path, node.span.line, node.name, reason))
        rules = [rule for rule in self._rules_about("kernel") if not rule.spelled or rule.spelled.search(chunk.code)]
        is_unused = node not in self.launched and self._is_unused(definition)
        is_bare = is_unused and chunk.uses("program_id")
        if is_bare:
            rules += self._rules_about("launch")
        elif is_unused and (chunk.uses("load") or chunk.uses("store")) and not runs.is_gluon(self.machine, kernel):
            self.outcome.unchecked.append(Unchecked("kernel", node.span.path, node.span.line, node.name, _UNUSED))
        if (rules or is_bare) and self.machine.options.covers(node.name):
            launch = runs.on_its_own(self.machine, kernel)
            for rule in rules:
                inquiry = Inquiry(self.collector, rule, launch)
                for draft in inquiry.drafts(_without_callers, with_latent=True, pedantic=inquiry.is_pedantic):
                    inquiry.report(draft, verdict_without_launch(self.imports, launch, draft.finding.span))
            if is_bare:
                self._describe(launch)

    def _describe(self, launch: Launch, root: Sequence[Definition] = ()) -> None:
        if launch.options.covers(launch.kernel.name):
            count_accesses(launch, self.outcome)
            if launch.options.inspects:
                by_callers = guaranteed(self.machine, CallStack(self.imports, root), launch)
                self.outcome.contracts.append(contract_of(launch, by_callers))

    def _is_unused(self, definition: Definition) -> bool:
        """Whether no code launches, calls or holds a kernel that touches memory. Such code might guarantee more."""
        name, chunk = definition.node.name, definition.chunk
        may_touch_memory = any(map(chunk.uses, ("program_id", "load", "store")))
        if definition.owner or definition.outer or not may_touch_memory or chunk.names[name] > 1:
            return False
        return all(use.chunk is chunk for use in references_to(self.imports, Place(chunk.path, name)))

    def _review_queries(self, chunks: list[Chunk]) -> None:
        rules = self._rules_about("device query")
        if rules and any(chunk.uses("triton") for chunk in chunks):
            for chunk in filter(_queries_device, chunks):
                with self._within_limits(chunk, chunk.name or "the top level"):
                    if _runs_at_import(chunk):
                        runs.run_top_level(self.machine, chunk, [])
                    else:
                        for definition in definitions(chunk):
                            runs.run_stack(self.machine, [definition], [])
        for query in self.machine.queries:
            for rule in rules:
                with self.collector.isolating(rule, query.node):
                    self._review_query(rule, query)

    def _review_query(self, rule: Rule, query: DeviceQuery) -> None:
        results, pedantic = list(rule.check(query)), rule.name in self.collector.options.pedantic
        for draft in drafts_of(results, Stage.MANIFEST, _without_callers, pedantic=pedantic):
            self.collector.add(rule, draft.finished(Confirmed(), None))


def _runs_at_import(chunk: Chunk) -> bool:
    return chunk.form not in (Form.FUNCTION, Form.CLASS)


def _queries_device(chunk: Chunk) -> bool:
    """Inside a function, only Triton's driver matters: it alone has keys that some vendors lack."""
    uses_driver = chunk.uses("driver") and chunk.uses("active")
    asks_for_properties = chunk.uses("get_device_properties") or chunk.uses("get_device_capability")
    return uses_driver or (asks_for_properties and (_runs_at_import(chunk) or chunk.uses("driver")))


def _without_callers(needed: Exposure) -> bool:
    return needed is Exposure.ANY_FUNCTION
