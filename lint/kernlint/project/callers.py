"""Who calls a function, and whether anyone else may."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from kernlint.names import REGISTERS_ELSEWHERE, REGISTERS_OP
from kernlint.project.imports import Imports, Place
from kernlint.project.references import Reference, has_unresolved_mention, is_test, is_test_file, references_to
from kernlint.project.sites import Definition, definitions
from kernlint.project.views import Inputs, handed_on, makes_a_view
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Chunk, Form

#: Past this many callers, the rest count as unknown.
_MOST_CALLERS = 16


class Visibility(Enum):
    """Who, besides the project's own code, calls a function."""

    #: A registered op, or a public function that only tests, exports and op tables refer to.
    ENTRY_POINT = auto()
    #: A registered op with a private name. Few reach it through `torch.ops`, so its callers' guards count.
    PRIVATE_OP = auto()
    #: Meant for users as well as for the project: an exported function, or what calling a module runs.
    OFFERED = auto()
    #: A method that any holder of the object may call.
    REACHABLE = auto()
    #: Only the project's own code calls it.
    INTERNAL = auto()
    #: A private function that nothing uses.
    DEAD = auto()

    @property
    def is_entry(self) -> bool:
        return self in (Visibility.ENTRY_POINT, Visibility.PRIVATE_OP)


class Completeness(Enum):
    """How many of a function's callers are known."""

    ALL = auto()
    #: It is also used in a way that cannot be followed.
    SOME = auto()
    #: It has more callers than are kept.
    CUT = auto()


@dataclass(frozen=True, slots=True)
class Callers:
    #: The chunks that call it. libcst parses them only if the search goes on into them.
    references: tuple[Reference, ...] = ()
    visibility: Visibility = Visibility.INTERNAL
    completeness: Completeness = Completeness.SOME

    def functions(self, wanted: Callable[[Chunk], bool] = lambda chunk: True) -> list[Definition]:
        found = {}
        for reference in self.references:
            for definition in definitions(reference.chunk) if wanted(reference.chunk) else ():
                if not definition.outer and _holds(definition, reference):
                    found[definition.node] = definition
        return list(found.values())


def _holds(definition: Definition, reference: Reference) -> bool:
    """Whether the reference is in this function of its chunk. One to a method has no spelling."""
    if reference.chunk.form is Form.FUNCTION:
        return True
    return any(n.dotted(node) == reference.spelling for node in n.walk(definition.node.body))


class _Use(Enum):
    """What code does with a function, other than call it from another function."""

    REGISTERS_OP = auto()
    LISTS_IN_OP_TABLE = auto()
    UNTRACEABLE = auto()


@dataclass(slots=True)
class _Uses:
    """What the rest of the project, tests aside, does with a name."""

    calls: list[Reference] = field(default_factory=list)
    others: set[_Use] = field(default_factory=set)


def is_autograd(definition: Definition) -> bool:
    bases = definition.owner.bases if definition.owner else ()
    return _is_autograd(definition.node.name, tuple(map(n.dotted, bases)))


def _is_autograd(method: str, bases: tuple[str, ...]) -> bool:
    return method in ("forward", "backward") and any(base.endswith("Function") for base in bases)


def callers_of(imports: Imports, definition: Definition) -> Callers:
    if definition.owner and not definition.chunk.owner and not is_autograd(definition):
        return Callers()
    if definition.chunk.form is Form.FUNCTION:
        return callers_of_chunk(imports, definition.chunk)
    if definition.owner:
        return _callers(imports, definition.chunk, definition.owner.name, ".apply")
    return _callers(imports, definition.chunk, definition.node.name, "")


def callers_of_chunk(imports: Imports, chunk: Chunk) -> Callers:
    """The same for a top-level function or a method, without lowering it."""
    if (callers_of_chunk, chunk) not in imports.memo:
        imports.memo[callers_of_chunk, chunk] = (
            _of_method(imports, chunk, chunk.owner) if chunk.owner else _callers(imports, chunk, chunk.name, "")
        )
    callers: Callers = imports.memo[callers_of_chunk, chunk]
    return callers


