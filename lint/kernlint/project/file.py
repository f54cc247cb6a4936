"""One source file: its text, its chunks, and what it binds and imports."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from kernlint.syntax.chunk import Chunk, Form, cut, reusing
from kernlint.syntax.declarations import with_assertions
from kernlint.syntax.decoding import text_of
from kernlint.syntax.depth import is_surely_shallow
from kernlint.syntax.prose import has_word, without_prose

_IMPORTED = re.compile(r"import\b[\s\\]*(\([^)]*\)|(?:\\\n|.)*)")


class SourceFile:
    """A file that cannot be decoded or parsed has no chunks; `syntax_error` is what reports it."""

    def __init__(self, path: Path, data: bytes, earlier: SourceFile | None = None) -> None:
        """`earlier` is the file before an edit."""
        self.path, self._earlier = path, earlier
        try:
            self.text = text_of(data)
        except (UnicodeDecodeError, SyntaxError, LookupError):
            self.text = ""

    @property
    def chunks(self) -> list[Chunk]:
        return self._chunks or []

    @property
    def is_parsed(self) -> bool:
        """Whether its chunks say what is in it."""
        return self._chunks is not None and all(chunk.form is not Form.TOO_DEEP for chunk in self._chunks[:1])

    @property
    def is_cut(self) -> bool:
        """Whether its chunks have been asked for."""
        return "_chunks" in vars(self)

    @property
    def is_surely_sound(self) -> bool:
        """Whether its chunks show that it has no syntax error."""
        is_whole = bool(self.chunks) and self.is_parsed and with_assertions(self.text) is self.text
        return is_whole and all(is_surely_shallow(chunk.lines) for chunk in self.all_chunks())

    def all_chunks(self) -> Iterator[Chunk]:
        for chunk in self.chunks:
            yield chunk
            yield from chunk.methods

    def mentions(self, name: str) -> bool:
        """Whether the file is worth parsing for `name`: it is a word of the text, outside comments and docstrings."""
        return has_word(self.without_prose, name)

    def uses(self, name: str) -> bool:
        """Whether `name` is an identifier of the code."""
        return any(chunk.uses(name) for chunk in self.all_chunks())

    def chunks_quoting(self, name: str) -> list[Chunk]:
        """Those worth parsing for a string that ends in `name`."""
        endings = [ending for ending in (f'{name}"', f"{name}'") if ending in self.text]
        return [chunk for ending in endings for chunk in self.all_chunks() if ending in chunk.text]

    @cached_property
    def binders(self) -> dict[str, list[Chunk]]:
        """For each top-level name, the chunks that bind it or change its list, dict or set. Stars are under "*"."""
        found = defaultdict(list)
        for chunk in self.chunks:
            for name in dict.fromkeys(chunk.outline.defined + chunk.outline.touched):
                found[name].append(chunk)
        return dict(found)

    @cached_property
    def rebound(self) -> frozenset[str]:
        """The top-level names that a function may bind anew, since it declares them `global`."""
        return frozenset(name for chunk in self.all_chunks() for name in chunk.outline.declared_global)

    @cached_property
    def imports(self) -> dict[str, list[tuple[str, str | None]]]:
        """For each imported name, in any scope, its modules and members. Star imports are under "*"."""
        found = defaultdict(list)
        for chunk in self.all_chunks():
            for name, module, member in chunk.outline.imports:
                found[name].append((module, member))
        return dict(found)

    @cached_property
    def without_prose(self) -> str:
        return without_prose(self.text)

    @cached_property
    def import_statements(self) -> list[re.Match[str]]:
        """What looks like one in `without_prose`, with the imported names as a group."""
        return list(_IMPORTED.finditer(self.without_prose))

    @cached_property
    def _chunks(self) -> list[Chunk] | None:
        chunks = cut(self.path, with_assertions(self.text))
        return reusing(chunks, self._earlier.chunks) if chunks and self._earlier else chunks
