"""Each sequence has a row of its own, which may be longer than the sequence."""

import triton
import triton.language as tl


@triton.jit
def double_kernel(x_ptr, y_ptr, starts_ptr, BLOCK: tl.constexpr):
    start = tl.load(starts_ptr + tl.program_id(0))
    length = tl.load(starts_ptr + tl.program_id(0) + 1) - start
    for first in range(0, length, BLOCK):
        at = first + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + start + at, mask=at < length)
        tl.store(y_ptr + tl.program_id(0) * 4096 + at, 2 * x)  # expect-pedantic: unmasked-store


def double(x, starts):
    y = x.new_zeros(starts.numel() - 1, 4096)
    double_kernel[(starts.numel() - 1,)](x.contiguous(), y, starts.contiguous(), 16)
    return y
