from __future__ import annotations

import contextlib
from pathlib import Path

import pytest

from kernlint.confirm.sandbox import Limits, Sandbox


@pytest.fixture(scope="session")
def replayer():
    """One server for all tests, as importing torch takes seconds."""
    with contextlib.closing(Sandbox(Limits(seconds=120), import_from=[Path(__file__).parent])) as sandbox:
        yield sandbox
