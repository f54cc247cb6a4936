"""Runs kernlint over corpus packages, and reads its findings."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

#: One entry of `--output-format json`. Its paths are relative to the corpus, and so begin with the package.
Finding = dict[str, Any]


def findings_in(packages: Sequence[Path], *, pedantic: bool = False, checkout: Path | None = None) -> list[Finding]:
    """With `checkout`, the kernlint in that folder runs in place of the installed one."""
    environment = dict(os.environ)
    if checkout:
        environment["PYTHONPATH"] = os.pathsep.join(str(checkout / root) for root in ("lint", "rules"))
    command = [sys.executable, "-m", "kernlint", "check", "--no-cache", "--fail-on", "never", "--output-format", "json"]
    findings = []
    for package in packages:
        arguments = [*command, *["--pedantic"] * pedantic, package.name]
        done = subprocess.run(arguments, cwd=package.parent, env=environment, stdout=subprocess.PIPE)
        if done.returncode:
            sys.exit(f"kernlint exited with {done.returncode} on {package.name}")
        findings += json.loads(done.stdout)
    return findings


def describe(finding: Finding) -> str:
    return "{path}:{line}:{column}: {severity}[{rule}] {message}".format_map(finding)
