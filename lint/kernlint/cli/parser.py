"""The argument parser that every subcommand builds on."""

from __future__ import annotations

import argparse
import sys
from typing import NoReturn

from kernlint import __version__
from kernlint.cli.terminal import write
from kernlint.errors import UsageError


class Parser(argparse.ArgumentParser):
    def __init__(self, usage: str, description: str, epilog: str | None = None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__("kernlint", usage, description, epilog, formatter_class=formatter, allow_abbrev=False)
        self.add_argument("--version", action="version", version=f"kernlint {__version__}")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see --help)")

    def _print_message(self, message: str, file: object = None) -> None:
        """argparse's own would swallow a closed pipe, and Python would then complain of it on the way out."""
        write(sys.stdout, message)
