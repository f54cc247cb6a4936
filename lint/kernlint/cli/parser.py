"""The argument parser that every subcommand builds on."""

from __future__ import annotations

import argparse
from typing import NoReturn

from kernlint import __version__
from kernlint.errors import UsageError


class Parser(argparse.ArgumentParser):
    def __init__(self, usage: str, description: str, epilog: str | None = None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__("kernlint", usage, description, epilog, formatter_class=formatter, allow_abbrev=False)
        self.add_argument("--version", action="version", version=f"kernlint {__version__}")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see --help)")
