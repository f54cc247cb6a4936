"""Which anchors of a project bear on the checked files, and which of them the cache can answer for.

Tracing a file to its anchors can take seconds. When the cache knows nearly every anchor of the project, it is quicker
to review the few others and see whose findings pass through the file. Both ways give the same output.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from itertools import filterfalse, islice
from pathlib import Path

from kernlint.project.reach import anchors_for
from kernlint.syntax.notebook import is_notebook
from kernlint.workspace.crash import Crash
from kernlint.workspace.reviews import Review
from kernlint.workspace.snapshot import Snapshot
from kernlint.workspace.tasks import Reviewed, Task
from kernlint.workspace.workspace import Workspace

#: Tracing more files than this reaches most of a project anyway, so all of its anchors are taken.
MOST_TRACED_FILES = 64
#: Reviewing this many anchors on the off chance costs about as much as tracing.
MOST_SPARE_REVIEWS = 16


class Plan:
    """One project's part in one pass."""

    def __init__(
        self, workspace: Workspace, files: Set[str], overlay: Mapping[Path, bytes], also_pedantic: frozenset[str]
    ) -> None:
        self.snapshot = Snapshot(workspace.index, overlay)
        self.reviews: dict[str, Review] = {}
        self.crashes: dict[str, Crash] = {}
        self._workspace = workspace
        self._files = files
        self._also_pedantic = also_pedantic
        self._looked_up: dict[str, Review | None] = {}
        self._may_hold_strangers = False

    def tasks(self, *, exact: bool) -> Iterator[Task]:
        """Takes what the cache has, and yields the reviews that are left to do.

        With `exact`, the anchors taken do not depend on the cache, so neither does the sum of their counts.
        """
        own = {file for file in self._files if self.snapshot.facts(file).is_anchor}
        for anchor in sorted(own | self._neighbours(exact)):
            if review := self._cached(anchor):
                self.reviews[anchor] = review
            else:
                yield Task(self._workspace.root, Path(anchor), self._workspace.options(anchor, self._also_pedantic))

    def accept(self, task: Task, answer: Reviewed) -> None:
        assert task.options is not None
        self.reviews[str(task.path)] = answer.review
        self.snapshot.learn(answer.mentions)
        self.snapshot.index.syntax.update({parsed.digest: parsed.syntax for parsed in answer.parsed})
        self._workspace.reviews(task.options).add(str(task.path), answer.review, self.snapshot)

    def drop_strangers(self) -> None:
        """A crash or a refusal has no findings to show whom it concerns, so only tracing can tell."""
        self.reviews = {anchor: review for anchor, review in self.reviews.items() if self._read_files(review)}
        troubled = {*self.crashes, *(anchor for anchor, review in self.reviews.items() if review.refused)} - self._files
        if self._may_hold_strangers and troubled:
            for anchor in troubled - self._traced():
                self.crashes.pop(anchor, None)
                self.reviews.pop(anchor, None)

    def _read_files(self, review: Review) -> bool:
        """A review that read none of the checked files has nothing to say of them."""
        return not self._files.isdisjoint(review.inputs.read)

    def _neighbours(self, exact: bool) -> set[str]:
        """At least the anchors outside the checked files whose findings pass through them."""
        if len(self._files) > MOST_TRACED_FILES or not any(self._other_anchors()):
            return set(self._other_anchors())
        unknown = (anchor for anchor in self._other_anchors() if not self._cached(anchor))
        if exact or any(islice(unknown, MOST_SPARE_REVIEWS, None)):
            return self._traced()
        self._may_hold_strangers = True
        return {
            anchor
            for anchor, review in self._looked_up.items()
            if not review or review.refused or not self._files.isdisjoint(review.reach)
        }

    def _traced(self) -> set[str]:
        project, anchors = self.snapshot.project, set[str]()
        for file in sorted(filterfalse(is_notebook, self._files)):
            try:
                anchors.update(map(str, anchors_for(project, Path(file))))
            except Exception as error:
                self.crashes[file] = Crash.of(error)
        self.snapshot.remember_mentions(project.log.names)
        return anchors

    def _other_anchors(self) -> Iterator[str]:
        return (file for file in self.snapshot.files() - self._files if self.snapshot.facts(file).is_anchor)

    def _cached(self, anchor: str) -> Review | None:
        if anchor not in self._looked_up:
            reviews = self._workspace.reviews(self._workspace.options(anchor, self._also_pedantic))
            self._looked_up[anchor] = reviews.find(anchor, self.snapshot)
        return self._looked_up[anchor]
