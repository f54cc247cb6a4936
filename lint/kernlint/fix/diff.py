"""A fixed file as a patch."""

from __future__ import annotations

import difflib
import io
import os


def unified_diff(name: str, old: bytes, new: bytes) -> bytes:
    """In the file's own encoding and line ends, so that `git apply` takes it."""
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, _label(f"a/{name}"), _label(f"b/{name}"))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _label(name: str) -> bytes:
    """Quoted as git quotes it, if the name could be mistaken for anything else."""
    raw = os.fsencode(name)
    if name.isprintable() and not any(char in name for char in '"\\#'):
        return raw + b"\t" if " " in name else raw
    return b'"' + b"".join(b"%c" % c if 32 <= c < 127 and c not in b'"\\#' else b"\\%03o" % c for c in raw) + b'"'
