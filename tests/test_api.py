"""`Session`, `check_source` and `check_paths`."""

from __future__ import annotations

import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from command_programs import CLEAN, GUARD, PACKAGE, PEDANTIC, STRIDED_CALLER, TWO_FAULTS, UNMASKED

import kernlint
from kernlint.api import Scope, Session
from kernlint.config.configuration import Overrides
from kernlint.errors import UsageError
from kernlint.workspace import pool
from kernlint.workspace.store import CachePolicy

ODD_BLOCK = CLEAN.replace("BLOCK=64", "BLOCK=96").replace("(), 64)", "(), 96)")
VENDOR_GUARD = "import vendor\n" + CLEAN.replace(GUARD, "    vendor.inspect(x)\n")
FILES = {"faults.py": TWO_FAULTS, "documented.py": PEDANTIC, "odd.py": ODD_BLOCK, "guarded.py": VENDOR_GUARD}
CONFIGS = {
    "one.toml": 'target = "ascend"\ncontiguous-functions = ["vendor.inspect"]\n',
    "other.toml": 'pedantic = true\nselect = ["all"]\nignore = ["manual-sigmoid", "offset-overflow", "compile"]\n',
}


@pytest.fixture
def project(sandbox):
    sandbox.write_all({name: text.replace("double", Path(name).stem) for name, text in FILES.items()} | CONFIGS)
    return sandbox


def session_with(project, config, jobs=0):
    return Session(Overrides(config=project.root / config), jobs=jobs)


def check(session, project, name):
    return session.check(Scope({project.root / name}))


def alone(project, config):
    session = session_with(project, config)
    return [check(session, project, name) for name in FILES]


def test_each_setting_of_the_two_configurations_changes_a_result(project):
    one, other = ([{found.rule for found in result.findings} for result in alone(project, name)] for name in CONFIGS)
    assert one == [{"unmasked-load", "manual-sigmoid"}, set(), set(), set()]
    assert other[0] == {"unmasked-load", "wrong-device"}
    assert other[1] == other[3] == {"assumes-contiguous", "wrong-device"}
    assert other[2]


def test_interleaved_sessions_each_give_what_they_give_alone(project):
    sessions = [session_with(project, config) for config in CONFIGS]
    by_file = [[check(session, project, name) for session in sessions] for name in FILES]
    assert [list(results) for results in zip(*by_file, strict=True)] == [alone(project, name) for name in CONFIGS]


def test_a_worker_gives_what_the_process_itself_gives(project):
    here, in_a_worker = (check(session_with(project, "other.toml", jobs), project, "faults.py") for jobs in (0, 1))
    assert here.findings
    assert in_a_worker == here


def test_without_jobs_a_session_starts_nothing_prints_nothing_and_leaves_the_process_alone(project, monkeypatch, capfd):
    def state():
        interpreter = sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
        return interpreter, signal.getsignal(signal.SIGINT), dict(os.environ), [*sys.path], sorted(Path().iterdir())

    monkeypatch.delattr(pool, "run_tasks")
    before = state()
    with kernlint.Session() as session:
        result = session.check(Scope(session.discover([Path()]).files))
    assert result.findings
    assert (result.failures, state(), capfd.readouterr()) == ({}, before, ("", ""))


@pytest.mark.parametrize("cache", [None, CachePolicy()])
def test_a_session_sees_an_edit_made_between_two_checks(sandbox, cache):
    session = Session(cache=cache)
    for text, count in ((UNMASKED, 1), (CLEAN, 0), (TWO_FAULTS, 2)):
        assert len(session.check(Scope({sandbox.write("ops.py", text)})).findings) == count


def test_a_review_has_the_findings_that_comments_hide(sandbox):
    files, session = {sandbox.write("ops.py", f"# kernlint: ignore-file[bounds]\n{UNMASKED}")}, Session()
    assert session.check(Scope(files)).findings == []
    assert [finding.rule for finding in session.review(files).findings] == ["unmasked-load"]


