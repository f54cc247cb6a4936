"""The files that a result may depend on, and a log of what an analysis asked about them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kernlint.source.file import SourceFile

_ROOT_MARKS = ("pyproject.toml", ".git")
_FOREIGN_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages"})
_SPLIT_WORDS = bytes(c if chr(c).isalnum() or c == ord("_") or c > 127 else ord(" ") for c in range(256))
#: Searching every file for one name costs about this many times less than indexing all names.
_SEARCHES_BEFORE_INDEX = 25


def project_root(path: Path) -> Path:
    """The nearest folder with a pyproject.toml or a repository, else the folder above the file's top package."""
    marked = (folder for folder in path.parents if any((folder / mark).exists() for mark in _ROOT_MARKS))
    top = path.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    return next(marked, top)


@dataclass(slots=True)
class Log:
    """A result holds for as long as these files, these paths' existence and these names' mentions stay the same."""

    read: set[Path] = field(default_factory=set)
    probed: dict[Path, bool] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)


class Project:
    def __init__(self, root: Path, overlay: Mapping[Path, bytes] | None = None) -> None:
        self.root = root
        self.overlay = dict(overlay or {})
        self.log = Log()
        self._data: dict[Path, bytes] = {}
        self._sources: dict[Path, SourceFile] = {}
        self._exists: dict[Path, bool] = {}
        self._mentions: dict[str, tuple[Path, ...]] = {}

    def reset_log(self) -> None:
        self.log = Log()

    @cached_property
    def files(self) -> tuple[Path, ...]:
        marked = any((self.root / mark).exists() for mark in _ROOT_MARKS)
        return tuple(sorted({*_python_files(self.root, packages_only=not marked), *self.overlay}))

    def data(self, path: Path) -> bytes:
        """The file's bytes, or none if it cannot be read."""
        self.log.read.add(path)
        return self._read(path)

    def source(self, path: Path) -> SourceFile:
        self.log.read.add(path)
        if path not in self._sources:
            self._sources[path] = SourceFile(path, self._read(path))
        return self._sources[path]

    def exists(self, path: Path) -> bool:
        if path not in self._exists:
            self._exists[path] = path in self.overlay or os.path.exists(path)  # noqa: PTH110 (it never raises)
        self.log.probed[path] = self._exists[path]
        return self._exists[path]

    def mentions(self, name: str) -> tuple[Path, ...]:
        """The files that hold `name` as a word, also in a string or comment."""
        self.log.names.add(name)
        if name not in self._mentions:
            self._mentions[name] = tuple(self._search(name.encode()))
        return self._mentions[name]

    def _read(self, path: Path) -> bytes:
        if path not in self._data:
            try:
                self._data[path] = self.overlay[path] if path in self.overlay else path.read_bytes()
            except OSError:
                self._data[path] = b""
        return self._data[path]

    def _search(self, word: bytes) -> list[Path]:
        if len(self._mentions) > _SEARCHES_BEFORE_INDEX:
            return self._index.get(word, [])
        whole = re.compile(word + rb"(?![\w\x80-\xff])(?<![\w\x80-\xff]" + word + rb")")
        return [path for path, data in self._searchable if word in data and whole.search(data)]

    @cached_property
    def _searchable(self) -> list[tuple[Path, bytes]]:
        """Every file in UTF-8. Only one that declares an encoding can be in another."""
        files = [(path, self._read(path)) for path in self.files]
        return [(p, SourceFile(p, data).text.encode() if b"coding" in data[:200] else data) for p, data in files]

    @cached_property
    def _index(self) -> dict[bytes, list[Path]]:
        index = defaultdict(list)
        for path, data in self._searchable:
            for word in set(data.translate(_SPLIT_WORDS).split()):
                index[word].append(path)
        return index


def _python_files(folder: Path, *, packages_only: bool) -> Iterator[Path]:
    """Leaves out hidden folders, virtual environments and projects of their own."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        path = folder / entry.name
        if not entry.is_dir(follow_symlinks=False):
            if entry.name.endswith(".py") and os.path.isfile(entry):  # noqa: PTH113 (it never raises)
                yield path
        elif not entry.name.startswith(".") and entry.name not in _FOREIGN_FOLDERS:
            foreign = any(os.path.lexists(path / mark) for mark in (*_ROOT_MARKS, "pyvenv.cfg"))
            if not foreign and (not packages_only or os.path.lexists(path / "__init__.py")):
                yield from _python_files(path, packages_only=False)
