"""Where the tensors that a function passes on may get their layout from. It only chooses which callers to run."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import EllipsisType

from kernlint.syntax.trees import FUNCTIONS, blocks_in, callee_name

#: The steps of subscripts: `x[:, :n]` leaves gaps between rows, and `x[::2]` and `x[:, 0]` may between neighbours.
NARROWS, SKIPS = "[:]", "[::]"
#: The place of `*args` and `**kwargs` among a call's arguments.
UNPACKED = "*"

#: What is read through one of these has nothing of the tensor's layout.
_ENDS_A_LAYOUT = frozenset({"contiguous", "shape", "size", "numel", "stride", "dim", "ndim", "dtype", "device"})
_MUTATORS = frozenset({"append", "extend", "update", "add"})


@dataclass(frozen=True, slots=True)
class Lineage:
    """What a value is computed from."""

    #: The function's parameters, and the names that it does not bind.
    names: set[str] = field(default_factory=set)
    #: The attributes and functions on the way, by their last names, and the subscripts that leave gaps.
    steps: set[str] = field(default_factory=set)

    def take_in(self, other: Lineage) -> None:
        self.names.update(other.names)
        self.steps.update(other.steps)


@dataclass(frozen=True, slots=True)
class Flow:
    #: In order, with any `*args` and `**kwargs` left out.
    parameters: tuple[str, ...] = ()
    #: All of them.
    inputs: frozenset[str] = frozenset()
    #: By the last name of each function that is called, its arguments by position or keyword.
    calls: dict[str, dict[int | str, Lineage]] = field(default_factory=dict)
    returned: Lineage = field(default_factory=Lineage)


def flow_of(block: Sequence[ast.stmt]) -> Flow:
    """Empty unless the block is one function."""
    if len(block) != 1 or not isinstance(function := block[0], FUNCTIONS):
        return Flow()
    signature, reader = function.args, _Reader()
    named = tuple(parameter.arg for parameter in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs))
    unpacked = (parameter.arg for parameter in (signature.vararg, signature.kwarg) if parameter)
    reader.block(function.body, is_certain=True)
    return Flow(named, frozenset((*named, *unpacked)), dict(reader.calls), reader.returned)


class _Reader:
    """Goes through the statements once. One that may not run adds to what a variable held."""

    def __init__(self) -> None:
        self.calls: defaultdict[str, dict[int | str, Lineage]] = defaultdict(dict)
        self.returned = Lineage()
        self._variables: dict[str, Lineage] = {}

    def block(self, block: Iterable[ast.stmt], *, is_certain: bool) -> None:
        for statement in block:
            self._statement(statement, is_certain=is_certain)
            for inner in blocks_in(statement):
                self.block(inner, is_certain=False)

    def _statement(self, statement: ast.stmt, *, is_certain: bool) -> None:
        match statement:
            case ast.Assign(targets=targets, value=value):
                lineage = self._lineage(value)
                for target in targets:
                    self._bind(target, lineage, replaces=is_certain)
            case (
                ast.AnnAssign(target, _, ast.expr() as value) | ast.AugAssign(target, _, value) | ast.For(target, value)
            ):
                self._bind(target, self._lineage(value))
            case ast.Return(value=ast.expr() as value):
                self.returned.take_in(self._lineage(value))
            case ast.FunctionDef(name=name):
                self._variables[name] = self._lineage(statement)
            case ast.Expr(value=value) | ast.If(test=value) | ast.While(test=value):
                self._lineage(value)

    def _call(self, call: ast.Call) -> Lineage:
        name, result = callee_name(call.func).rpartition(".")[2], self._lineage(call.func)
        result.steps.add(name)
        is_in_order = ast.Starred not in map(type, call.args)
        given = [(at if is_in_order else UNPACKED, argument) for at, argument in enumerate(call.args)]
        for place, argument in (*given, *((keyword.arg or UNPACKED, keyword.value) for keyword in call.keywords)):
            lineage = self._lineage(argument)
            result.take_in(lineage)
            self.calls[name].setdefault(place, Lineage()).take_in(lineage)
        if name in _MUTATORS and isinstance(call.func, ast.Attribute):
            self._bind(call.func.value, result)
        return result

    def _bind(self, target: ast.expr, lineage: Lineage, *, replaces: bool = False) -> None:
        match target:
            case ast.Name(id=name):
                held = Lineage() if replaces else self._lineage(target)
                held.take_in(lineage)
                self._variables[name] = held
            case ast.Tuple(elts=items) | ast.List(elts=items):
                for item in items:
                    self._bind(item, lineage, replaces=replaces)
            case ast.Starred(value=whole) | ast.Attribute(value=whole) | ast.Subscript(value=whole):
                self._bind(whole, lineage)

    def _lineage(self, expression: ast.AST) -> Lineage:
        """Notes the calls in it too."""
        found, stack = Lineage(), [expression]
        while stack:
            match node := stack.pop():
                case ast.Name(id=name) if name in self._variables:
                    found.take_in(self._variables[name])
                case ast.Name(id=name):
                    found.names.add(name)
                case ast.Attribute(attr=name) if name not in _ENDS_A_LAYOUT:
                    found.steps.add(name)
                    stack.append(node.value)
                case ast.Attribute(value=ast.Call() as call):
                    self._call(call)
                case ast.Attribute() | ast.Constant():
                    pass
                case ast.Call():
                    found.take_in(self._call(node))
                case ast.Subscript():
                    found.steps.update(_gaps(node.slice))
                    stack.append(node.value)
                case ast.IfExp():
                    stack += (node.body, node.orelse)
                case ast.comprehension(target=target, iter=value) | ast.NamedExpr(target=target, value=value):
                    self._bind(target, self._lineage(value))
                    stack.append(target)
                case _:
                    stack += ast.iter_child_nodes(node)
        return found


def _gaps(key: ast.expr) -> Iterator[str]:
    for at, item in enumerate(key.elts if isinstance(key, ast.Tuple) else [key]):
        match item:
            case ast.Slice(step=None):
                yield from [NARROWS] if at and (item.lower or item.upper) else ()
            case ast.Constant(value=None | EllipsisType()):
                pass
            case _ if at or isinstance(item, ast.Slice):
                yield SKIPS
