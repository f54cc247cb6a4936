"""Code past a limit is refused aloud, quickly, and at no cost to the code around it."""

import pytest
from engine_harness import findings_in, program, review, write_project

from kernlint.solver import solve

KERNEL = """
@triton.jit
def copy_kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + at, {load}, mask=at < n)


def _copy(x):
    y = x.new_empty(x.shape)
    copy_kernel[(triton.cdiv(x.numel(), 64),)](x, y, x.numel(), 64)
    return y
"""
SOUND = program(KERNEL.format(load="tl.load(x_ptr + at, mask=at < n)"))
TOO_LONG = " + ".join(["x"] * 1100)


def reviewed(root, source, **others):
    project = write_project(root, {"ops.py": source, **{f"{name}.py": text for name, text in others.items()}})
    outcome = review(project, root / "ops.py")
    return [finding.rule for finding in outcome.findings], outcome.refusals


@pytest.mark.parametrize("start", ["tl.program_id(0)", "tl.full([], 3, tl.int64)", "tl.arange(0, 4)", "n"])
@pytest.mark.parametrize("step", ["i * i", "i * i + 1", "i * (i + n)"])
def test_repeated_squaring_ends(tmp_path, start, step):
    squarings = f"    i = {step}\n" * 60
    kernel = f"@triton.jit\ndef kernel(p, n):\n    i = {start}\n{squarings}    tl.store(p + i, 0)\n"
    launcher = "def launch(n):\n    kernel[(n,)](torch.empty(n), n)\n"
    rules, refusals = reviewed(tmp_path, program(kernel + launcher))
    assert set(rules) <= {"redundant-store"}
    assert all("computes numbers too large" in refusal for refusal in refusals)


@pytest.mark.parametrize(("depth", "rules", "refusals"), [(90, ["unmasked-load"], 0), (110, [], 1)])
def test_a_chain_of_helpers_is_followed_or_refused(tmp_path, depth, rules, refusals):
    bodies = [*(f"helper{at + 1}(p)" for at in range(depth)), "tl.load(p)"]
    helpers = "".join(f"@triton.jit\ndef helper{at}(p):\n    return {body}\n" for at, body in enumerate(bodies))
    found, refused = reviewed(tmp_path, program(helpers + KERNEL.format(load="helper0(x_ptr + at)")))
    assert (found, len(refused)) == (rules, refusals)


def test_a_caller_that_is_refused_is_named_and_leaves_the_launcher_checked(tmp_path):
    caller = f"from ops import _copy\ndef deep(x):\n    return _copy({TOO_LONG})\n"
    rules, refusals = reviewed(tmp_path, program(KERNEL.format(load="tl.load(x_ptr + at)")), caller=caller)
    assert rules == ["unmasked-load"]
    assert refusals == ["caller.py:2: `deep` is nested too deeply to analyse, and was not checked"]


@pytest.mark.parametrize("line", ["(z): int = 1", "z = " + "'a' " * 4000], ids=["annotation", "strings"])
@pytest.mark.parametrize("before", ["    at = ", "    y = "], ids=["kernel", "launcher"])
def test_python_that_libcst_cannot_parse_is_refused_aloud(tmp_path, line, before):
    _, refusals = reviewed(tmp_path, SOUND.replace(before, f"    {line}\n{before}"))
    assert any("`_copy` has syntax too unusual to analyse" in refusal for refusal in refusals)


def test_a_refusal_keeps_the_device_queries_found_before_it(tmp_path):
    query = "TARGET = triton.runtime.driver.active.get_current_target()\n"
    deep = f"def deep(x):\n    triton.runtime.driver.active.get_current_target()\n    return {TOO_LONG}\n"
    rules, refusals = reviewed(tmp_path, program(query + deep))
    assert (rules, len(refusals)) == (["unguarded-device-query"], 1)


def test_a_caller_that_makes_a_view_is_followed_among_many(tmp_path):
    caller = "from ops import _copy\ndef run(x):\n    return _copy({})\n"
    files = {f"a{at}.py": caller.format("x.contiguous()") for at in range(20)}
    files |= {"ops.py": SOUND, "z.py": caller.format("x.contiguous()[::2]")}
    assert [finding.rule for finding in findings_in(write_project(tmp_path, files))] == ["assumes-contiguous"]


@pytest.mark.parametrize(("limit", "refused"), [(solve.MOST_FAILED_SEARCHES, False), (2, True)])
def test_a_kernel_that_keeps_defeating_the_solver_is_refused(tmp_path, monkeypatch, limit, refused):
    monkeypatch.setattr(solve, "MOST_FAILED_SEARCHES", limit)
    guarded = "    if a * a * a + b * b * b + {} == c * c * c * 9:\n        tl.load(x_ptr + at)\n"
    kernel = "@triton.jit\ndef hard(x_ptr, a, b, c):\n    at = tl.program_id(0) * 64 + tl.arange(0, 64)\n"
    launcher = "def launch(x, a, b, c):\n    hard[(triton.cdiv(x.numel(), 64),)](x.contiguous(), a, b, c)\n"
    hard = kernel + "".join(guarded.format(9 * step + 4) for step in range(5)) + launcher
    rules, refusals = reviewed(tmp_path, program(KERNEL.format(load="tl.load(x_ptr + at)") + hard))
    assert rules == ["unmasked-load"]
    assert [refusal.partition(" ")[2] for refusal in refusals] == refused * [
        "`launch` takes too much solver work to analyse, and was not checked"
    ]


@pytest.mark.parametrize(("callers", "count"), [(16, 0), (17, 1)])
def test_callers_past_the_limit_are_counted(tmp_path, callers, count):
    calls = "".join(f"def call{at}():\n    return _copy(torch.zeros({64 * at + 64}))\n" for at in range(callers))
    project = write_project(tmp_path, {"ops.py": program(KERNEL.format(load="tl.load(x_ptr + at)") + calls)})
    outcome = review(project, tmp_path / "ops.py")
    assert outcome.reasons["launcher: too many callers to follow them all"] == count
    assert [(gap.subject, gap.name, gap.reason) for gap in outcome.unchecked] == count * [
        ("launcher", "_copy", "it has too many callers to follow them all")
    ]


def test_a_launch_of_an_unknown_kernel_is_listed_as_unchecked(tmp_path):
    project = write_project(tmp_path, {"ops.py": program("def launch(kernel, x):\n    kernel[(1,)](x)\n")})
    [gap] = review(project, tmp_path / "ops.py").unchecked
    assert (gap.subject, gap.line, gap.name, gap.reason) == ("launch", 5, "kernel", "the kernel is not known")
