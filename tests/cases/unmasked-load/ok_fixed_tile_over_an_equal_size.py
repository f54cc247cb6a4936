"""The host makes the width fill the tile."""

import triton
import triton.language as tl


@triton.jit
def scale_kernel(x_ptr, gain_ptr, y_ptr, width):
    row, cols = tl.program_id(0).to(tl.int64), tl.arange(0, 128)
    x = tl.load(x_ptr + row * width + cols, mask=cols < width)
    tl.store(y_ptr + row * width + cols, x * tl.load(gain_ptr + cols), mask=cols < width)


def scale(x, gain):
    rows, width = x.shape
    assert width == 128
    y = x.new_empty(rows, width)
    scale_kernel[(rows,)](x.contiguous(), gain.contiguous(), y, width)
    return y
