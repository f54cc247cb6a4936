"""What a built-in rule yields. None of it is public: other people's rules yield findings."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto

from kernlint.analysis.examples import Example
from kernlint.contracts.evidence import Evidence, Exposure
from kernlint.finding import Fix, Related, Span
from kernlint.project.views import Inputs
from kernlint.syntax.nodes import Node
from kernlint.trace.launch import Launch

#: Nodes with their labels. A node that is None, or repeats a place, is left out of the finding.
Places = Sequence[tuple[Node | None, str]]


class Stage(Enum):
    """What say callers have in a fault."""

    #: Some input to this call stack goes wrong. Callers may rule that input out.
    REFUTABLE = auto()
    #: The call stack makes the bad input itself, so the fault is reported at once.
    MANIFEST = auto()
    #: An input is passed through unchecked. That is no fault until a caller breaks it, or the call stack ends.
    LATENT = auto()


@dataclass(frozen=True, slots=True)
class Restatement:
    """A candidate's headline and cause, for when its evidence does not count and it is only an assumption."""

    message: str
    cause: Hashable


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A fault at a node, before caller validation and triage."""

    node: Node
    message: str
    evidence: Evidence
    _: KW_ONLY
    help: str
    label: str = ""
    #: What would have to hold for the line to be right, as Python in the launcher's names.
    requirement: str | None = None
    related: Places = ()
    example: Example | None = None
    fix: Fix | None = None

    #: Candidates with equal causes become one finding, which the first of them words. None merges with nothing.
    cause: Hashable = None
    #: The label that the node gets in another candidate's finding.
    merged_label: str = "the same here"
    #: Related places that are shown in another candidate's finding too.
    trail: Places = ()
    #: Help that spells out the change. The first in a finding takes the place of `help`.
    remedy: str = ""

    #: The evidence counts only on a call stack that is this exposed. On any other, the candidate is an assumption.
    exposure: Exposure = Exposure.ANY_FUNCTION
    as_assumption: Restatement | None = None
    stage: Stage = Stage.REFUTABLE


@dataclass(frozen=True, slots=True)
class Lead:
    """Work that may turn up candidates with this evidence at best. The engine does it only if they could be shown."""

    evidence: Evidence
    follow: Callable[[], Iterable[Candidate]]
    _: KW_ONLY
    exposure: Exposure = Exposure.ANY_FUNCTION
    stage: Stage = Stage.REFUTABLE
    #: For a latent lead: whether a caller may well break the requirement, as one that passes a transposed view does.
    is_breakable: bool = False
    #: The inputs of the outermost function through which it may.
    through: Inputs = field(default_factory=Inputs)


@dataclass(frozen=True, slots=True)
class Requirement:
    """What a rule has learned that a launcher needs, as a check of the same launch under any call stack.

    A rule that yields requirements yields nothing else. Caller validation then runs their checks in place of the rule.
    """

    check: Callable[[Launch], Iterable[Candidate | Lead]]


def related_places(node: Node, places: Iterable[tuple[Node | None, str]]) -> tuple[Related, ...]:
    """For a finding at the node. Each place keeps its first label."""
    labels: dict[Span, str] = {}
    for other, label in places:
        if other is not None and other.span != node.span:
            labels.setdefault(other.span, label)
    return tuple(Related(span, label) for span, label in labels.items())
