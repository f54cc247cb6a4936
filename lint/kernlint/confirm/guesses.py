"""The parts of a launcher's call that a witness says nothing of."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

#: Options that are off, no dimensions, a probability.
_STAND_INS: tuple[object, ...] = (None, {"tuple": []}, 0.0, 0.25)
_MOST_TRIES = 12


def may_go_astray(launcher: Mapping[str, Any]) -> bool:
    """Whether the call may take another path than the witness does, with neither of them at fault."""
    return bool(launcher["guessed"] or launcher["assumed"] or _guessed_arguments(launcher))


def other_guesses(launcher: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The call with one guessed argument changed, or with all of them."""
    names = _guessed_arguments(launcher)
    groups = [names] * (len(names) > 1) + [[name] for name in names]
    changes = (dict.fromkeys(group, value) for group in groups for value in _STAND_INS)
    return ({**launcher, "arguments": launcher["arguments"] | change} for change in islice(changes, _MOST_TRIES))


def _guessed_arguments(launcher: Mapping[str, Any]) -> list[str]:
    """A witness says nothing of floats, so each is a guess too."""
    return [name for name, each in launcher["arguments"].items() if name in launcher["guessed"] or type(each) is float]
