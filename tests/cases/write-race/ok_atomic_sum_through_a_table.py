"""The addition through the table is atomic."""

import triton
import triton.language as tl


@triton.jit
def gather_kernel(x_ptr, bins_ptr, out_ptr):
    at = tl.program_id(0)
    x, target = tl.load(x_ptr + at), out_ptr + tl.load(bins_ptr + at)
    tl.atomic_add(target, x)


def gather(x, bins, count: int):
    out = x.new_zeros(count)
    gather_kernel[(x.numel(),)](x.contiguous(), bins.contiguous(), out)
    return out
