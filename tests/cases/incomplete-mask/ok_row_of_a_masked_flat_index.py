"""The store is masked for the first column and for the end."""

import triton
import triton.language as tl


@triton.jit
def first_kernel(x_ptr, out_ptr, n, width, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n)
    tl.store(out_ptr + at // width, x, mask=(at % width == 0) & (at < n))


def first_column(x, out):
    rows, width = x.shape
    assert out.is_contiguous()
    first_kernel[(triton.cdiv(rows * width, 64),)](x.contiguous(), out, rows * width, width, 64)
