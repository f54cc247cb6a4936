"""One line for each finding, as editors and `grep` read them."""

from __future__ import annotations

from kernlint.report import Report
from kernlint.report.escape import printable


def render(report: Report) -> str:
    lines = (f"{report.place(finding.span)}: {finding.rule} {finding.message}" for finding in report.findings)
    # A GitHub runner obeys a line that starts with `::`, as the name of a file can.
    return "".join(printable(f"./{line}" if line.lstrip().startswith("::") else line) + "\n" for line in lines)
