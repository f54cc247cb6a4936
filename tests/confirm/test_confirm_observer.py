"""A replay reports what the run shows. To make a finding wrong, a test edits the code after it was reviewed."""

from __future__ import annotations

import pytest
from confirm_harness import HALVE, copy_case, edit, only_replay, write_program

from kernlint.confirm.confirmation import confirm


def test_a_stray_is_told_by_program_count_and_tensor(tmp_path, replayer):
    write_program(tmp_path, HALVE)
    replay = only_replay(tmp_path)
    replay["launcher"]["arguments"]["x"]["tensor"] |= {"shape": [100], "strides": [1]}
    verdict = confirm(replay, replayer)
    assert verdict.detail == "program 3 read 28 elements past the end of `x_ptr`, which has 100 (through `halve`)"


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("unmasked-load/bug_previous_element", "seq - 1)", "seq - 1, mask=seq > 0)"),
        ("incomplete-mask/bug_block_pointer", "boundary_check=(1,)", "boundary_check=(0, 1)"),
        ("write-race/bug_load_add_store", "tl.store(db_ptr + cols, so_far + dy", "tl.atomic_add(db_ptr + cols, dy"),
        ("redundant-store/bug_row_value_per_tile", "row, recip)", "row, recip + tile)"),
        ("redundant-store/bug_row_value_per_tile", "row, recip)", "row, recip, mask=tile == 0)"),
        ("assumes-contiguous/bug_backward_gradient", "dy,  #", "dy.contiguous(),  #"),
        ("assumes-contiguous/bug_view_keeps_strides", "pitch + cols,", "pitch + cols * (pitch // width),"),
        ("offset-overflow/bug_cast_after_product", "width, BLOCK: tl", "width: tl.int64, BLOCK: tl"),
        ("uninitialized-output/bug_atomic_into_empty", "torch.empty", "torch.zeros"),
        ("grid-mismatch/bug_floor_division", "n // 128", "n // 128 + 1"),
    ],
)
def test_a_wrong_finding_is_not_reproduced(case, old, new, tmp_path, replayer):
    root = copy_case(case, tmp_path)
    replay = only_replay(root, case.partition("/")[0])
    edit(root / "ops.py", old, new)
    verdict = confirm(replay, replayer)
    assert (verdict.status, verdict.route) == ("not-reproduced", "launcher"), verdict.detail


def test_a_stray_on_another_line_confirms_nothing(tmp_path, replayer):
    path = write_program(tmp_path, HALVE)
    replay = only_replay(tmp_path)
    edit(path, "tl.load(x_ptr + idx)", "tl.load(x_ptr + idx, mask=idx < n)")
    edit(path, "x / 2", "tl.load(x_ptr + idx)")
    assert confirm(replay, replayer).status == "not-reproduced"


def test_a_launcher_that_refuses_the_witness_refutes_it(tmp_path, replayer):
    path = write_program(tmp_path, HALVE)
    replay = only_replay(tmp_path)
    edit(path, "x = x.contiguous()", "assert x.numel() % 32 == 0, 'whole blocks only'")
    verdict = confirm(replay, replayer)
    assert verdict.status == "not-reproduced"
    assert "refused: AssertionError at ops.py:12: whole blocks only" in verdict.detail


@pytest.mark.parametrize(
    "load",
    [
        "tl.load(x_ptr + idx, mask=idx < n and idx >= 0)",
        "tl.load(x_ptr + idx, mask=0 <= idx < n)",
        "tl.load(x_ptr + idx, mask=not idx >= n)",
        "tl.load(x_ptr + min(n - 1, idx))",
    ],
)
def test_python_operators_act_on_each_lane_as_when_compiled(load, tmp_path, replayer):
    path = write_program(tmp_path, HALVE)
    replay = only_replay(tmp_path)
    edit(path, "tl.load(x_ptr + idx)", load)
    assert confirm(replay, replayer).status == "not-reproduced"


def test_a_stray_store_is_not_performed(tmp_path, replayer):
    path = write_program(
        tmp_path,
        """
        @triton.jit
        def fill_kernel(y_ptr):
            tl.store(y_ptr + tl.arange(0, 8), 1.0)
            tl.atomic_add(y_ptr + tl.arange(0, 8) - 4, 1.0)

        def fill():
            whole = torch.zeros(8)
            fill_kernel[(1,)](whole[2:5])
            return whole.tolist()
        """,
    )
    assert replayer.call("confirm_jobs:result_of", [str(path), "fill"]) == [0, 0, 2, 2, 2, 0, 0, 0]


def test_an_input_that_the_launcher_never_measures_is_sized_by_the_kernels_bounds(tmp_path, replayer):
    path = write_program(
        tmp_path,
        """
        @triton.jit
        def scale_kernel(x_ptr, w_ptr, width, BLOCK: tl.constexpr):
            cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
            at = tl.program_id(0) * width + cols
            w = tl.load(w_ptr + at)
            tl.store(x_ptr + at, tl.load(x_ptr + at, mask=cols < width) * w, mask=cols < width)

        def scale_(x, w):
            rows, width = x.shape
            scale_kernel[(rows, triton.cdiv(width, 16))](x, w, width, BLOCK=16)
        """,
    )
    replay = only_replay(tmp_path, "unmasked-load")
    rows, width = replay["launcher"]["arguments"]["x"]["tensor"]["shape"]
    assert f"which has {rows * width} by the kernel's own bounds (through `scale_`)" in confirm(replay, replayer).detail
    edit(path, "w_ptr + at)", "w_ptr + at, mask=cols < width)")
    assert confirm(replay, replayer).status == "not-reproduced"
