"""The last lines of a check."""

from __future__ import annotations

from collections.abc import Set
from pathlib import Path

from kernlint.fix.choose import applicable
from kernlint.report.prose import counted, tally
from kernlint.run.result import IN_BASELINE, SUPPRESSED, Result


def summary(result: Result, files: Set[Path]) -> str:
    held_back = [
        f"{result.counts[name]:,} {name.removeprefix('findings ')}"
        for name in (SUPPRESSED, IN_BASELINE)
        if result.counts[name]
    ]
    checked = counted(len(files - result.failures.keys()), "file")
    line = f"Checked {checked}: {tally(result.findings) or 'no findings'}"
    line += f" ({', '.join(held_back)})." if held_back else "."
    safe = len(applicable(result.findings, files, unsafe=False))
    unsafe = len(applicable(result.findings, files, unsafe=True)) - safe
    offers = [f"{n:,} with {flags}" for n, flags in ((safe, "--fix"), (unsafe, "--fix --unsafe-fixes")) if n]
    return f"{line} Fixable: {', '.join(offers)}." if offers else line
