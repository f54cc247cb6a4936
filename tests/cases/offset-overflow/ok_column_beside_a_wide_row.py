"""The row is 64-bit, and the late cast is of a column within it."""

import triton
import triton.language as tl


@triton.jit
def first_kernel(x_ptr, out_ptr, row_stride, width):
    row, part = tl.program_id(0).to(tl.int64), tl.program_id(1)
    tl.atomic_add(out_ptr, tl.load(x_ptr + row * row_stride + (part * width).to(tl.int64)))


def first(x, parts: int, width: int):
    x, out = x.contiguous(), x.new_zeros(1)
    first_kernel[(x.shape[0], parts)](x, out, x.stride(0), width)
    return out
