"""Draws docs/output.svg from a real run: `python docs/draw_output.py examples`."""

from __future__ import annotations

import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

#: Rich's own page loads a web font, which an image in a README may not do.
PAGE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: ui-monospace, Menlo, Consolas, monospace; font-size: {char_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""
#: Black, red, green, yellow, blue, magenta, cyan and white, light enough for the dark background.
COLORS = ["202329", "ff7a70", "7fd68a", "f0c665", "7fb2ff", "d59bf0", "6fd3d8", "dde1e8"]


def main() -> None:
    command = ["kernlint", *sys.argv[1:]]
    run = subprocess.run(
        [sys.executable, "-m", *command, "--no-cache"],
        env=os.environ | {"FORCE_COLOR": "1", "NO_COLOR": ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    if run.returncode != 1:
        sys.exit(f"expected findings, and got:\n{run.stdout}")
    text = Text.from_ansi(f"$ {' '.join(command)}\n{run.stdout.rstrip()}")
    console = Console(file=io.StringIO(), record=True, width=1 + max(line.cell_len for line in text.split()))
    console.print(text)
    colors = [(red, green, blue) for red, green, blue in map(bytes.fromhex, COLORS)]
    theme = TerminalTheme(colors[0], colors[-1], colors)
    Path(__file__).with_name("output.svg").write_text(
        console.export_svg(title="", theme=theme, code_format=PAGE, unique_id="output"), encoding="utf-8"
    )


if __name__ == "__main__":
    main()