def _of_method(imports: Imports, chunk: Chunk, owner: Chunk) -> Callers:
    name = chunk.name
    if _is_autograd(name, owner.bases):
        return _callers(imports, chunk, owner.name, ".apply")
    siblings = (method for method in owner.methods if method is not chunk and f".{name}" in method.text)
    calls = tuple(Reference(method, "") for method in siblings if f"self.{name}" in method.usage.called)
    if calls and name.startswith("_") and not name.endswith("__"):
        return Callers(calls, Visibility.INTERNAL, Completeness.ALL)
    if name not in ("forward", "__call__"):
        return Callers(calls, Visibility.REACHABLE)
    # What calling a module runs is as open as its class: only users make objects of one that the project never uses.
    is_entry = not calls and not _is_made_by_project(imports, owner)
    is_entry = is_entry and _callers(imports, owner, owner.name, "").visibility is Visibility.ENTRY_POINT
    return Callers(calls, Visibility.ENTRY_POINT if is_entry else Visibility.OFFERED)


def _is_made_by_project(imports: Imports, owner: Chunk) -> bool:
    """It stops at the first call of the class, where a search for all would parse each file that uses it."""
    return any(use.spelling in use.chunk.usage.called for use in _references(imports, owner, owner.name))


def _references(imports: Imports, chunk: Chunk, name: str) -> Iterator[Reference]:
    """Those of tests and of the definition itself are left out."""
    for reference in references_to(imports, Place(chunk.path, name)):
        user = reference.chunk
        is_own = (user.owner or user) is (chunk.owner or chunk) and bool(user.name)
        if not is_own and not is_test(imports.project, user):
            yield reference


def _callers(imports: Imports, chunk: Chunk, name: str, suffix: str) -> Callers:
    """For the top-level name that `chunk` defines. A call of it is spelled with `suffix` after the name."""
    place = Place(chunk.path, name)
    uses = _uses(imports, chunk, name, suffix)
    decorators = next((head.decorators for head in chunk.outline.functions if head.name == name), ())
    if any(map(REGISTERS_OP.search, decorators)):
        uses.others.add(_Use.REGISTERS_OP)
    elif any(map(REGISTERS_ELSEWHERE.search, decorators)):
        uses.others.add(_Use.UNTRACEABLE)
    if _Use.REGISTERS_OP in uses.others and name.startswith("_") and not uses.calls:
        uses.others = {_Use.UNTRACEABLE}  # Plumbing, called through `torch.ops`.
    if len(uses.calls) <= _MOST_CALLERS and has_unresolved_mention(imports, place):
        uses.others.add(_Use.UNTRACEABLE)

    # A helper in a test's file serves the tests there, and nobody else.
    visibility = Visibility.INTERNAL if is_test_file(imports.project, chunk.path) else _visibility(imports, place, uses)
    if len(uses.calls) > _MOST_CALLERS:
        # Those that may pass a view are the likeliest to show a fault.
        likeliest = sorted(uses.calls, key=lambda call: not _may_pass_a_view(imports, call.chunk, chunk, Inputs()))
        return Callers(tuple(likeliest[:_MOST_CALLERS]), visibility, Completeness.CUT)
    has_others = _Use.UNTRACEABLE in uses.others or visibility is Visibility.OFFERED
    return Callers(tuple(uses.calls), visibility, Completeness.SOME if has_others else Completeness.ALL)


def _visibility(imports: Imports, place: Place, uses: _Uses) -> Visibility:
    name = place.name or ""
    is_listed = _Use.LISTS_IN_OP_TABLE in uses.others
    is_unused = not uses.calls and _Use.UNTRACEABLE not in uses.others
    if _Use.REGISTERS_OP in uses.others:
        return Visibility.PRIVATE_OP if name.startswith("_") else Visibility.ENTRY_POINT
    if name.startswith("_"):
        return Visibility.DEAD if is_unused and not is_listed else Visibility.INTERNAL
    if is_unused and (is_listed or not _is_left_out(imports, place)):
        return Visibility.ENTRY_POINT
    return Visibility.OFFERED if _is_exported(imports, place) else Visibility.INTERNAL


