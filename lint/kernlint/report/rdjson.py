"""reviewdog's diagnostic format, with fixes as suggestions."""

from __future__ import annotations

from pathlib import Path

from kernlint.finding import Finding, Span
from kernlint.report import Report
from kernlint.report.escape import dump_json
from kernlint.report.prose import paragraph

_SEVERITIES = {"error": "ERROR", "warning": "WARNING", "note": "INFO"}


def render(report: Report) -> str:
    diagnostics = [_diagnostic(finding, report) for finding in report.findings]
    return dump_json({"source": {"name": "kernlint"}, "diagnostics": diagnostics})


def _diagnostic(finding: Finding, report: Report) -> dict[str, object]:
    edits = finding.fix.edits if finding.fix else ()
    # A suggestion has no path of its own, and half of a fix is worse than none.
    if any(edit.span.path != finding.span.path for edit in edits):
        edits = ()
    return {
        "message": "\n".join(paragraph(finding)),
        "location": _location(finding.span, report),
        "severity": _SEVERITIES[finding.severity],
        "code": {"value": finding.rule},
        "suggestions": [{"range": _range(edit.span, report), "text": edit.text} for edit in edits],
        "related_locations": [
            {"message": related.label, "location": _location(related.span, report)} for related in finding.related
        ],
    }


def _location(span: Span, report: Report) -> dict[str, object]:
    return {"path": report.path(span), "range": _range(span, report)}


def _range(span: Span, report: Report) -> dict[str, object]:
    return {
        "start": _position(span.path, span.line, span.column, report),
        "end": _position(span.path, span.end_line, span.end_column, report),
    }


def _position(path: Path, line: int, column: int, report: Report) -> dict[str, int]:
    """Columns count UTF-8 bytes here."""
    before = report.texts.line(path, line)[: column - 1]
    return {"line": line, "column": column + len(before.encode("utf-8", "replace")) - len(before)}