def test_fixing_gives_new_contents_and_writes_nothing(sandbox):
    path, session = sandbox.write("ops.py", UNMASKED), Session()
    scope = Scope({path})
    fixed = session.fix(scope, session.check(scope), unsafe=True)
    assert b"mask=" in fixed.contents[path].splitlines()[8]
    assert (fixed.result.findings, sandbox.read("ops.py")) == ([], UNMASKED)


def test_bad_settings_raise_a_usage_error():
    with pytest.raises(UsageError, match="did you mean `write-race`"):
        Session(Overrides(select=["write-rase"]))
    with pytest.raises(UsageError, match="0 or more"):
        Session(jobs=-1)


def rules(result):
    return [finding.rule for finding in result.findings]


def test_check_source_reads_neither_the_working_folder_nor_its_settings(sandbox):
    sandbox.write("kernlint.toml", 'ignore = ["all"]')
    assert rules(kernlint.check_source(TWO_FAULTS)) == ["unmasked-load", "manual-sigmoid"]
    assert rules(kernlint.check_source(TWO_FAULTS.encode(), select=["numerics"])) == ["manual-sigmoid"]
    assert rules(kernlint.check_source(TWO_FAULTS, config="kernlint.toml")) == []
    assert "assumes-contiguous" in rules(kernlint.check_source(PEDANTIC, pedantic=True))


def test_check_source_with_a_path_stands_in_for_that_file(sandbox):
    sandbox.write_all(PACKAGE)
    (finding,) = kernlint.check_source(PACKAGE["ops/api.py"].replace(GUARD, ""), path="ops/api.py").findings
    assert (finding.rule, finding.span.path) == ("assumes-contiguous", sandbox.root / "ops/launch.py")


@pytest.mark.parametrize("text", ["def f(:", "x = '\ud800'", "\0"])
def test_check_source_lists_text_that_is_no_program(text):
    assert [gap.subject for gap in kernlint.check_source(text).unchecked] == ["file"]


def test_check_paths_takes_one_path_or_many_and_lists_those_it_cannot_read(sandbox):
    sandbox.write("ops/a.py", UNMASKED)
    assert rules(kernlint.check_paths("ops")) == ["unmasked-load"]
    result = kernlint.check_paths([Path("ops"), "gone.py"], ignore=["bounds"])
    assert (result.findings, [gap.path.name for gap in result.unchecked]) == ([], ["gone.py"])


def test_deep_input_is_refused_and_leaves_the_caller_as_it_was():
    script = f"""
import sys, kernlint
chains = [" + ".join([link] * count) for link in ("x", "f(x, x)") for count in (800, 2500, 20_000)]
for deep in (*chains, "(" * 5000 + "x" + ")" * 5000, "-" * 20_000 + "x"):
    result = kernlint.check_source({UNMASKED!r}.replace("x * 2", deep))
    print(bool(result.unchecked), sys.getrecursionlimit())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True 1000\n" * 8, "")


def test_what_a_session_learns_beside_an_unsaved_caller_also_holds_without_it(sandbox, monkeypatch):
    monkeypatch.setattr("kernlint.workspace.index._RACY_NANOSECONDS", 0)  # Or young files would be searched again.
    sandbox.write_all(PACKAGE)
    saved = sandbox.write("ops/strided.py", STRIDED_CALLER)
    kernel, unsaved = sandbox.root / "ops/kernel.py", sandbox.root / "ops/new.py"
    session = Session()

    def rules(overlay):
        return [finding.rule for finding in session.check(Scope({kernel}, overlay)).findings]

    assert rules({saved: b""}) == []
    assert rules({}) == ["assumes-contiguous"]
    saved.unlink()
    assert rules({unsaved: STRIDED_CALLER.encode()}) == ["assumes-contiguous"]
    assert rules({}) == []