def _uses(imports: Imports, chunk: Chunk, name: str, suffix: str) -> _Uses:
    found = _Uses()
    for reference in _references(imports, chunk, name):
        user, spelling = reference.chunk, reference.spelling
        if spelling + suffix in user.usage.called:
            found.calls.append(reference)
            if user.form is not Form.FUNCTION:
                found.others.add(_Use.UNTRACEABLE)
        is_instantiated = bool(suffix) and spelling in user.usage.called
        if is_instantiated or not user.usage.values.isdisjoint((spelling, spelling + suffix)):
            found.others.add(_use_as_value(user, (spelling, spelling + suffix), name))
    return found


def _use_as_value(user: Chunk, spellings: tuple[str, ...], name: str) -> _Use:
    if any(REGISTERS_OP.search(callee) for spelling in spellings for callee in user.usage.passed_to.get(spelling, ())):
        return _Use.REGISTERS_OP
    if any(_is_named_after(name, label) for spelling in spellings for label in user.usage.labels.get(spelling, ())):
        return _Use.LISTS_IN_OP_TABLE
    return _Use.UNTRACEABLE


def _is_named_after(function: str, op: str) -> bool:
    """As in a table with the row `("_softmax.out", softmax_out)`."""
    words = op.replace(".", "_").replace(":", "_").lstrip("_").split("_")
    return bool(words[0]) and "".join(words).isalnum() and words[0].lower() in function.lower()


def has_entry_within(imports: Imports, callers: Callers, depth: int) -> bool:
    """Whether the function with these callers is an entry point, or one up to `depth` calls above it may be."""
    chunks = [reference.chunk for reference in callers.references] if depth > 0 else []
    return callers.visibility.is_entry or any(
        chunk.form is not Form.FUNCTION or has_entry_within(imports, callers_of_chunk(imports, chunk), depth - 1)
        for chunk in chunks
    )


def may_hold_evidence(imports: Imports, chunk: Chunk, callee: Chunk, inputs: Inputs, depth: int) -> bool:
    """Whether these inputs of the callee may be views or gradients, or come from an entry point `depth` calls up."""
    if _may_pass_a_view(imports, chunk, callee, inputs):
        return True
    own = handed_on(chunk, callee, inputs)
    if depth < 0 or own.names == frozenset():
        return False
    callers = callers_of_chunk(imports, chunk)
    above = callers.references if depth > 0 else ()
    return callers.visibility.is_entry or any(
        may_hold_evidence(imports, call.chunk, chunk, own, depth - 1) for call in above
    )


def _may_pass_a_view(imports: Imports, chunk: Chunk, callee: Chunk, inputs: Inputs) -> bool:
    is_plain = chunk.form is Form.FUNCTION and chunk.name != "backward"
    return not is_plain or makes_a_view(imports, chunk, callee, inputs)


def _is_exported(imports: Imports, place: Place) -> bool:
    """Whether a package offers the name to its users, who need not go through the project's own callers."""
    name, project = place.name or "", imports.project
    return any(
        any(name in chunk.usage.strings for chunk in project.source(path).chunks_quoting(name))
        and place in imports.places(path, name)
        for path in project.mentions(name)
        if path.name == "__init__.py" and path != place.path
    )


def _is_left_out(imports: Imports, place: Place) -> bool:
    """Whether the module's package takes other names from it, and not this one."""
    path = place.path.with_name("__init__.py")
    if path == place.path or not imports.project.exists(path):
        return False
    package = imports.project.source(path)
    takes_names = any(
        member not in (None, "*") and module.endswith(f".{place.path.stem}")
        for origins in package.imports.values()
        for module, member in origins
    )
    return takes_names and not package.uses(place.name or "")
