"""The caller picks the dimension, so the product of the sizes before it can be any number."""

import math

import triton
import triton.language as tl


@triton.jit
def row_peak_kernel(x_ptr, out_ptr, rows, width, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    cols = tl.arange(0, BLOCK)[None, :]
    x = tl.load(x_ptr + row[:, None] * width + cols, mask=(row[:, None] < rows) & (cols < width), other=float("-inf"))
    tl.store(out_ptr + row, tl.max(x, axis=1))  # expect: unmasked-store


def peak_from(x, dim):
    x = x.contiguous()
    rows, width = math.prod(x.shape[:dim]), math.prod(x.shape[dim:])
    out = x.new_empty(rows)
    row_peak_kernel[(triton.cdiv(rows, 8),)](x, out, rows, width, 8, triton.next_power_of_2(width))
    return out
