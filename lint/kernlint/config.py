"""Settings: read from the closest `kernlint.toml` or `[tool.kernlint]`, then overridden by the command line."""

# ruff: noqa: PTH113, PTH118, PTH120 (a cached run looks up thousands of files, and has no time for `pathlib`)

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kernlint.catalog import EVERY_RULE, RUN_RULES, SYNTAX_ERROR, Catalog, expand
from kernlint.errors import UsageError, unknown_name
from kernlint.finding import SEVERITIES, Finding
from kernlint.globs import Globs
from kernlint.options import Options
from kernlint.paths import relative
from kernlint.requirement import required_triton
from kernlint.toml import parse_toml

FAIL_LEVELS = (*SEVERITIES, "never")
TARGETS = ("nvidia", "amd", "intel", "cpu", "ascend")
KEYS = (
    "select",
    "ignore",
    "exclude",
    "per-file-ignores",
    "pedantic",
    "fail-on",
    "target",
    "triton-version",
    "contiguous-decorators",
    "contiguous-functions",
)


@dataclass(frozen=True, slots=True)
class Settings:
    """What applies to one file."""

    rules: frozenset[str]
    pedantic: frozenset[str] = frozenset()
    exclude: Globs | None = None
    per_file_ignores: tuple[tuple[Globs, frozenset[str]], ...] = ()
    fail_on: str = "note"
    target: str | None = None
    triton_version: tuple[int, ...] | None = None
    contiguous_decorators: frozenset[str] = frozenset()
    contiguous_functions: frozenset[str] = frozenset()
    replays: bool = False

    def rules_for(self, path: Path) -> frozenset[str]:
        return self.rules.difference(*(rules for globs, rules in self.per_file_ignores if globs.match(path)))

    def excludes(self, path: Path) -> bool:
        return self.exclude is not None and self.exclude.match(path)

    def shows(self, finding: Finding) -> bool:
        asked_for = not finding.pedantic or finding.rule in self.pedantic
        return asked_for and finding.rule in self.rules_for(finding.span.path)

    def fails(self, finding: Finding) -> bool:
        return self.fail_on != "never" and FAIL_LEVELS.index(finding.severity) <= FAIL_LEVELS.index(self.fail_on)

    def options(self, root: Path) -> Options:
        """The engine's share of the settings, for the project at `root`."""
        rules = self.rules.difference(RUN_RULES)
        return Options(
            rules=rules,
            pedantic=self.pedantic & rules,
            target=self.target,
            triton_version=self.triton_version or required_triton(root),
            contiguous_decorators=self.contiguous_decorators,
            contiguous_functions=self.contiguous_functions,
            replays=self.replays,
        )


@dataclass(frozen=True, slots=True)
class Overrides:
    """The command line's say in the settings."""

    config: Path | None = None
    isolated: bool = False
    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    pedantic: bool = False
    fail_on: str | None = None
    replays: bool = False


class Configuration:
    """The settings of every folder. The closest file wins whole: files are never merged."""

    def __init__(self, catalog: Catalog, overrides: Overrides) -> None:
        self.catalog = catalog
        self._overrides = overrides
        self._search = not overrides.isolated and overrides.config is None
        self._by_folder: dict[str, Settings] = {}
        self._fallback = self._overridden(self._named(overrides.config))

    def of_file(self, path: Path | str) -> Settings:
        return self.of_folder(os.path.dirname(path))

    def of_folder(self, folder: Path | str) -> Settings:
        if not self._search:
            return self._fallback
        name = os.fspath(folder)
        if name not in self._by_folder:
            self._by_folder[name] = self._closest(name)
        return self._by_folder[name]

    def _named(self, file: Path | None) -> Settings:
        if file is None:
            return Settings(frozenset(self.catalog))
        table = _read_table(file)
        if table is None:
            raise UsageError(f"{relative(file)}: has no [tool.kernlint] table")
        return self._parsed(table, file)

    def _closest(self, folder: str) -> Settings:
        for name in ("kernlint.toml", "pyproject.toml"):
            file = os.path.join(folder, name)
            if os.path.isfile(file) and (table := _read_table(Path(file))) is not None:
                return self._overridden(self._parsed(table, Path(file)))
        parent = os.path.dirname(folder)
        return self._fallback if parent == folder else self.of_folder(parent)

    def _parsed(self, table: Mapping[str, Any], file: Path) -> Settings:
        try:
            return _settings(table, file.parent, self.catalog)
        except UsageError as error:
            raise UsageError(f"{relative(file)}: {error}") from None

    def _overridden(self, settings: Settings) -> Settings:
        given = self._overrides
        if given.select is None:
            rules = settings.rules - expand(given.ignore, self.catalog)
        else:
            rules = _selection(given.select, given.ignore, self.catalog)
        pedantic = frozenset(self.catalog) if given.pedantic else settings.pedantic
        fail_on = given.fail_on or settings.fail_on
        return replace(settings, rules=rules, pedantic=pedantic, fail_on=fail_on, replays=given.replays)


