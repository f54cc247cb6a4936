"""Who calls a function, and whether anyone else may."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from kernlint.source import nodes as n
from kernlint.source.chunk import Chunk
from kernlint.source.imports import Imports, Place
from kernlint.source.references import Reference, has_unresolved_mention, is_test, references_to
from kernlint.source.sites import Definition, definitions

_REGISTERS = re.compile(r"custom_op|triton_op|register_kernel|(?:^|\.)impl$")
#: Past this many callers, the rest count as unknown.
_MOST_CALLERS = 16


@dataclass(slots=True)
class Callers:
    #: The chunks that call it. They are parsed only if the search goes on into them.
    references: list[Reference] = field(default_factory=list)
    #: A registered op, or a public function that only tests, exports and op tables refer to.
    is_entry: bool = False
    #: Whether it is also used in a way that cannot be followed.
    unknown: bool = False

    def functions(self) -> list[Definition]:
        found = {}
        for reference in self.references:
            for each in definitions(reference.chunk):
                nodes = n.walk(each.node.body) if reference.chunk.kind != "def" else ()
                if not each.outer and (not nodes or any(n.dotted(node) == reference.spelling for node in nodes)):
                    found[each.node] = each
        return list(found.values())


def is_autograd(definition: Definition) -> bool:
    bases = definition.owner.bases if definition.owner else ()
    return definition.node.name in ("forward", "backward") and any(n.dotted(b).endswith("Function") for b in bases)


def callers_of(imports: Imports, definition: Definition) -> Callers:
    chunk, name, suffix = definition.chunk, definition.node.name, ""
    if definition.owner and is_autograd(definition):
        name, suffix = definition.owner.name, ".apply"
    elif definition.owner:
        siblings = chunk.owner.methods if chunk.owner else []
        calling = [Reference(each, "") for each in siblings if f"self.{name}(" in each.code and each is not chunk]
        return Callers(calling, unknown=not (calling and name.startswith("_") and not name.endswith("__")))
    place = Place(chunk.path, name)
    decorators = (n.dotted(each.func if isinstance(each, n.Call) else each) for each in definition.node.decorators)
    callers, registered = Callers(), any(map(_REGISTERS.search, decorators))
    for reference in references_to(imports, place):
        other = reference.chunk
        is_own = (other.owner or other) is (chunk.owner or chunk) and bool(other.kind)
        if is_own or is_test(imports.project, other):
            continue
        code = re.sub(rf"\b(?:def|class)\s+{name}\b|\bimport\s*(?:\([^)]*\)|.*)", "", other.code)
        uses = re.findall(rf"(?<![\w.]){re.escape(reference.spelling)}\b({re.escape(suffix)}\s*\(|\s*=(?!=)|\.)?", code)
        if any(use.endswith("(") for use in uses):
            callers.references.append(reference)
            callers.unknown |= other.kind != "def" and "def " not in code
        if "" in uses or (suffix and code.count(reference.spelling + suffix) > sum(use.endswith("(") for use in uses)):
            if _registers(other, reference.spelling):
                registered = True
            elif not _is_op_table(other, reference.spelling, name):
                callers.unknown = True
    callers.unknown |= len(callers.references) > _MOST_CALLERS or has_unresolved_mention(imports, place)
    del callers.references[_MOST_CALLERS:]
    is_public = not name.startswith("_")
    callers.is_entry = registered or (is_public and not callers.references and not callers.unknown)
    return callers


def _registers(chunk: Chunk, spelling: str) -> bool:
    calls = re.finditer(rf"([\w.]+)\((?:[^()]|\([^()]*\))*?\b{re.escape(spelling)}\b", chunk.code)
    return any(_REGISTERS.search(call[1]) for call in calls)


def _is_op_table(chunk: Chunk, spelling: str, name: str) -> bool:
    """Whether the function stands beside the name of an op that it is named after."""
    rows = re.findall(rf"""["']_*([A-Za-z0-9]+)[\w.:]*["']\s*,\s*{re.escape(spelling)}\b""", "\n".join(chunk.lines))
    return any(row.lower() in name.lower() for row in rows)
