"""Whether a whole file is Python."""

from __future__ import annotations

import symtable
import warnings
from pathlib import Path

from kernlint.finding import Finding, Span
from kernlint.syntax import trees
from kernlint.syntax.decoding import text_of
from kernlint.syntax.depth import check_depth


def syntax_error(path: Path, data: bytes) -> Finding | None:
    """Why the file cannot be decoded or parsed, if it cannot."""

    def finding(message: str, line: int = 1, column: int = 1) -> Finding:
        return Finding("error", Span(path, line, column, line, column + 1), message, rule="syntax-error")

    try:
        text = text_of(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return finding(f"the file is not valid {error.encoding}: {error.reason}", line)
    except (SyntaxError, LookupError) as error:
        return finding(f"the file cannot be decoded: {error}")
    if "\0" in text:
        return finding("the file holds a null byte", text.count("\n", 0, text.index("\0")) + 1)
    try:
        _check(text)
    except (RecursionError, MemoryError):
        return finding("the file is nested too deeply for Python to compile")
    except ValueError as error:
        return finding(str(error))
    except SyntaxError as error:
        if "too many" in error.msg or not _has_a_tree(text):
            return finding(error.msg, max(error.lineno or 1, 1), max(error.offset or 1, 1))
    return None


def is_plainly_sound(data: bytes) -> bool:
    """Whether Python alone shows that there is no error. Unlike libcst, it cannot crash on a small file."""
    try:
        _check(text_of(data))
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        return False
    return True


def _check(text: str) -> None:
    """Making the table of symbols parses the text and checks its depth, and is quicker than making a tree."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        symtable.symtable(text, "<source>", "exec")


def _has_a_tree(text: str) -> bool:
    """Only errors of grammar count, and libcst knows syntax that the running Python may not."""
    from kernlint.syntax.lower import parses

    try:
        if trees.parse(text) is not None:
            return True
        check_depth(text)
    except RecursionError:
        return False
    return parses(text)
