"""The vector borrows a stride of the matrix, and the launcher checks that they are equal."""

import triton
import triton.language as tl


@triton.jit
def _scale(x_ptr, w_ptr, n, row_stride, step, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    row = x_ptr + tl.program_id(0) * row_stride + cols * step
    tl.store(row, tl.load(row, mask=cols < n) * tl.load(w_ptr + cols * step, mask=cols < n), mask=cols < n)


def scale_(x, w):
    rows, n = x.shape
    if w.ndim != 1 or w.numel() != n or w.stride(0) != x.stride(1):
        raise ValueError("`w` must be laid out like a row of `x`")
    _scale[(rows,)](x, w, n, x.stride(0), x.stride(1), triton.next_power_of_2(n))
