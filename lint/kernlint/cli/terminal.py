"""The standard streams: findings go to stdout, and all else to stderr."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from kernlint.report.escape import printable


def wants_color(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "") not in ("", "0"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def write(stream: TextIO, output: str | bytes) -> None:
    """Text that the stream's encoding lacks is escaped, not an error."""
    data = output.encode(stream.encoding, "backslashreplace") if isinstance(output, str) else output
    view = memoryview(data)
    while view:  # an unbuffered stream may take only a part
        view = view[stream.buffer.write(view) :]
    stream.buffer.flush()


def say(line: str) -> None:
    write(sys.stderr, printable(line) + "\n")


def warn(line: str) -> None:
    say(f"kernlint: warning: {line}")


def complain(line: str) -> None:
    say(f"kernlint: error: {line}")
