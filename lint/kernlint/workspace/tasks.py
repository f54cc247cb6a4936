"""What a worker process does."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from kernlint.finding import Finding
from kernlint.options import Options
from kernlint.project.project import Project
from kernlint.syntax.notebook import is_notebook, python_of
from kernlint.syntax.validity import syntax_error
from kernlint.workspace.codec import encode_finding
from kernlint.workspace.mentions import joined
from kernlint.workspace.notebooks import review_notebook
from kernlint.workspace.reviews import Review
from kernlint.workspace.snapshot import Inputs
from kernlint.workspace.store import digest
from kernlint.workspace.unchecked import first_jit_line

#: About one review in this many gets as far as z3.
_REVIEWS_PER_SOLVER_QUERY = 10


@dataclass(frozen=True, slots=True)
class Task:
    """Review `path` under `options`; with none, only see whether it parses."""

    root: Path
    path: Path
    options: Options | None = None


class Syntax(NamedTuple):
    """What is kept of a parse. A tuple, so that it passes through JSON as it is."""

    #: An encoded finding.
    error: dict[str, Any] | None
    jit_line: int | None


@dataclass(frozen=True, slots=True)
class Parsed:
    #: Of the bytes that were parsed.
    digest: str
    syntax: Syntax

    @staticmethod
    def of(path: Path, data: bytes, error: Finding | None = None) -> Parsed:
        return Parsed(digest(data), Syntax(encode_finding(error) if error else None, first_jit_line(path, data)))


@dataclass(frozen=True, slots=True)
class Reviewed:
    review: Review
    #: Rows for the table of mentions.
    mentions: dict[str, str]
    #: Files that the review parsed, which spares them a task of their own.
    parsed: list[Parsed]


def load_engine(reviews: int) -> None:
    """Imports what so many reviews need, so that forked workers share one copy of it."""
    from kernlint.engine.registry import installed_rules

    for module in ("kernlint.engine.review", "kernlint.syntax.parsed"):
        importlib.import_module(module)
    if reviews >= _REVIEWS_PER_SOLVER_QUERY:
        importlib.import_module("z3")
    installed_rules()


@dataclass(frozen=True, slots=True)
class Work:
    """A worker keeps its projects from task to task, since anchors share the files that they parse."""

    projects: Mapping[Path, Project]

    def __call__(self, task: Task) -> Parsed | Reviewed:
        project = self.projects[task.root]
        project.reset_log()
        data = project.data(task.path)
        if task.options is None:
            return Parsed.of(task.path, data, syntax_error(task.path, python_of(task.path, data)))

        from kernlint.engine.review import review_file

        review = review_notebook if is_notebook(task.path) else review_file
        outcome = review(project, task.path, task.options)
        inputs = Inputs.logged_by(project)
        mentions = {name: joined(project.mentions(name)) for name in inputs.names}
        sound = filterfalse(is_notebook, project.newly_found_sound())
        return Reviewed(Review.of(outcome, inputs), mentions, [Parsed.of(path, project.data(path)) for path in sound])
