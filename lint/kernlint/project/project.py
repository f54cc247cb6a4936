"""The files that a result may depend on, and a log of what an analysis asked about them."""

from __future__ import annotations

import errno
import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kernlint.project.file import SourceFile
from kernlint.project.siblings import sibling_packages
from kernlint.project.tree import python_files

_SPLIT_WORDS = bytes(byte if chr(byte).isalnum() or byte == ord("_") or byte > 127 else ord(" ") for byte in range(256))
#: Searching every file for one name costs about this many times less than indexing all names.
SEARCHES_BEFORE_INDEX = 50
#: A larger file reads as empty, and checking it is refused.
MOST_FILE_BYTES = 16 * 2**20


def words(path: Path, data: bytes) -> set[bytes]:
    """The words of a file, also those of its strings and comments, in UTF-8."""
    return set(_in_utf8(path, data).translate(_SPLIT_WORDS).split())


def read_source(path: Path) -> bytes:
    """Raises `OSError` for a file that cannot be read or is too large."""
    if path.stat().st_size > MOST_FILE_BYTES:
        raise OSError(errno.EFBIG, f"larger than the limit of {MOST_FILE_BYTES // 2**20} MiB")
    return path.read_bytes()


@dataclass(slots=True)
class Log:
    """A result holds for as long as these files, these paths' existence and these names' mentions stay the same."""

    read: set[Path] = field(default_factory=set)
    probed: dict[Path, bool] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)


class Project:
    """`recall` may know the answer to `mentions` from an earlier run, which saves reading every file."""

    def __init__(
        self,
        root: Path,
        overlay: Mapping[Path, bytes] | None = None,
        recall: Callable[[str], tuple[Path, ...] | None] | None = None,
    ) -> None:
        self.root = root
        self._recall = recall
        self._searches = 0
        self._index: dict[bytes, list[Path]] | None = None
        self.overlay = dict(overlay or {})
        self.log = Log()
        self._data: dict[Path, bytes] = {}
        self._sources: dict[Path, SourceFile] = {}
        self._exists: dict[Path, bool] = {}
        self._mentions: dict[str, tuple[Path, ...]] = {}
        self._module_paths: dict[tuple[tuple[Path, ...], tuple[str, ...]], list[tuple[Path, Path]]] = {}
        self._digests: dict[Path, str] = {}
        self._judged: set[Path] = set()

    def with_contents(self, contents: Mapping[Path, bytes]) -> Project:
        """The project after small edits to some files. It shares the log, the other files and the index of names."""
        edited = Project(self.root, self.overlay | dict(contents), self.mentions)
        edited.log, edited.siblings = self.log, self.siblings
        edited._exists, edited._module_paths = self._exists, self._module_paths
        changed = {path: SourceFile(path, data, self._sources.get(path)) for path, data in contents.items()}
        edited._sources = self._sources | changed
        return edited

    def reset_log(self) -> None:
        self.log = Log()

    @cached_property
    def files(self) -> tuple[Path, ...]:
        return tuple(sorted({*map(Path, python_files(self.root)), *self.overlay}, key=str))

    @cached_property
    def siblings(self) -> Mapping[str, Path]:
        """The folder that holds each package of the repository's other projects. Every result depends on this."""
        return sibling_packages(self.root)

    def data(self, path: Path) -> bytes:
        """The file's bytes, or none if it cannot be read."""
        self.log.read.add(path)
        return self._read(path)

    def source(self, path: Path) -> SourceFile:
        self.log.read.add(path)
        return self._source(path)

    def newly_found_sound(self) -> list[Path]:
        """The files in the log whose syntax needs no check, since they were parsed. Each is given once."""
        cut = [path for path in self.log.read - self._judged if path in self._sources and self._sources[path].is_cut]
        self._judged.update(cut)
        return [path for path in cut if self._sources[path].is_surely_sound]

    def digest(self, path: Path, function: Callable[[bytes], str]) -> str:
        """The file's digest, worked out once: reviews read the same few files again and again."""
        if path not in self._digests:
            self._digests[path] = function(self._read(path))
        return self._digests[path]

    def find_module(self, roots: tuple[Path, ...], parts: tuple[str, ...]) -> Path | None:
        """The file of a dotted module below the first root that has one, else a folder's absent `__init__.py`."""
        if (roots, parts) not in self._module_paths:
            self._module_paths[roots, parts] = _module_paths(roots, parts)
        return next((module for path, module in self._module_paths[roots, parts] if self.exists(path)), None)

    def exists(self, path: Path) -> bool:
        if path not in self._exists:
            self._exists[path] = path in self.overlay or os.path.exists(path)  # noqa: PTH110 (it never raises)
        self.log.probed[path] = self._exists[path]
        return self._exists[path]

    def mentions(self, name: str) -> tuple[Path, ...]:
        """The files of which `SourceFile.mentions` holds. Asking does not count as reading them."""
        self.log.names.add(name)
        if name not in self._mentions:
            recalled = self._recall(name) if self._recall else None
            if recalled is None:
                recalled = tuple(path for path in self._search(name.encode()) if self._source(path).mentions(name))
            self._mentions[name] = recalled
        return self._mentions[name]

    def index_names(self) -> None:
        """Makes every later `mentions` a look-up."""
        if self._index is None:
            index: dict[bytes, list[Path]] = defaultdict(list)
            for path in self.files:
                for word in words(path, self._read(path)):
                    index[word].append(path)
            self._index = index

    def _read(self, path: Path) -> bytes:
        if path not in self._data:
            try:
                self._data[path] = self.overlay[path] if path in self.overlay else read_source(path)
            except OSError:
                self._data[path] = b""
        return self._data[path]

    def _source(self, path: Path) -> SourceFile:
        if path not in self._sources:
            self._sources[path] = SourceFile(path, self._read(path))
        return self._sources[path]

    def _search(self, word: bytes) -> list[Path]:
        self._searches += 1
        if self._searches > SEARCHES_BEFORE_INDEX:
            self.index_names()
        if self._index is not None:
            return self._index.get(word, [])
        whole = re.compile(word + rb"(?![\w\x80-\xff])(?<![\w\x80-\xff]" + word + rb")")
        return [path for path, data in self._searchable if word in data and whole.search(data)]

    @cached_property
    def _searchable(self) -> list[tuple[Path, bytes]]:
        return [(path, _in_utf8(path, self._read(path))) for path in self.files]


def _module_paths(roots: tuple[Path, ...], parts: tuple[str, ...]) -> list[tuple[Path, Path]]:
    """Each path to look for, with the module that it would be: files first, then folders that are namespaces."""
    targets = [root.joinpath(*parts) for root in roots]
    files = []
    for target in targets:
        files.append(target / "__init__.py")
        if parts:
            files.append(target.parent / f"{target.name}.py")
    return [*((file, file) for file in files), *((target, target / "__init__.py") for target in targets)]


def _in_utf8(path: Path, data: bytes) -> bytes:
    """Only a file that declares an encoding can be in another."""
    return SourceFile(path, data).text.encode(errors="replace") if b"coding" in data[:200] else data
