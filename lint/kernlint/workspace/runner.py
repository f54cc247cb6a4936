"""From a set of files to every finding that passes through one of them."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

from kernlint.config.catalog import SYNTAX_ERROR
from kernlint.config.configuration import Configuration
from kernlint.options import RECURSION_LIMIT
from kernlint.project.tree import project_root
from kernlint.syntax.notebook import python_of
from kernlint.syntax.validity import is_plainly_sound
from kernlint.workspace.codec import decode_finding
from kernlint.workspace.crash import Crash, attempt
from kernlint.workspace.plan import MOST_TRACED_FILES, Plan
from kernlint.workspace.result import KERNELS, Result
from kernlint.workspace.snapshot import Snapshot
from kernlint.workspace.store import CachePolicy
from kernlint.workspace.tasks import Parsed, Reviewed, Syntax, Task, Work, load_engine
from kernlint.workspace.unchecked import unchecked_files
from kernlint.workspace.workspace import Workspace

#: Given the number of tasks, opens a display and returns the function that counts one as done.
Progress = Callable[[int], contextlib.AbstractContextManager[Callable[[], None]]]

#: The path of text that stands in for no file. Its folder does not exist, and is its whole project.
UNNAMED = Path(os.sep, "<source>", "source.py").absolute()

#: About how many files are parsed in the time that it takes to start a worker. So many go to one together.
_PARSES_PER_WORKER = 16
_SMALL_FILE_BYTES = 100_000


def no_progress(total: int) -> contextlib.AbstractContextManager[Callable[[], None]]:
    return contextlib.nullcontext(lambda: None)


@dataclass(frozen=True, slots=True)
class Focus:
    """Narrows a pass to the findings whose review starts in one of `files`."""

    files: Set[Path]
    #: If given, the findings of other rules may be missing.
    rules: frozenset[str] | None = None
    #: If given with `rules`, so may those of other kernels.
    kernels: frozenset[str] | None = None
    #: Whether the result has contracts too, whatever the settings say.
    inspects: bool = False


class Runner:
    """Serves all passes of one run, so that a later pass repeats only the reviews that its overlay changes."""

    def __init__(
        self,
        config: Configuration,
        cache: CachePolicy,
        cache_key: str,
        *,
        jobs: int,
        fork: bool = False,
        progress: Progress = no_progress,
    ) -> None:
        """With no `jobs`, this process does the work."""
        self._config = config
        self._cache = cache
        # What is refused as too deep depends on the recursion limit.
        self._cache_key = f"{cache_key} {RECURSION_LIMIT if jobs else sys.getrecursionlimit()}"
        self._jobs = jobs
        self._progress = progress
        self._fork = fork
        self._roots: dict[Path, Path] = {}
        self._workspaces: dict[Path, Workspace] = {}

    def run(
        self,
        files: Set[Path],
        overlay: Mapping[Path, bytes],
        also_pedantic: frozenset[str] = frozenset(),
        focus: Focus | None = None,
    ) -> Result:
        result = Result(files=set(files & focus.files if focus else files))
        plans: dict[Path, Plan] = {}
        tasks: list[Task] = []
        checked, chosen = self._by_root(files), self._by_root(focus.files if focus else ())
        for root, paths in checked.items():
            plan = plans[root] = self._plan(root, paths, overlay, also_pedantic)
            if focus is None:
                tasks += plan.tasks(exact=False)
            else:
                tasks += _reviews_among(chosen[root], plan, self._workspace(root), also_pedantic, focus)
            own = [path for path in paths if path in result.files]
            tasks += _parse_tasks(plan, own, result)
            result.commented |= {path for path in own if plan.snapshot.facts(str(path)).may_suppress}
        self._execute(tasks, plans, result)
        with_kernels: set[Path] = set()
        for root, plan in plans.items():
            plan.drop_strangers()
            with_kernels |= _collect(plan, files, result)
            if plan.crashes or any(review.refused for review in plan.reviews.values()):
                result.incomplete.update(checked[root])
        self._drop_unparsed(plans, result.files, result)
        for plan in plans.values():
            result.failures |= {Path(file): str(crash) for file, crash in plan.crashes.items()}
        without_kernels = {path: line for path, line in result.jit_lines.items() if path not in with_kernels}
        result.unchecked += unchecked_files(result, without_kernels)
        return result

    def near(self, files: Set[Path], overlay: Mapping[Path, bytes]) -> set[Path] | None:
        """The files, and the anchors whose findings may pass through them. None if that may be any anchor."""
        found = set(files)
        for root, paths in self._by_root(files).items():
            if len(paths) > MOST_TRACED_FILES:
                return None
            plan = self._plan(root, paths, overlay, frozenset())
            found.update(task.path for task in plan.tasks(exact=True))
            found.update(map(Path, plan.reviews))
            if plan.crashes:
                return None
        return found

    def snapshots(self, files: Iterable[Path], overlay: Mapping[Path, bytes]) -> Iterator[tuple[Snapshot, list[Path]]]:
        """Each project that holds some of the files, with those."""
        for root, paths in self._by_root(files).items():
            yield self._plan(root, paths, overlay, frozenset()).snapshot, paths

    def refresh(self) -> None:
        """Lets the next pass see what has changed on disk."""
        self._roots.clear()
        for workspace in self._workspaces.values():
            workspace.refresh()

    def save(self) -> None:
        for workspace in self._workspaces.values():
            workspace.save()

    def _by_root(self, paths: Iterable[Path]) -> defaultdict[Path, list[Path]]:
        groups = defaultdict(list)
        for path in sorted(paths, key=str):
            folder = path.parent
            if folder not in self._roots:
                self._roots[folder] = folder if path == UNNAMED else project_root(path)
            groups[self._roots[folder]].append(path)
        return groups

    def _plan(
        self, root: Path, paths: Iterable[Path], overlay: Mapping[Path, bytes], also_pedantic: frozenset[str]
    ) -> Plan:
        replaced = {path: overlay[path] for path in self._by_root(overlay)[root]}
        return Plan(self._workspace(root), set(map(str, paths)), replaced, also_pedantic)

    def _workspace(self, root: Path) -> Workspace:
        if root not in self._workspaces:
            self._workspaces[root] = Workspace(root, self._cache.store(root, self._cache_key), self._config)
        return self._workspaces[root]

    def _execute(self, tasks: Sequence[Task], plans: Mapping[Path, Plan], result: Result) -> None:
        if len(tasks) <= _PARSES_PER_WORKER:
            tasks = [task for task in tasks if not _is_settled_here(task, plans[task.root], result)]
        if not tasks:
            return
        with self._progress(len(tasks)) as advance:
            self._work_off([task for task in tasks if task.options], plans, result, advance)
            # The reviews have parsed many of the files.
            paths = self._by_root(task.path for task in tasks if not task.options)
            parses = [task for root in paths for task in _parse_tasks(plans[root], paths[root], result)]
            for _ in range(sum(map(len, paths.values())) - len(parses)):
                advance()
            self._work_off(parses, plans, result, advance)

    def _work_off(
        self, tasks: Sequence[Task], plans: Mapping[Path, Plan], result: Result, advance: Callable[[], None]
    ) -> None:
        """For reviews alone, or parses alone."""
        work = Work({root: plan.snapshot.project for root, plan in plans.items()})
        in_workers = self._jobs and tasks
        running = (
            self._in_workers(work, tasks, plans) if in_workers else ((task, attempt(work, task)) for task in tasks)
        )
        with contextlib.closing(running) as answers:
            for task, answer in answers:
                plan = plans[task.root]
                if isinstance(answer, Crash):
                    # Both tasks of a file may crash.
                    plan.crashes[str(task.path)] = min(answer, plan.crashes.get(str(task.path), answer), key=str)
                elif isinstance(answer, Parsed):
                    plan.snapshot.index.syntax[answer.digest] = answer.syntax
                    _note_syntax(task.path, answer.syntax, result)
                else:
                    plan.accept(task, answer)
                advance()

    def _in_workers(
        self, work: Work, tasks: Sequence[Task], plans: Mapping[Path, Plan]
    ) -> Generator[tuple[Task, Parsed | Reviewed | Crash], None, None]:
        from kernlint.workspace.pool import FORKS, run_tasks

        fork, size = self._fork and FORKS, 1 if tasks[0].options else _PARSES_PER_WORKER
        if fork and tasks[0].options and len(tasks) > 1:
            load_engine(len(tasks))
            for root, count in Counter(task.root for task in tasks).items():
                plans[root].snapshot.prepare(count)
        batches = [range(len(tasks))[start : start + size] for start in range(0, len(tasks), size)]
        return run_tasks(work, tasks, min(self._jobs, max(1, len(tasks) // size)), batches, fork)

    def _drop_unparsed(self, plans: Mapping[Path, Plan], parsed: Set[Path], result: Result) -> None:
        """A finding in a file that does not parse is a guess. That must not depend on whether the file was named."""
        aside = Result()
        others = self._by_root({span.path for finding in result.findings for span in finding.spans} - parsed)
        tasks = [task for root in plans for task in _parse_tasks(plans[root], others[root], aside)]
        self._execute(tasks, plans, aside)
        result.unparsed |= aside.unparsed
        result.findings = [
            finding
            for finding in result.findings
            if finding.rule == SYNTAX_ERROR or result.unparsed.isdisjoint(span.path for span in finding.spans)
        ]


def _reviews_among(
    paths: Iterable[Path], plan: Plan, workspace: Workspace, also_pedantic: frozenset[str], focus: Focus
) -> Iterator[Task]:
    """Gives the plan what the cache has of these files, and yields the reviews that are left to do."""
    for path in paths:
        if plan.snapshot.facts(str(path)).is_anchor:
            options = workspace.options(str(path), also_pedantic)
            options = replace(options, inspects=True) if focus.inspects else options
            if review := workspace.reviews(options).find(str(path), plan.snapshot):
                plan.reviews[str(path)] = review
            elif focus.rules is None:
                yield Task(workspace.root, path, options)
            else:
                yield Task(
                    workspace.root, path, replace(options, rules=options.rules & focus.rules, kernels=focus.kernels)
                )


def _parse_tasks(plan: Plan, paths: Iterable[Path], result: Result) -> list[Task]:
    """Records what is already known of the files' syntax, and returns the parses that are left to do."""
    index, tasks = plan.snapshot.index, []
    for path in paths:
        facts = plan.snapshot.facts(str(path))
        if facts.obstacle:
            result.failures[path] = facts.obstacle
        elif facts.digest in index.syntax:
            _note_syntax(path, Syntax(*index.syntax[facts.digest]), result)
        else:
            tasks.append(Task(index.root, path))
    return tasks


