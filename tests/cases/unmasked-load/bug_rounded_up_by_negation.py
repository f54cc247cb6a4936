"""`-(n // -block)` rounds up like `cdiv`."""

import triton
import triton.language as tl


@triton.jit
def total_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + tl.program_id(0), tl.sum(tl.load(x_ptr + at)))  # expect: unmasked-load


def block_totals(x):
    x = x.contiguous()
    blocks = -(x.numel() // -256)
    out = x.new_empty(blocks)
    total_kernel[(blocks,)](x, out, x.numel(), 256)
    return out
