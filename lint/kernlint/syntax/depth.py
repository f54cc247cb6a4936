"""Keeps text from libcst that would overflow its stack, which ends the process."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from kernlint.syntax.prose import blank

MOST_OPERATORS = 1000
_SIGNS, _WORDS = "-+*/%|&^<>@.~([{", ("and", "or", "not", "if")
_TOKEN = re.compile(rf"\\\n|[=!<>]=|[{re.escape(_SIGNS)})\]}},:;=\n]|\b(?:{'|'.join(_WORDS)})\b")


@dataclass(slots=True)
class _Level:
    """The text between a pair of brackets, as far as it has been read."""

    #: In its last item: the operators, and the most that are nested in one pair of brackets.
    operators: int = 0
    nested: int = 0
    #: The most in an earlier item.
    earlier: int = 0

    @property
    def depth(self) -> int:
        return max(self.earlier, self.operators + self.nested)


def check_depth(text: str) -> None:
    """Raises `RecursionError` for too long a chain of operators or of `elif`s."""
    if sum(map(text.count, (*_SIGNS, *_WORDS, "==", "!="))) <= MOST_OPERATORS:
        return
    code = blank(text)
    if max(code.count("elif "), _longest_chain(code)) > MOST_OPERATORS:
        raise RecursionError("an expression is too long to parse")


def _longest_chain(code: str) -> int:
    levels = [_Level()]
    for token in _TOKEN.findall(code):
        if token in ",:;=" or (token == "\n" and len(levels) == 1):
            levels[-1] = _Level(earlier=levels[-1].depth)
        elif token in ")]}" and len(levels) > 1:
            depth = levels.pop().depth
            levels[-1].nested = max(levels[-1].nested, depth)
        elif not token.endswith("\n"):
            levels[-1].operators += 1
            levels += [_Level()] if token in "([{" else ()
    return sum(level.depth for level in levels)


def is_surely_shallow(lines: Iterable[str]) -> bool:
    """Whether a statement is too short to nest more deeply than Python compiles. Parsing alone does not show that."""
    return sum(map(len, lines)) < 4 * sys.getrecursionlimit()
