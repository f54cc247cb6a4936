"""Damages a file at random, as a bad merge or an interrupted save would."""

from __future__ import annotations

from random import Random

MOST_LINE_EDITS = 4


def damaged(data: bytes, rng: Random) -> bytes:
    """The file cut short, or with a few lines deleted, swapped or duplicated."""
    lines = data.splitlines(keepends=True)
    if len(lines) <= MOST_LINE_EDITS or rng.random() < 0.15:
        return data[: rng.randint(0, len(data))]
    for _ in range(rng.randint(1, MOST_LINE_EDITS)):
        row = rng.randrange(len(lines))
        # A line that keeps its indentation usually still parses, and so gets as far as the interpreter.
        near = range(max(0, row - 20), min(len(lines), row + 20))
        other = rng.choice([each for each in near if _indent(lines[each]) == _indent(lines[row])])
        match rng.choice(("delete", "swap", "duplicate")):
            case "delete":
                del lines[row]
            case "swap":
                lines[row], lines[other] = lines[other], lines[row]
            case _:
                lines.insert(other, lines[row])
    return b"".join(lines)


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
