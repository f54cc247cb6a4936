"""The launcher expects strided input, since it tests for it, and its callers cannot be seen."""

import triton
import triton.language as tl


@triton.jit
def negate_kernel(x_ptr, pitch, y_ptr, width, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * pitch + cols, mask=cols < width)
    tl.store(y_ptr + row * width + cols, -x, mask=cols < width)


def negate_impl(x):
    width = x.shape[-1]
    flat = x if x.dim() == 2 and x.is_contiguous() else x.reshape(-1, width)
    y, block = x.new_empty(flat.shape), triton.next_power_of_2(width)
    negate_kernel[(len(flat),)](flat, flat.stride(0), y, width, block)  # expect: assumes-contiguous
    return y


BACK_ENDS = [negate_impl]
