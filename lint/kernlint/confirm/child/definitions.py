"""Finds the function that a replay names, also after edits have moved it."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernlint.confirm.child.causes import Obstacle
from kernlint.confirm.child.modules import Function, Names, names_of


def definition(place: dict[str, Any]) -> tuple[Names, Function, ast.AST]:
    """The function of this name that is nearest to the line, and the module, class or function that holds it."""
    path = Path(place["path"])
    if not path.is_file():
        raise Obstacle(f"{path.name} does not exist")
    names = names_of(path)
    found = [each for each in _functions(names.tree, names.tree) if each[0].name == place["name"]]
    if not found:
        raise Obstacle(f"{path.name} has no function `{place['name']}`")
    function, holder = min(found, key=lambda each: abs(each[0].lineno - place["line"]))
    names.choose_branches(function, names.tree.body)
    return names, function, holder


def undecorated(place: dict[str, Any]) -> Any:
    names, function, _ = definition(place)
    bare, scope = copy.copy(function), dict[str, Any]()
    bare.decorator_list = []
    names.run(bare, scope)
    return scope[function.name]


def _functions(node: ast.AST, holder: ast.AST) -> Iterator[tuple[Function, ast.AST]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield child, holder
        if not isinstance(child, ast.expr):
            yield from _functions(child, child if isinstance(child, Function | ast.ClassDef) else holder)
