"""The project has replaced block pointers by a helper of the same name, which uses plain ones."""

import triton
import triton.language as tl


@triton.jit
def make_block_ptr(base, n, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    return base + lanes, lanes < n


@triton.jit
def load_head(x_ptr, n):
    pointers, mask = make_block_ptr(x_ptr, n, 32)
    return tl.load(pointers, mask=mask, other=0.0)
