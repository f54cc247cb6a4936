"""The docstring says what is returned first, and then what it needs."""

import triton
import triton.language as tl


@triton.jit
def copy_kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + at, tl.load(x_ptr + at, mask=at < n), mask=at < n)


def copied(x):
    """Returns a copy. The input must be contiguous."""
    y = x.new_empty(x.shape)
    copy_kernel[(triton.cdiv(x.numel(), 64),)](x, y, x.numel(), 64)  # expect-pedantic: assumes-contiguous
    return y
