"""A search of the text for the files that may get at another module's name. The others need no parse for it."""

from __future__ import annotations

import re

from kernlint.project.file import SourceFile
from kernlint.project.imports import Imports
from kernlint.syntax.prose import has_word

#: Matched against the reversed text before a name: `root.inner.`, with the spaces and brackets that Python allows.
_OWNERS = re.compile(r"(?:[\s\\]*\.[\s\\)]*(\w+))+")
_LONGEST_OWNERS = 500


def may_import(imports: Imports, source: SourceFile, name: str) -> bool:
    """False for a file that only has a name of its own like this, or an attribute such as `self.run`."""
    text = source.without_prose
    statements = source.import_statements
    if any(found[1].startswith("*") or has_word(found[1], name) for found in statements):
        return True
    return any(
        has_word(found[1], root) and (not _is_plain(found, root) or imports.module(source.path, root))
        for root in _roots(text, name)
        for found in statements
    )


def _roots(text: str, name: str) -> list[str]:
    """The first names of the chains of attributes that lead to `name`."""
    starts = (found.start() for found in re.finditer(rf"{re.escape(name)}\b", text))
    owners = (_OWNERS.match(text[max(start - _LONGEST_OWNERS, 0) : start][::-1]) for start in starts)
    return sorted({found[1][::-1] for found in owners if found})


def _is_plain(statement: re.Match[str], root: str) -> bool:
    """Whether it is `import root` or `import root.inner`, on a line of its own."""
    before = statement.string[: statement.start()].rstrip(" \t")
    is_first = not before or (before.endswith("\n") and not before.endswith("\\\n"))
    return is_first and re.fullmatch(rf"{root}(?:\.\w+)*(?: as (?!{root}\b)\w+)?\s*", statement[1]) is not None
