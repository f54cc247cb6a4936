"""Cuts a file into top-level statements and methods, so that libcst parses only the ones that are needed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kernlint.finding import Span
from kernlint.source import nodes as n

_STRING_OR_COMMENT = re.compile(
    r"#[^\n]*"
    r'|"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""'
    r"|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''"
    r'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
    r"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'",
    re.DOTALL,
)
_CONTINUES = re.compile(r"(?:else|elif|except|finally)\b")
_DEFINITION = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_SEPARATOR = re.compile(r"[,:;]|(?<![=!<>])=(?!=)")
_OPERATOR = re.compile(r"[-+*/%|&^<>@.~(\[]|\b(?:and|or|not|if)\b")
MOST_OPERATORS = 1000
_WORD = re.compile(r"[^\W\d]\w*")


def blank(text: str) -> str:
    """The text without comments and with every string emptied. Each line keeps its number."""

    def replace(found: re.Match[str]) -> str:
        breaks = found[0].count("\n")
        return "" if found[0][0] == "#" else "(" + "\n" * breaks + ")" if breaks else '""'

    return _STRING_OR_COMMENT.sub(replace, text)


@dataclass(eq=False)
class Chunk:
    """One top-level statement, or one method of a top-level class. A class's own chunk leaves its methods out."""

    path: Path
    first_line: int
    lines: list[str] = field(repr=False)
    #: The lines as `blank` leaves them, for searches.
    code: str = field(repr=False)
    #: "def", "class", or "" for any other statement.
    kind: str = ""
    name: str = ""
    owner: Chunk | None = field(default=None, repr=False)
    methods: list[Chunk] = field(default_factory=list, repr=False)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.code))

    @cached_property
    def statements(self) -> list[n.Node]:
        """Empty if the chunk does not parse."""
        from kernlint.source.lower import lower  # Importing libcst takes longer than a run that needs no parse.

        if len(self.code) > MOST_OPERATORS and _nesting(self.code) > MOST_OPERATORS:
            raise RecursionError("an expression is too long to parse")  # libcst would overflow its stack.
        parsed = lower(self._parsed_text(), self) or []
        return parsed[0].body if self.owner and parsed and isinstance(parsed[0], n.If) else parsed

    @property
    def span(self) -> Span:
        last = self.code.rstrip().count("\n")
        return Span(self.path, self.first_line, 1, self.first_line + last, len(self.lines[last]) + 1)

    def span_of(self, index: int) -> Span:
        row, column, end_row, end_column = self._range(index)
        return Span(self.path, self.first_line + row, column + 1, self.first_line + end_row, end_column + 1)

    def text_of(self, index: int) -> str:
        row, column, end_row, end_column = self._range(index)
        return "\n".join([*self.lines[row:end_row], self.lines[end_row][:end_column]])[column:]

    def _range(self, index: int) -> tuple[int, int, int, int]:
        line, column, end_line, end_column = self._ranges[index]
        skipped = 2 if self.owner else 1
        row, end_row = (max(0, min(each - skipped, len(self.lines) - 1)) for each in (line, end_line))
        return row, column + _form_feeds(self.lines[row]), end_row, end_column + _form_feeds(self.lines[end_row])

    @cached_property
    def _ranges(self) -> list[tuple[int, int, int, int]]:
        from kernlint.source.lower import ranges

        return ranges(self._parsed_text(), self)

    def _parsed_text(self) -> str:
        """A method is parsed as the body of an `if`, which keeps its columns."""
        return "if 1:\n" * bool(self.owner) + "\n".join(line.lstrip("\f") for line in self.lines) + "\n\n"


def _nesting(code: str) -> int:
    """An upper estimate of how deep the tree gets, from the longest chain of operators or of `elif`s."""
    chains = (len(_OPERATOR.findall(part)) for part in _SEPARATOR.split(code) if len(part) > MOST_OPERATORS)
    return max(code.count("elif "), *chains, 0)


def _form_feeds(line: str) -> int:
    return len(line) - len(line.lstrip("\f"))


def cut(path: Path, lines: list[str], code: list[str]) -> list[Chunk]:
    """The top-level chunks of a file, given its lines before and after `blank`."""
    starts = _logical_lines(code)
    chunks = []
    for begin, end, kind, name in _statements(code, [row for row in starts if not code[row][0].isspace()], len(code)):
        chunk = Chunk(path, begin + 1, lines[begin:end], "\n".join(code[begin:end]), kind, name)
        if kind == "class":
            _cut_methods(chunk, code, [row for row in starts if begin < row < end and code[row][0].isspace()])
        chunks.append(chunk)
    return chunks


def _logical_lines(code: list[str]) -> list[int]:
    starts, depth, joined = [], 0, False
    for row, line in enumerate(code):
        if not line or line.isspace():
            continue
        if depth <= 0 and not joined:
            starts.append(row)
            depth = 0
        count = line.count
        depth += count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
        joined = line[-1] == "\\"
    return starts


def _statements(code: list[str], rows: list[int], end: int) -> list[tuple[int, int, str, str]]:
    """Groups logical lines of one indentation: decorators join what follows, `else` and its kin what precedes."""
    found: list[tuple[int, str, str]] = []
    decorated = False
    for row in rows:
        line = code[row].lstrip()
        if _CONTINUES.match(line):
            continue
        definition = _DEFINITION.match(line)
        begin = found.pop()[0] if decorated else row
        found.append((begin, definition[1], definition[2]) if definition else (begin, "", ""))
        decorated = line.startswith("@")
    ends = [begin for begin, _, _ in found[1:]] + [end]
    return [(begin, stop, kind, name) for (begin, kind, name), stop in zip(found, ends, strict=False)]


def _cut_methods(owner: Chunk, code: list[str], rows: list[int]) -> None:
    def indent(row: int) -> str:
        return code[row][: len(code[row]) - len(code[row].lstrip())]

    offset = owner.first_line - 1
    own_code = code[offset : offset + len(owner.lines)]
    members = [row for row in rows if indent(row) == indent(rows[0])]
    for begin, end, kind, name in _statements(code, members, offset + len(owner.lines)):
        if kind == "def":
            part = slice(begin - offset, end - offset)
            method = Chunk(owner.path, begin + 1, owner.lines[part], "\n".join(code[begin:end]), kind, name, owner)
            owner.methods.append(method)
            owner.lines[part] = own_code[part] = [indent(begin) + "pass", *[""] * (end - begin - 1)]
    owner.code = "\n".join(own_code)


def chunk_of(node: n.Node) -> Chunk:
    assert isinstance(node.chunk, Chunk)
    return node.chunk
