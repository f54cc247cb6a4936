"""Softmax over the rows of a matrix."""

import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * width + cols, mask=cols < width, other=0.0)
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + row * width + cols, weights / tl.sum(weights, axis=0), mask=cols < width)


def softmax(x):
    rows, width = x.shape
    out = x.new_empty(rows, width)
    softmax_kernel[(rows,)](x.contiguous(), out, width, BLOCK=triton.next_power_of_2(width))
    return out
