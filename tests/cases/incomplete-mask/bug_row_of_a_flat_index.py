"""The store is masked for the first column alone, and a lane past the end decodes to a row that does not exist."""

import triton
import triton.language as tl


@triton.jit
def first_kernel(x_ptr, out_ptr, n, width, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n)
    tl.store(out_ptr + at // width, x, mask=at % width == 0)  # expect: incomplete-mask


def first_column(x, out):
    rows, width = x.shape
    assert out.is_contiguous()
    first_kernel[(triton.cdiv(rows * width, 64),)](x.contiguous(), out, rows * width, width, 64)
