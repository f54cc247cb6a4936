"""Its caller gets it through the package's `__getattr__`, so it is no entry point."""

import triton
import triton.language as tl


@triton.jit
def copy_kernel(x_ptr, y_ptr):
    tl.store(y_ptr + tl.program_id(0), tl.load(x_ptr + tl.program_id(0)))


def copy(x):
    y = x.new_empty(x.shape)
    copy_kernel[(x.numel(),)](x, y)
    return y
