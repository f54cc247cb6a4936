"""Keeping file names and source from being obeyed by whatever shows them."""

from __future__ import annotations

import json
import re

#: Control characters, line separators, changes of text direction, and the undecodable bytes of a file name.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

#: A GitHub runner obeys this anywhere in a line of any program's output.
_RUNNER_COMMAND = "##["


def printable(text: str) -> str:
    """One line that neither a terminal nor a CI runner takes for a command, wherever else than at a line's start."""
    visible = _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return visible.replace(_RUNNER_COMMAND, "## [")


def dump_json(document: object) -> str:
    """ASCII only. The runner's command can occur only inside a string, where an escape hides it without loss."""
    return json.dumps(document, indent=2).replace(_RUNNER_COMMAND, "##\\u005b") + "\n"
