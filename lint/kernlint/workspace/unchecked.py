"""Whole files that a run did not check. The engine names the kernels and launches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from kernlint.finding import Unchecked
from kernlint.syntax.notebook import Notebook, is_notebook
from kernlint.workspace.result import Result

#: `jit` and `my_jit`, but not PyTorch's compiler of that name.
_JIT = re.compile(rb"(?<![A-Za-z0-9])(?<!torch\.)jit\b")


def first_jit_line(path: Path, data: bytes) -> int | None:
    """Strings and magics count, since they may hold a kernel's source. Comments do not."""
    if is_notebook(path):
        data = Notebook(data).written.encode()
    lines = data.splitlines() if b"jit" in data else []
    found = (at for at, line in enumerate(lines, 1) if b"jit" in line and _JIT.search(line.partition(b"#")[0]))
    return next(found, None)


def unchecked_files(result: Result, without_kernels: Mapping[Path, int]) -> Iterator[Unchecked]:
    """`without_kernels` has the line at which each file that gave no kernel mentions `jit`."""
    explained = {gap.path for gap in result.unchecked if gap.subject == "file"}
    reasons = {
        path: (line, "it mentions `jit`, and no kernel was found in it")
        for path, line in without_kernels.items()
        if path not in explained
    }
    # The engine's counts lack whatever lay in the part that it refused.
    refused = result.refusals.keys() & result.files
    reasons |= {path: (1, f"a part of it passed a limit: {'; '.join(result.refusals[path])}") for path in refused}
    reasons |= dict.fromkeys(result.unparsed & result.files, (1, "it does not parse"))
    reasons |= {path: (1, cause) for path, cause in result.failures.items()}
    return (Unchecked("file", path, line, "", reason) for path, (line, reason) in reasons.items())
