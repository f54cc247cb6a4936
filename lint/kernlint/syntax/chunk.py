"""Cuts a file into top-level statements and methods, so that libcst parses only the ones that are needed."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from kernlint.finding import Span
from kernlint.syntax import trees
from kernlint.syntax.flow import Flow, flow_of
from kernlint.syntax.outline import Outline, outline_of
from kernlint.syntax.prose import blank
from kernlint.syntax.usage import Usage, usage_of

if TYPE_CHECKING:
    from kernlint.syntax import nodes as n
    from kernlint.syntax.parsed import Parsed

#: Text without either holds no launch, and need not be parsed to see.
_MAY_LAUNCH = (re.compile(r"\][\s)\\]*\("), re.compile(r"grid\w*\s*[\]=]"))


class Form(Enum):
    FUNCTION = auto()
    CLASS = auto()
    #: Nothing but `import` statements.
    IMPORT = auto()
    #: `if __name__ == ...`
    MAIN_BLOCK = auto()
    OTHER = auto()
    #: A whole file that Python's parser refuses for its depth. Reading its statements raises `RecursionError`.
    TOO_DEEP = auto()


@dataclass(eq=False)
class Chunk:
    """One top-level statement, or one method of a top-level class. A class's own chunk leaves its methods out.

    No tree of the standard library is kept, as one takes a hundred times the memory of its text.
    """

    path: Path
    first_line: int
    #: Up to the next chunk, so with any comments that follow.
    lines: list[str] = field(repr=False)
    #: How many of them reach to the end of the code.
    length: int
    form: Form
    outline: Outline = field(repr=False)
    #: That of a function or class.
    name: str = ""
    bases: tuple[str, ...] = ()
    #: The row at which a function's body starts, if it has rows of its own.
    body_row: int | None = None
    owner: Chunk | None = field(default=None, repr=False)
    methods: list[Chunk] = field(default_factory=list, repr=False)

    @property
    def is_import(self) -> bool:
        return self.form is Form.IMPORT

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def code(self) -> str:
        """The text without comments and with every string emptied, for a rule's `spelled` pattern."""
        return blank(self.text).replace("\f", "")

    @cached_property
    def usage(self) -> Usage:
        try:
            return usage_of(trees.parse_block(self.lines))
        except RecursionError:
            return Usage()

    @cached_property
    def flow(self) -> Flow:
        try:
            return flow_of(trees.parse_block(self.lines))
        except RecursionError:
            return Flow()

    @property
    def names(self) -> Counter[str]:
        """How often each identifier occurs, the chunk's own name included."""
        return self.usage.names

    def uses(self, name: str) -> bool:
        """Whether `name` is among `names`. It spares the parse of text that lacks it."""
        return name in self.text and name in self.usage.names

    @cached_property
    def dotted_names(self) -> frozenset[str]:
        """Each name and chain of attributes on a name. `a.b.c` gives `a`, `a.b` and itself."""
        spellings = {*self.usage.called, *self.usage.values, *self.usage.assigned}
        return frozenset(part for spelling in spellings for part in accumulate(spelling.split("."), "{}.{}".format))

    @cached_property
    def has_launch(self) -> bool:
        """Whether it has a call that is spelled like a launch, be that of a kernel or not."""
        text = self.text.lower()
        return any(pattern.search(text) for pattern in _MAY_LAUNCH) and bool(self.usage.sites)

    @property
    def statements(self) -> list[n.Node]:
        """Raises `Unparsable` if libcst cannot parse the chunk, or for a function its head."""
        if self.form is Form.TOO_DEEP:
            raise RecursionError("the file is nested too deeply to parse")
        return self._parsed.statements

    @property
    def span(self) -> Span:
        last = self.length - 1
        return Span(self.path, self.first_line, 1, self.first_line + last, len(self.lines[last]) + 1)

    def span_of(self, index: int) -> Span:
        row, column, end_row, end_column = self._range(index)
        return Span(self.path, self.first_line + row, column + 1, self.first_line + end_row, end_column + 1)

    def text_of(self, index: int) -> str:
        row, column, end_row, end_column = self._range(index)
        return "\n".join([*self.lines[row:end_row], self.lines[end_row][:end_column]])[column:]

    def _range(self, index: int) -> tuple[int, int, int, int]:
        row, column, end_row, end_column = self._parsed.range_of(index)
        return row, column + _form_feeds(self.lines[row]), end_row, end_column + _form_feeds(self.lines[end_row])

    @cached_property
    def _parsed(self) -> Parsed:
        from kernlint.syntax.parsed import Parsed  # Importing libcst takes longer than a run that needs no parse.

        return Parsed(self, self.lines[: self.length], self.body_row)


