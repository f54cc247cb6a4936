"""Where a project starts on disk, and which files are in it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

ROOT_MARKS = ("pyproject.toml", ".git")
#: Where below its root a project keeps its packages.
SOURCE_FOLDERS = (".", "src", "python")
#: Besides these, a walk leaves out hidden folders and virtual environments.
SKIPPED_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages"})


def project_root(path: Path) -> Path:
    """The nearest folder with a pyproject.toml or a repository, else the folder above the file's top package."""
    marked = (folder for folder in path.parents if any((folder / mark).exists() for mark in ROOT_MARKS))
    return next(marked, None) or _above_top_package(path)


def _above_top_package(path: Path) -> Path:
    top = path.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    return top


def python_files(root: Path) -> Iterator[str]:
    """The project's files on disk, as strings: a cached run has no time to make a `Path` of each."""
    marked = any((root / mark).exists() for mark in ROOT_MARKS)
    return _python_files(entries(str(root)), packages_only=not marked)


def is_skipped(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name in SKIPPED_FOLDERS


def entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return {entry.name: entry for entry in listing}
    except OSError:
        return {}


def _python_files(listing: Mapping[str, os.DirEntry[str]], *, packages_only: bool) -> Iterator[str]:
    """Leaves out hidden folders, virtual environments and projects of their own."""
    for name, entry in listing.items():
        if not entry.is_dir(follow_symlinks=False):
            # Unlike the entry's own test, `isfile` does not raise on a loop of links.
            if name.endswith(".py") and (entry.is_file(follow_symlinks=False) or os.path.isfile(entry)):  # noqa: PTH113
                yield entry.path
        elif not is_skipped(name):
            inside = entries(entry.path)
            foreign = any(mark in inside for mark in (*ROOT_MARKS, "pyvenv.cfg"))
            if not foreign and (not packages_only or "__init__.py" in inside):
                yield from _python_files(inside, packages_only=False)
