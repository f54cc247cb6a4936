"""The syntax tree that the interpreter runs: libcst's tree without whitespace and punctuation.

A node keeps no position. It knows its chunk and its number there, and the chunk works positions out on demand.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Protocol

from kernlint.finding import Span


class Locator(Protocol):
    def span_of(self, index: int) -> Span: ...

    def text_of(self, index: int) -> str: ...


@dataclass(slots=True, eq=False, repr=False)
class Node:
    chunk: Locator = field(init=False)
    index: int = field(init=False)

    @property
    def span(self) -> Span:
        return self.chunk.span_of(self.index)

    @property
    def text(self) -> str:
        return self.chunk.text_of(self.index)


@dataclass(slots=True, eq=False)
class Name(Node):
    id: str


@dataclass(slots=True, eq=False)
class Constant(Node):
    value: Any


@dataclass(slots=True, eq=False)
class Attribute(Node):
    value: Node
    attr: str


@dataclass(slots=True, eq=False)
class Subscript(Node):
    value: Node
    key: Node


@dataclass(slots=True, eq=False)
class Slice(Node):
    lower: Node | None
    upper: Node | None
    step: Node | None


@dataclass(slots=True, eq=False)
class Starred(Node):
    value: Node


@dataclass(slots=True, eq=False)
class Keyword(Node):
    """`name=value`, or `**value` when the name is None."""

    name: str | None
    value: Node


@dataclass(slots=True, eq=False)
class Call(Node):
    func: Node
    args: list[Node]
    keywords: list[Keyword]


@dataclass(slots=True, eq=False)
class Binary(Node):
    op: str
    left: Node
    right: Node


@dataclass(slots=True, eq=False)
class Logical(Node):
    op: str
    left: Node
    right: Node


@dataclass(slots=True, eq=False)
class Unary(Node):
    op: str
    operand: Node


@dataclass(slots=True, eq=False)
class Conditional(Node):
    test: Node
    body: Node
    orelse: Node


@dataclass(slots=True, eq=False)
class Display(Node):
    """A tuple, list or set."""

    kind: str
    items: list[Node]


@dataclass(slots=True, eq=False)
class Pair(Node):
    """`key: value`, or `**value` when the key is None."""

    key: Node | None
    value: Node


@dataclass(slots=True, eq=False)
class DictDisplay(Node):
    items: list[Pair]


@dataclass(slots=True, eq=False)
class Clause(Node):
    target: Node
    source: Node
    tests: list[Node]


@dataclass(slots=True, eq=False)
class Comprehension(Node):
    element: Node
    clauses: list[Clause]


@dataclass(slots=True, eq=False)
class Formatted(Node):
    parts: list[Node]


@dataclass(slots=True, eq=False)
class Unread(Node):
    """An expression whose value the interpreter does not model, such as `yield`."""

    parts: list[Node]


@dataclass(slots=True, eq=False)
class Parameter(Node):
    name: str
    #: "" for an ordinary parameter, "*", "**", or "keyword" for one that only a keyword can pass.
    kind: str
    annotation: Node | None
    default: Node | None


@dataclass(slots=True, eq=False)
class Function(Node):
    """A `def`, or a lambda with one `Return` as its body."""

    name: str
    parameters: list[Parameter]
    _body: list[Node] | Callable[[], list[Node]]
    decorators: list[Node]
    #: The dotted name that annotates its result, if any.
    returns: str = ""
    _nodes: list[Node] | None = field(default=None, init=False)

    def defer(self, parse: Callable[[], list[Node]]) -> None:
        """Leaves the body to be parsed when it is first read. Many functions are looked up and never entered."""
        self._body = parse

    @property
    def body(self) -> list[Node]:
        if not isinstance(self._body, list):
            self._body = self._body()
        return self._body

    @property
    def nodes(self) -> list[Node]:
        """All that are in its body, in source order."""
        if self._nodes is None:
            self._nodes = list(walk(self.body))
        return self._nodes

    @property
    def docstring(self) -> str:
        first = self.body[0] if self.body else None
        return first.value if isinstance(first, Constant) and isinstance(first.value, str) else ""


@dataclass(slots=True, eq=False)
class Class(Node):
    name: str
    bases: list[Node]
    body: list[Node]
    decorators: list[Node]


@dataclass(slots=True, eq=False)
class Assign(Node):
    """An assignment or `:=`. A bare annotation has no value."""

    targets: list[Node]
    value: Node | None
    is_annotated: bool = False


@dataclass(slots=True, eq=False)
class Update(Node):
    op: str
    target: Node
    value: Node


@dataclass(slots=True, eq=False)
class Return(Node):
    value: Node | None


@dataclass(slots=True, eq=False)
class Jump(Node):
    """`raise`, `break` or `continue`."""

    kind: str


@dataclass(slots=True, eq=False)
class Assert(Node):
    test: Node


@dataclass(slots=True, eq=False)
class If(Node):
    test: Node
    body: list[Node]
    orelse: list[Node]


@dataclass(slots=True, eq=False)
class For(Node):
    target: Node
    source: Node
    body: list[Node]


@dataclass(slots=True, eq=False)
class While(Node):
    test: Node
    body: list[Node]


@dataclass(slots=True, eq=False)
class With(Node):
    items: list[Node]
    body: list[Node]


@dataclass(slots=True, eq=False)
class Try(Node):
    """`body` includes the `else` block; `handler` is the first `except` block, if there is one."""

    body: list[Node]
    handler: list[Node] | None
    final: list[Node]


@dataclass(slots=True, eq=False)
class Import(Node):
    """Binds `name` to `module` (with leading dots if relative), or to `member` of it. A star import binds "*"."""

    name: str
    module: str
    member: str | None


#: For each kind of node, the fields that may hold nodes, last first.
_CHILDREN: dict[type, tuple[str, ...]] = {
    kind: tuple(
        member.name.lstrip("_")
        for member in reversed(fields(kind))
        if member.init and member.type not in ("str", "str | None", "bool", "Any")
    )
    for kind in Node.__subclasses__()
}


def walk(nodes: Sequence[Node], *, into_functions: bool = True) -> Iterator[Node]:
    """The nodes and all below them, in source order."""
    stack = list(reversed(nodes))
    while stack:
        node = stack.pop()
        yield node
        if not into_functions and isinstance(node, (Function, Class)):
            continue
        for name in _CHILDREN[type(node)]:
            child = getattr(node, name)
            if type(child) is list:
                stack += child[::-1]
            elif child is not None:
                stack.append(child)


def statements(block: Sequence[Node]) -> Iterator[Node]:
    """The statements of a block and of the blocks within it, without entering functions or classes."""
    for node in block:
        yield node
        match node:
            case If():
                yield from statements([*node.body, *node.orelse])
            case For() | While():
                yield from statements(node.body)
            case With():
                yield from statements([*node.items, *node.body])
            case Try():
                yield from statements([*node.body, *(node.handler or ()), *node.final])


def bound_names(statement: Node) -> list[str]:
    """The names that one statement binds itself."""
    match statement:
        case Assign() if statement.value is not None:
            return [name for target in statement.targets for name in _target_names(target)]
        case Update() | For():
            return _target_names(statement.target)
        case Function() | Class() | Import():
            return [statement.name]
    return []


def _target_names(target: Node) -> list[str]:
    match target:
        case Name():
            return [target.id]
        case Starred():
            return _target_names(target.value)
        case Display():
            return [name for item in target.items for name in _target_names(item)]
    return []


def dotted(node: Node | None) -> str:
    """`a.b.c` for a chain of attributes on a name, else an empty string."""
    if isinstance(node, Name):
        return node.id
    if isinstance(node, Attribute) and (prefix := dotted(node.value)):
        return f"{prefix}.{node.attr}"
    return ""
