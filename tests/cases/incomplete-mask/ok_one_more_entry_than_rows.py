"""A table of offsets has one entry more than there are rows, and the range allows for it."""

import triton
import triton.language as tl


@triton.jit
def total_kernel(table_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out_ptr, tl.sum(tl.load(table_ptr + at, mask=at <= n, other=0)))


def total(table, n: int):
    out = table.new_empty(1)
    total_kernel[(1,)](table.contiguous(), out, n, triton.next_power_of_2(n + 1))
    return out
