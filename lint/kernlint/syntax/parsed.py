"""The nodes of one chunk, made as late as possible: a function's body when it is read, a position when it is shown."""

from __future__ import annotations

from functools import partial

from kernlint.syntax import nodes as n
from kernlint.syntax.depth import check_depth
from kernlint.syntax.lower import Range, lower
from kernlint.syntax.positions import Positions
from kernlint.syntax.prose import compact
from kernlint.syntax.trees import indentation


class Unparsable(Exception):
    """libcst refuses a few things that Python takes, such as `(x): int = 1`."""


class Parsed:
    def __init__(self, chunk: n.Locator, lines: list[str], body_row: int | None) -> None:
        self._chunk = chunk
        self._lines = [line.lstrip("\f") for line in lines]
        #: Each run of rows that has been lowered, by its first row.
        self._positions: dict[int, Positions] = {}
        self._count = 0
        if body_row is None:
            self.statements = self._lower(0, self._lines)
            return
        self.statements = self._lower(0, [*self._lines[:body_row], f"{indentation(self._lines[body_row])}pass"])
        if self.statements and isinstance(function := self.statements[0], n.Function):
            function.defer(partial(self._lower, body_row, self._lines[body_row:]))

    def range_of(self, index: int) -> Range:
        """In rows of the chunk, and in columns that leave out leading form feeds."""
        begin, positions = next(run for run in self._positions.items() if index in run[1].lowered.indices)
        row, column, end_row, end_column = positions.range_of(index)
        return begin + row, column, begin + end_row, end_column

    def _lower(self, begin: int, lines: list[str]) -> list[n.Node]:
        text = "\n".join(lines)
        check_depth(text)
        # libcst would make several nodes of each line break and comment.
        lowered = lower(compact(text), self._chunk, self._count) or lower(text, self._chunk, self._count)
        if lowered is None:
            raise Unparsable
        self._positions[begin] = Positions(self._chunk, lines, lowered)
        self._count = lowered.indices.stop
        return lowered.nodes
