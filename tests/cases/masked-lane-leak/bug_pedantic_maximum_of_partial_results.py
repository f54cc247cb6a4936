"""An earlier launch fills the buffer, and its values may have no sign."""

import triton
import triton.language as tl


@triton.jit
def partial_kernel(x_ptr, parts_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(parts_ptr + tl.program_id(0), tl.max(tl.abs(tl.load(x_ptr + at, mask=at < n, other=0.0))))


@triton.jit
def final_kernel(parts_ptr, out_ptr, count, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    parts = tl.load(parts_ptr + at, mask=at < count, other=0.0)
    tl.store(out_ptr, tl.max(parts))  # expect-pedantic: masked-lane-leak


def largest_magnitude(x):
    count = triton.cdiv(x.numel(), 1024)
    parts, out = x.new_empty(count), x.new_empty(1)
    partial_kernel[(count,)](x.contiguous(), parts, x.numel(), 1024)
    final_kernel[(1,)](parts, out, count, triton.next_power_of_2(count))
    return out
