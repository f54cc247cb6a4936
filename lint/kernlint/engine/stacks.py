"""What caller validation knows of the outermost function of a call stack."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property

from kernlint.contracts.evidence import Exposure
from kernlint.project.callers import Callers, Completeness, Visibility, callers_of, has_entry_within, may_hold_evidence
from kernlint.project.imports import Imports
from kernlint.project.reach import ENTRY_DEPTH
from kernlint.project.sites import Definition
from kernlint.project.views import Inputs
from kernlint.syntax.chunk import Chunk


class Audience(Enum):
    """Who may call a function, besides the callers that are known."""

    NOBODY = auto()
    #: Code of the project that was not found: the function is passed as a value, or looked up by name.
    UNSEEN_CALLERS = auto()
    #: Users, as of an exported function or a public method. The project's own callers show how it is meant.
    USERS = auto()
    #: The few who reach a registered op with a private name through `torch.ops`. Its known callers' guards count.
    OP_USERS = auto()
    #: Anyone, with any tensor. The function is an entry point.
    ANYONE = auto()


class CallStack:
    """The launcher, then its caller, and so on. It is empty for a launch at the top level of a script."""

    def __init__(self, imports: Imports, functions: Sequence[Definition]) -> None:
        self.imports, self.functions = imports, list(functions)

    def __len__(self) -> int:
        return len(self.functions)

    def under(self, caller: Definition) -> CallStack:
        return CallStack(self.imports, [*self.functions, caller])

    @property
    def audience(self) -> Audience:
        return self._standing[0]

    @property
    def has_callers(self) -> bool:
        return bool(self._callers.references)

    @property
    def has_too_many_callers(self) -> bool:
        """Whether `callers` leaves some out."""
        return self._callers.completeness is Completeness.CUT

    def callers(self) -> list[Definition]:
        return self._callers.functions()

    def live_callers(self, wanted: Callable[[Chunk], bool] = lambda chunk: True) -> list[Definition]:
        """Without recursion, and without private functions that nothing uses unless there are no others."""
        callers = [caller for caller in self._callers.functions(wanted) if caller not in self.functions]
        return [caller for caller in callers if not CallStack(self.imports, [caller])._is_dead] or callers

    def may_hold_evidence(self, caller: Chunk, inputs: Inputs) -> bool:
        return may_hold_evidence(self.imports, caller, self.functions[-1].chunk, inputs, ENTRY_DEPTH - len(self))

    def is_exposed(self, needed: Exposure) -> bool:
        return needed is Exposure.ANY_FUNCTION or needed <= self._standing[1]

    def may_be_exposed(self, needed: Exposure) -> bool:
        """The same for this call stack or any that more callers make of it."""
        return needed is not Exposure.NEAR_ENTRY_POINT or self._has_entry_point_in_reach

    @property
    def _is_dead(self) -> bool:
        return self._callers.visibility is Visibility.DEAD

    @cached_property
    def _has_entry_point_in_reach(self) -> bool:
        calls_left = ENTRY_DEPTH + 1 - len(self)
        return bool(self.functions) and calls_left >= 0 and has_entry_within(self.imports, self._callers, calls_left)

    @cached_property
    def _callers(self) -> Callers:
        if not self.functions or self.functions[-1].outer:
            return Callers()
        return callers_of(self.imports, self.functions[-1])

    @cached_property
    def _standing(self) -> tuple[Audience, Exposure]:
        as_entry = Exposure.NEAR_ENTRY_POINT if len(self) <= ENTRY_DEPTH + 1 else Exposure.ENTRY_POINT
        match self._callers.visibility:
            case Visibility.ENTRY_POINT:
                return Audience.ANYONE, as_entry
            case Visibility.PRIVATE_OP:
                return Audience.OP_USERS, as_entry
            case Visibility.OFFERED:
                return Audience.USERS, Exposure.OFFERED
            case Visibility.REACHABLE:
                return Audience.USERS, Exposure.ANY_FUNCTION
        knows_all = self._callers.completeness is Completeness.ALL
        return Audience.NOBODY if knows_all else Audience.UNSEEN_CALLERS, Exposure.ANY_FUNCTION