def _read_table(file: Path) -> Mapping[str, Any] | None:
    """The file's kernlint settings. Another tool's `pyproject.toml` is not ours to judge, so it is not parsed."""
    try:
        data = file.read_bytes()
        if file.name == "pyproject.toml" and b"kernlint" not in data:
            return None
        document = parse_toml(data)
    except OSError as error:
        raise UsageError(f"{relative(file)}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{relative(file)}: not valid TOML: {error}") from None
    if file.name != "pyproject.toml":
        return document
    tools = document.get("tool")
    table = tools.get("kernlint") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise UsageError(f"{relative(file)}: `tool.kernlint` must be a table")
    return table


def _settings(table: Mapping[str, Any], folder: Path, catalog: Catalog) -> Settings:
    for key in table:
        if key not in KEYS:
            raise UsageError(unknown_name("key", key, KEYS))
    select = _strings(table, "select") if "select" in table else [EVERY_RULE]
    exclude = _strings(table, "exclude")
    return Settings(
        rules=_selection(select, _strings(table, "ignore"), catalog),
        pedantic=_pedantic(table, catalog),
        exclude=Globs(folder, exclude) if exclude else None,
        per_file_ignores=_per_file_ignores(table.get("per-file-ignores", {}), folder, catalog),
        fail_on=_choice(table, "fail-on", FAIL_LEVELS) or "note",
        target=_choice(table, "target", TARGETS),
        triton_version=_version(table.get("triton-version")),
        contiguous_decorators=frozenset(_strings(table, "contiguous-decorators")),
        contiguous_functions=frozenset(_strings(table, "contiguous-functions")),
    )


def _selection(select: Sequence[str], ignore: Sequence[str], catalog: Catalog) -> frozenset[str]:
    """A rule's own name outweighs its group's, and a group's outweighs `all`. At equal weight `ignore` wins."""

    def weight(name: str) -> int:
        return 2 if name in catalog else int(name != EVERY_RULE)

    rules = {SYNTAX_ERROR}
    for name, ignored in sorted(
        [*((name, False) for name in select), *((name, True) for name in ignore)],
        key=lambda entry: (weight(entry[0]), entry[1]),
    ):
        rules = rules - expand([name], catalog) if ignored else rules | expand([name], catalog)
    return frozenset(rules)


def _strings(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise UsageError(f"`{key}` must be a list of strings")
    return value


def _choice(table: Mapping[str, Any], key: str, choices: Sequence[str]) -> str | None:
    value: str | None = table.get(key)
    if value is not None and value not in choices:
        raise UsageError(f"`{key}` must be one of {', '.join(choices)}, not `{value}`")
    return value


def _pedantic(table: Mapping[str, Any], catalog: Catalog) -> frozenset[str]:
    value = table.get("pedantic", False)
    if isinstance(value, bool):
        return frozenset(catalog if value else ())
    if not isinstance(value, list):
        raise UsageError("`pedantic` must be true, false or a list of rules")
    return expand(_strings(table, "pedantic"), catalog)


def _per_file_ignores(table: object, folder: Path, catalog: Catalog) -> tuple[tuple[Globs, frozenset[str]], ...]:
    if not isinstance(table, dict):
        raise UsageError("`per-file-ignores` must be a table of patterns and their rules")
    return tuple((Globs(folder, [pattern]), expand(_strings(table, pattern), catalog)) for pattern in table)


def _version(value: object) -> tuple[int, ...] | None:
    if value is None:
        return None
    if not isinstance(value, str) or not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){0,2}", value):
        raise UsageError('`triton-version` must be a string such as "3.6"')
    return tuple(int(part) for part in value.split("."))
