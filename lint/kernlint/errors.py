"""The error that ends a run with a message instead of a traceback."""

from __future__ import annotations

from collections.abc import Iterable


class UsageError(Exception):
    """Bad arguments, configuration or stored data. The command prints the message and exits with 2."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Says that `name` is no known `kind`, and suggests the nearest one."""
    import difflib

    nearest = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.5)
    return f"unknown {kind} `{name}`" + (f"; did you mean `{nearest[0]}`?" if nearest else "")
