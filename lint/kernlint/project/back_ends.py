"""Whether code is written for a back end with a front end of its own, by what it imports."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from kernlint.names import FREE_FORM_PLUGINS
from kernlint.project.imports import Imports
from kernlint.project.project import Project
from kernlint.syntax.chunk import Form

#: How many files' imports are followed, the nearest first.
_MOST_FILES = 60


def is_free_form(imports: Imports, path: Path) -> bool:
    """Whether importing the file always imports such a back end's plug-in, itself or through a package around it."""
    if (is_free_form, path) not in imports.memo:
        files = (path, *_packages_around(imports.project, path))
        imports.memo[is_free_form, path] = any(_imports_a_plugin(imports.project, file) for file in files)
    return bool(imports.memo[is_free_form, path])


def loads_a_plugin(imports: Imports, path: Path) -> bool:
    """The same through any chain of imports, as when a package imports all its operators and one of them the plug-in.

    It searches the whole project, so ask only with a finding in hand.
    """
    project = imports.project
    mentioning = {file for plugin in FREE_FORM_PLUGINS for file in project.mentions(plugin.rpartition(".")[2])}
    importers = {file for file in mentioning if _imports_a_plugin(project, file)}
    pending, seen = [path] if importers else [], {path}
    for _ in range(_MOST_FILES):
        if not pending or seen & importers:
            break
        file = pending.pop()
        loaded = {*_packages_around(project, file), *_modules_imported(imports, file)} - seen
        seen |= loaded
        pending = sorted({*pending, *loaded}, key=lambda other: (_shared_depth(other, path), other))
    return bool(seen & importers)


def _shared_depth(first: Path, second: Path) -> int:
    return len(set(first.parents) & set(second.parents))


def _packages_around(project: Project, path: Path) -> Iterator[Path]:
    for folder in path.parents:
        if not project.exists(folder / "__init__.py"):
            return
        yield folder / "__init__.py"


def _modules_imported(imports: Imports, path: Path) -> Iterator[Path]:
    for name, member in _certain_imports(imports.project, path):
        if module := imports.module(path, name):
            yield (member and imports.submodule(module, member)) or module


def _imports_a_plugin(project: Project, path: Path) -> bool:
    text = project.source(path).text
    if not any(".".join(plugin.split(".")[-2:]) in text or "extra import" in text for plugin in FREE_FORM_PLUGINS):
        return False
    return any(f"{module}.{member}".startswith(FREE_FORM_PLUGINS) for module, member in _certain_imports(project, path))


def _certain_imports(project: Project, path: Path) -> Iterator[tuple[str, str | None]]:
    """An import under `try` or `if` is left out: that is how one file serves several back ends."""
    for chunk in project.source(path).chunks:
        if chunk.form is Form.IMPORT:
            yield from ((module, member) for _, module, member in chunk.outline.imports)
