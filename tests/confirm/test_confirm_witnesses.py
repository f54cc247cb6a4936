"""A witness is an input that runs, also in the sizes, types and values that its fault does not hang on."""

from __future__ import annotations

import pytest
from confirm_harness import findings_in, only_replay, write_program

from kernlint.confirm.confirmation import confirm

#: Its load has no mask on the rows, and its columns play no part in that.
ROWS = """
@triton.jit
def rows_kernel(x_ptr, y_ptr, M, N, pitch, BN: tl.constexpr):
    rows = tl.program_id(0) * 2 + tl.arange(0, 2)[:, None]
    cols = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    x = tl.load(x_ptr + rows * pitch)
    tl.store(y_ptr + rows * N + cols, x, mask=(rows < M) & (cols < N))

def spread(x):
    M, N = x.shape
    y = x.new_empty((M, N))
    {check}
    rows_kernel[(triton.cdiv(M, 2), {across})](x, y, M, N, x.stride(0), BN={block})
"""


def _confirmed(replay, replayer):
    verdict = confirm(replay, replayer)
    assert (verdict.status, verdict.route) == ("confirmed", "launcher"), verdict.detail


@pytest.mark.parametrize(
    ("check", "across", "block"),
    [
        ("assert N > 1", "N // 8", "8"),
        ("assert N > 1", "1", "triton.next_power_of_2(N // 4)"),
        ("assert x.dtype != torch.float32", "1", "8"),
    ],
)
def test_the_grid_the_tiles_and_the_types_are_usable(check, across, block, tmp_path, replayer):
    write_program(tmp_path, ROWS.format(check=check, across=across, block=block))
    replay = only_replay(tmp_path, "unmasked-load")
    assert min(*replay["grid"], replay["arguments"]["BN"]) >= 1
    assert replay["arguments"]["x_ptr"]["tensor"]["dtype"] in ("float16", "float32")
    _confirmed(replay, replayer)


def test_a_fault_that_needs_an_empty_grid_is_none(tmp_path):
    write_program(tmp_path, ROWS.format(check="assert N < 8", across="N // 8", block="8"))
    assert findings_in(tmp_path, "unmasked-load") == []


def test_a_wrap_is_shown_on_a_grid_that_a_gpu_launches(tmp_path, replayer):
    write_program(
        tmp_path,
        """
        @triton.jit
        def steps_kernel(x_ptr, T, BLOCK: tl.constexpr):
            steps = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(x_ptr + (tl.program_id(1) * T).to(tl.int64) + steps, 0.0, mask=steps < T)

        def clear(x):
            B, H, T = x.shape
            steps_kernel[(triton.cdiv(T, 64), B * H)](x.contiguous(), T, BLOCK=64)
        """,
    )
    replay = only_replay(tmp_path, "offset-overflow")
    assert replay["grid"][1] <= 65_535
    _confirmed(replay, replayer)


def test_a_table_of_starts_is_not_negative(tmp_path, replayer):
    write_program(
        tmp_path,
        """
        @triton.jit
        def first_kernel(x_ptr, y_ptr, starts_ptr, n):
            start, end = tl.load(starts_ptr), tl.load(starts_ptr + 1)
            cols = tl.arange(0, 16)
            if end > start:
                tl.store(y_ptr + start + cols, tl.load(x_ptr + cols, mask=cols < n), mask=cols < n)

        def first(x: torch.Tensor, starts: torch.Tensor):
            y = x.new_empty(x.shape)
            first_kernel[(1,)](x, y, starts.contiguous(), x.numel())
            return y
        """,
    )
    (finding,) = findings_in(tmp_path, "assumes-contiguous", pedantic=True)
    table = finding.witness.replay["arguments"]["starts_ptr"]["tensor"]
    assert min(table["fill"], *(value for _, value in table["cells"])) == 0
    _confirmed(finding.witness.replay, replayer)


def test_a_gap_in_the_grid_is_wider_than_what_an_overrun_fills(tmp_path, replayer):
    write_program(
        tmp_path,
        """
        @triton.jit
        def ones_kernel(y_ptr, M, N):
            rows = tl.program_id(0) * 2 + tl.arange(0, 2)[:, None]
            cols = tl.program_id(1) * 4 + tl.arange(0, 4)[None, :]
            tl.store(y_ptr + rows * N + cols, 1.0, mask=rows < M)

        def ones(x):
            M, N = x.shape
            y = x.new_empty((M, N))
            ones_kernel[(M // 2, triton.cdiv(N, 4))](y, M, N)
            return y
        """,
    )
    _confirmed(only_replay(tmp_path, "grid-mismatch"), replayer)
