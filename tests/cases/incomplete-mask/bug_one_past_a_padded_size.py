"""The range is the size rounded up, so the index equal to the size is not meant."""

import triton
import triton.language as tl


@triton.jit
def total_kernel(table_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out_ptr, tl.sum(tl.load(table_ptr + at, mask=at <= n, other=0)))  # expect: incomplete-mask


def total(table, n: int):
    out = table.new_empty(1)
    total_kernel[(1,)](table.contiguous(), out, n, triton.next_power_of_2(n))
    return out
