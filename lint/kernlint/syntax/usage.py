"""What the expressions of some statements read, call and pass on."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from kernlint.names import GRID
from kernlint.syntax.trees import callee_name, dotted

_CONTAINERS = frozenset({"tuple", "list", "set", "frozenset", "dict", "defaultdict", "OrderedDict", "deque"})


class Site(NamedTuple):
    """A call that may be a launch: `kernel[grid](x)`, `kernel.run(x, grid=grid)`, or one of a kept `kernel[grid]`."""

    #: The dotted name before the subscript. For `wrap(kernel)[grid]`, that of the last argument.
    callee: str
    #: Whether the key is written as a tuple or a lambda, or passed as `grid=`.
    has_literal_grid: bool
    key_names: tuple[str, ...]


@dataclass(slots=True)
class Usage:
    """A spelling is a whole dotted name, such as `ops.softmax`."""

    #: How often each identifier occurs: as a variable, attribute, parameter or keyword, defined or imported.
    names: Counter[str] = field(default_factory=Counter)
    #: The spellings that are called.
    called: set[str] = field(default_factory=set)
    #: Those that are read for anything but a call.
    values: set[str] = field(default_factory=set)
    #: Those that are assigned or deleted.
    assigned: set[str] = field(default_factory=set)
    #: For each spelling that is an argument, the functions that it is passed to.
    passed_to: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: For each that directly follows a string in a tuple, list or call, those strings.
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The functions that `with` statements call.
    contexts: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    #: The strings that are passed to `getattr`.
    looked_up: set[str] = field(default_factory=set)
    sites: list[Site] = field(default_factory=list)


def usage_of(block: Sequence[ast.stmt]) -> Usage:
    return _Reader().read(block)


class _Reader:
    """Keeps a stack of its own, since an expression may nest deeper than Python's calls can."""

    def __init__(self) -> None:
        self._usage = Usage()
        self._names: list[str] = []
        self._stack: list[Any] = []
        #: Each spelling that is assigned a `kernel[grid]`.
        self._kept: list[tuple[str, Site]] = []

    def read(self, block: Sequence[ast.stmt]) -> Usage:
        stack = self._stack
        stack += block
        while stack:
            node = stack.pop()
            kind = type(node)
            if kind is ast.Name or kind is ast.Attribute:
                if spelling := self._spelling(node):
                    (self._usage.values if type(node.ctx) is ast.Load else self._usage.assigned).add(spelling)
            elif kind is ast.Constant:
                if type(node.value) is str:
                    self._usage.strings.add(node.value)
            elif kind is ast.Call:
                self._call(node)
            elif kind is str:  # of a `global` statement, say
                self._names.append(node)
            elif node is not None:
                self._other(node)
        self._usage.names.update(self._names)
        self._usage.sites += (site for spelling, site in self._kept if spelling in self._usage.called)
        return self._usage

    def _spelling(self, node: ast.expr) -> str:
        """Takes in a chain of attributes. Empty unless it starts at a name."""
        suffix = ""
        while type(node) is ast.Attribute:
            self._names.append(node.attr)
            suffix, node = f".{node.attr}{suffix}", node.value
        if type(node) is not ast.Name:
            self._stack.append(node)
            return ""
        self._names.append(node.id)
        return node.id + suffix

    def _call(self, call: ast.Call) -> None:
        usage, function = self._usage, call.func
        if spelling := self._spelling(function):
            usage.called.add(spelling)
        if type(function) is ast.Attribute:
            if function.attr == "run" and any(keyword.arg == "grid" for keyword in call.keywords):
                usage.sites.append(Site(callee_name(function.value), has_literal_grid=True, key_names=()))
        elif type(function) is ast.Subscript and (site := _site(function)):
            usage.sites.append(site)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        callee = spelling or callee_name(function)
        for passed in filter(None, map(dotted, arguments)):
            if callee not in (earlier := usage.passed_to.get(passed, ())):
                usage.passed_to[passed] = (*earlier, callee)
        if spelling == "getattr":
            usage.looked_up.update(filter(None, map(_string, arguments)))
        self._label(call.args)
        self._names += (keyword.arg for keyword in call.keywords if keyword.arg)
        self._stack += arguments

    def _label(self, items: Sequence[ast.expr]) -> None:
        for before, item in pairwise(items):
            if type(before) is ast.Constant and (label := _string(before)) and (spelling := dotted(item)):
                self._usage.labels[spelling] = (*self._usage.labels.get(spelling, ()), label)

    def _other(self, node: Any) -> None:
        kind = type(node)
        if kind is ast.Tuple or kind is ast.List:
            self._label(node.elts)
        elif kind is ast.withitem and type(node.context_expr) is ast.Call:
            self._usage.contexts.add(callee_name(node.context_expr.func).lstrip("."))
        elif kind is ast.Assign and (site := _kept_site(node.value)):
            self._kept += ((dotted(target), site) for target in node.targets)
        for name in node._fields:
            child = getattr(node, name)
            if type(child) is list:
                self._stack += child
            elif type(child) is str:
                self._names += child.split(".")
            elif name not in ("ctx", "op") and isinstance(child, ast.AST):
                self._stack.append(child)


def _string(node: ast.expr) -> str:
    return node.value if type(node) is ast.Constant and type(node.value) is str else ""


def _kept_site(value: ast.expr) -> Site | None:
    """For `kernel[grid]` and `partial(kernel[grid], ...)`."""
    if type(value) is ast.Call and value.args and dotted(value.func).endswith("partial"):
        value = value.args[0]
    return _site(value) if type(value) is ast.Subscript and GRID.search(dotted(value.slice)) else None


def _site(subscript: ast.Subscript) -> Site | None:
    """None for a numbered layer, an entry of a table of functions, or a container such as `dict[str, int]()`."""
    key, target = subscript.slice, subscript.value
    if dotted(target).removeprefix("collections.") in _CONTAINERS:
        return None
    if isinstance(key.operand if isinstance(key, ast.UnaryOp) else key, (ast.Constant, ast.JoinedStr)):
        return None
    if isinstance(target, ast.Call) and target.args:
        target = target.args[-1]
    key_names = tuple(filter(None, map(dotted, ast.walk(key))))
    return Site(callee_name(target), isinstance(key, (ast.Tuple, ast.Lambda)), key_names)
