"""Whichever dimension the caller picks, its size has been checked."""

import triton
import triton.language as tl


@triton.jit
def row_peak_kernel(x_ptr, out_ptr, rows, width, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    cols = tl.arange(0, BLOCK)[None, :]
    x = tl.load(x_ptr + row[:, None] * width + cols, mask=(row[:, None] < rows) & (cols < width), other=float("-inf"))
    tl.store(out_ptr + row, tl.max(x, axis=1))


def peak_along(x, dim):
    x = x.contiguous()
    height, depth = x.shape
    assert height % 8 == 0 and depth % 8 == 0
    rows, width = x.shape[dim], x.shape[1 - dim]
    out = x.new_empty(rows)
    row_peak_kernel[(triton.cdiv(rows, 8),)](x, out, rows, width, 8, triton.next_power_of_2(width))
    return out