def _form_feeds(line: str) -> int:
    return len(line) - len(line.lstrip("\f"))


def reusing(chunks: list[Chunk], earlier: Iterable[Chunk]) -> list[Chunk]:
    """The chunks of an edited file, with those that it had before where nothing has changed: they may be parsed."""
    before = {(chunk.first_line, chunk.text): chunk for chunk in earlier if not chunk.methods}
    return [chunk if chunk.methods else before.get((chunk.first_line, chunk.text), chunk) for chunk in chunks]


def cut(path: Path, text: str) -> list[Chunk] | None:
    """The top-level chunks of a file, or None if it is not Python."""
    lines = text.split("\n")
    try:
        block = trees.parse(text)
    except RecursionError:
        return [Chunk(path, 1, lines, len(lines), Form.TOO_DEEP, Outline())]
    return None if block is None else list(_Cutter(path, lines, ":=" in text).chunks(block, len(lines)))


@dataclass(frozen=True, slots=True)
class _Cutter:
    path: Path
    lines: list[str]
    may_hold_walrus: bool

    def chunks(self, block: Sequence[ast.stmt], end: int) -> Iterator[Chunk]:
        for line, stop in self._with_stops(block, end):
            first = line.statements[0]
            yield self._class(first, line, stop) if isinstance(first, ast.ClassDef) else self._chunk(line, stop)

    def _with_stops(self, block: Sequence[ast.stmt], end: int) -> Iterator[tuple[trees.Line, int]]:
        """Each line of the block, with the row at which the next begins."""
        lines = trees.lines_of(block, self.lines)
        return zip(lines, [*(line.begin for line in lines[1:]), end], strict=False)

    def _chunk(self, line: trees.Line, stop: int) -> Chunk:
        outline = outline_of(line.statements, may_hold_walrus=self.may_hold_walrus)
        lines, first = self.lines[line.begin : stop], line.statements[0]
        chunk = Chunk(self.path, line.begin + 1, lines, line.end - line.begin, _form(line.statements), outline)
        if isinstance(first, trees.DEFINITIONS):
            chunk.name = first.name
        if isinstance(first, trees.FUNCTIONS) and trees.starts_its_row(first.body[0], self.lines):
            chunk.body_row = trees.first_row(first.body[0], self.lines) - line.begin
        return chunk

    def _class(self, definition: ast.ClassDef, line: trees.Line, stop: int) -> Chunk:
        """Each method leaves a `pass` and empty lines behind."""
        members = list(self._with_stops(definition.body, stop))
        definition.body = [member for member in definition.body if not isinstance(member, trees.FUNCTIONS)]
        owner = self._chunk(line, stop)
        owner.bases = tuple(map(trees.dotted, definition.bases))
        for member, member_stop in members:
            if isinstance(member.statements[0], trees.FUNCTIONS):
                method = self._chunk(member, member_stop)
                method.owner = owner
                owner.methods.append(method)
                row, count = member.begin - line.begin, len(method.lines)
                owner.lines[row : row + count] = [trees.indentation(method.lines[0]) + "pass", *[""] * (count - 1)]
                if member_stop == stop:
                    owner.length = row + 1
        return owner


def _form(statements: Sequence[ast.stmt]) -> Form:
    match statements[0]:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return Form.FUNCTION
        case ast.ClassDef():
            return Form.CLASS
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return Form.MAIN_BLOCK
    is_import = all(isinstance(statement, (ast.Import, ast.ImportFrom)) for statement in statements)
    return Form.IMPORT if is_import else Form.OTHER


def chunk_of(node: n.Node) -> Chunk:
    assert isinstance(node.chunk, Chunk)
    return node.chunk