def _is_settled_here(task: Task, plan: Plan, result: Result) -> bool:
    """Records a small file that plainly parses, which is quicker than starting a worker for it."""
    if task.options:
        return False
    data = plan.snapshot.project.data(task.path)
    python = python_of(task.path, data)
    if len(python) > _SMALL_FILE_BYTES or not is_plainly_sound(python):
        return False
    parsed = Parsed.of(task.path, data)
    plan.snapshot.index.syntax[parsed.digest] = parsed.syntax
    _note_syntax(task.path, parsed.syntax, result)
    return True


def _note_syntax(path: Path, syntax: Syntax, result: Result) -> None:
    if syntax.jit_line:
        result.jit_lines[path] = syntax.jit_line
    if syntax.error:
        # The error is cached by content, and may have been found in a copy of the file.
        error = decode_finding(syntax.error)
        result.findings.append(replace(error, span=replace(error.span, path=path)))
        result.unparsed.add(path)


def _collect(plan: Plan, files: Set[Path], result: Result) -> set[Path]:
    """Adds the plan's outcomes to the result, and returns the anchors in which a kernel was found."""
    with_kernels = set()
    for anchor in sorted(plan.reviews):
        outcome = plan.reviews[anchor].outcome()
        result.findings += [finding for finding in outcome.findings if not files.isdisjoint(finding.files)]
        result.contracts += [
            contract for contract in outcome.contracts if any(span.path in files for span in contract.functions)
        ]
        # Which other anchors were reviewed depends on the cache, so only the checked files count.
        if Path(anchor) in files and Path(anchor) not in result.unparsed:
            result.counts += outcome.counts
            result.reasons += outcome.reasons
            result.unchecked += outcome.unchecked
        if outcome.errors:
            result.errors[Path(anchor)] = outcome.errors
        if outcome.refusals:
            result.refusals[Path(anchor)] = outcome.refusals
        if outcome.counts[KERNELS]:
            with_kernels.add(Path(anchor))
    return with_kernels
