"""Which anchors of a project bear on the checked files, and which of them the cache can answer for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from kernlint.run.crash import Crash
from kernlint.run.reviews import Review
from kernlint.run.snapshot import Snapshot
from kernlint.run.tasks import Reviewed, Task
from kernlint.run.workspace import Workspace
from kernlint.source.reach import anchors_for

#: Tracing more files than this to their anchors reaches most of a project anyway, so all anchors are taken.
MOST_TRACED_FILES = 200


class Plan:
    """One project's part in one pass."""

    def __init__(self, workspace: Workspace, overlay: Mapping[Path, bytes], also_pedantic: frozenset[str]) -> None:
        self.snapshot = Snapshot(workspace.index, overlay)
        self.reviews: dict[str, Review] = {}
        self.crashes: dict[Path, Crash] = {}
        self._workspace = workspace
        self._also_pedantic = also_pedantic
        self._looked_up: dict[str, Review | None] = {}

    def anchors(self, files: Set[str]) -> set[str]:
        """Every anchor whose findings may pass through one of the files."""
        own = {file for file in files if self.snapshot.facts(file).is_anchor}
        if len(files) > MOST_TRACED_FILES:
            return own | set(self._other_anchors(files))
        if not any(self._other_anchors(files)):
            return own
        project = self.snapshot.project
        for path in map(Path, sorted(files)):
            try:
                own |= {str(anchor) for anchor in anchors_for(project, path)}
            except Exception as error:
                self.crashes[path] = Crash.of(error)
        self.snapshot.remember_mentions(project.log.names)
        return own

    def bystanders_only(self, files: Set[str]) -> bool:
        """Whether the cache shows that no anchor outside `files` has anything to say of them, which saves tracing."""
        reviews = map(self._cached, self._other_anchors(files))
        return all(review and not review.refused and files.isdisjoint(review.reach) for review in reviews)

    def tasks(self, anchors: Set[str]) -> Iterator[Task]:
        """Takes what the cache has, and yields the reviews that are left to do."""
        for anchor in sorted(anchors):
            if review := self._cached(anchor):
                self.reviews[anchor] = review
            else:
                yield Task(self._workspace.root, Path(anchor), self._workspace.options(anchor, self._also_pedantic))

    def accept(self, task: Task, answer: Reviewed) -> None:
        assert task.options is not None
        self.reviews[str(task.path)] = answer.review
        self.snapshot.mentions.table.update(answer.mentions)
        self._workspace.reviews(task.options).add(str(task.path), answer.review, self.snapshot)

    def _other_anchors(self, files: Set[str]) -> Iterator[str]:
        return (file for file in self.snapshot.files() - files if self.snapshot.facts(file).is_anchor)

    def _cached(self, anchor: str) -> Review | None:
        if anchor not in self._looked_up:
            reviews = self._workspace.reviews(self._workspace.options(anchor, self._also_pedantic))
            self._looked_up[anchor] = reviews.find(anchor, self.snapshot)
        return self._looked_up[anchor]
