"""How paths are spelled in output."""

from __future__ import annotations

import os
from pathlib import Path


def relative(path: Path, base: Path | None = None) -> str:
    """`path` from `base`, the working directory by default, with `/` between its parts."""
    try:
        return os.path.relpath(path, base).replace(os.sep, "/")
    except ValueError:  # on another Windows drive
        return path.as_posix()
