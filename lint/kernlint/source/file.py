"""One source file: its text, its chunks and what it imports."""

from __future__ import annotations

import io
import re
import symtable
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from kernlint.finding import Finding, Span
from kernlint.source.chunk import Chunk, blank, cut

_FROM_IMPORT = re.compile(r"from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*\)|(?:[^\n;\\]|\\\n)+)")
_IMPORT = re.compile(r"import[ \t]+([^\n;]+)")
_ALIAS = re.compile(r"([\w.*]+)(?:\s+as\s+(\w+))?")
_WORD_PART = re.compile(r"\w")


def occurrences(code: str, word: str) -> Iterator[int]:
    """Where `word` stands on its own. Compiling a pattern for each word would take longer than the search."""
    at = code.find(word) if word else -1
    while at >= 0:
        if not _WORD_PART.match(code, at + len(word)) and not (at and _WORD_PART.match(code, at - 1)):
            yield at
        at = code.find(word, at + len(word))


def decode(data: bytes) -> tuple[str, str]:
    """The text, with its own line ends, and the encoding that Python would read it in."""
    lines = io.BytesIO(data[:4096].replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    # The cookie's own line may hold text in the encoding that it declares.
    first = [lines.readline(), lines.readline()]
    bom = b"\xef\xbb\xbf" if data.startswith(b"\xef\xbb\xbf") else b""
    heads = [line.decode("ascii", "ignore").encode() for line in first]
    encoding, _ = tokenize.detect_encoding(iter([bom + heads[0], heads[1]]).__next__)
    return data.decode(encoding), encoding


def syntax_error(path: Path, data: bytes) -> Finding | None:
    """Why the file cannot be decoded or parsed, if it cannot."""

    def finding(message: str, line: int = 1, column: int = 1) -> Finding:
        return Finding("error", Span(path, line, column, line, column + 1), message, rule="syntax-error")

    try:
        text = _with_line_feeds(decode(data)[0])
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return finding(f"the file is not valid {error.encoding}: {error.reason}", line)
    except (SyntaxError, LookupError) as error:
        return finding(f"the file cannot be decoded: {error}")
    if "\0" in text:
        return finding("the file holds a null byte", text.count("\n", 0, text.index("\0")) + 1)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            symtable.symtable(text, "<source>", "exec")  # Python's own parser, without the cost of building a tree.
    except (RecursionError, MemoryError):
        return finding("the file is nested too deeply for Python to compile")
    except ValueError as error:
        return finding(str(error))
    except SyntaxError as error:
        from kernlint.source.lower import parse_error

        # libcst knows syntax that is newer than the running Python.
        if "too many" in error.msg or parse_error(text):
            return finding(error.msg, max(error.lineno or 1, 1), max(error.offset or 1, 1))
    return None


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class SourceFile:
    """A file that cannot be decoded reads as empty; `syntax_error` is what reports it."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        try:
            self.text = _with_line_feeds(decode(data)[0])
        except (UnicodeDecodeError, SyntaxError, LookupError):
            self.text = ""

    @cached_property
    def code(self) -> str:
        """The text without comments and strings."""
        return blank(self.text).replace("\f", "")

    @cached_property
    def chunks(self) -> list[Chunk]:
        return cut(self.path, self.text.split("\n"), self.code.split("\n"))

    def mentions(self, name: str) -> bool:
        """Whether `name` is a word of the code, or ends a string as it does for `getattr`. Prose does not count."""
        if f'{name}"' in self.text or f"{name}'" in self.text:
            return True
        return next(occurrences(self.code, name), None) is not None

    def all_chunks(self) -> Iterator[Chunk]:
        for chunk in self.chunks:
            yield chunk
            yield from chunk.methods

    @cached_property
    def binders(self) -> dict[str, list[Chunk]]:
        """For each name, the top-level chunks that may bind or change it. Star imports are under "*"."""
        found = defaultdict(list)
        for chunk in self.chunks:
            for name in (chunk.name,) if chunk.kind else chunk.words:
                found[name].append(chunk)
            if not chunk.kind and "import *" in chunk.code:
                found["*"].append(chunk)
        return dict(found)

    @cached_property
    def imports(self) -> dict[str, list[tuple[str, str | None]]]:
        """For each imported name, in any scope, its modules and members. Star imports are under "*"."""
        found: dict[str, list[tuple[str, str | None]]] = defaultdict(list)
        for module, names in _FROM_IMPORT.findall(self.code):
            for member, alias in _ALIAS.findall(names):
                found[alias or member].append((module, member))
        for statement in _IMPORT.finditer(self.code):
            before = self.code[self.code.rfind("\n", 0, statement.start()) + 1 : statement.start()].strip()
            for module, alias in _ALIAS.findall(statement[1]) if before[-1:] in ("", ":", ";") else ():
                top = module.partition(".")[0]
                found[alias or top].append((module if alias else top, None))
        return dict(found)
