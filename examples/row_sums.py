"""The sum of each row of a wide matrix, which several programs share."""

import triton
import triton.language as tl


@triton.jit
def row_sums_kernel(x_ptr, sums_ptr, width, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    part = tl.program_id(1)
    cols = part * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * width + cols, mask=cols < width, other=0.0)
    tl.store(sums_ptr + row, tl.load(sums_ptr + row) + tl.sum(x.to(tl.float32), axis=0))


def row_sums(x):
    rows, width = x.shape
    sums = x.new_zeros(rows)
    row_sums_kernel[(rows, triton.cdiv(width, 256))](x.contiguous(), sums, width, BLOCK=256)
    return sums
