"""The block pointer is made in a jit helper that nothing here calls, under a name with no `tl`."""

import triton
from triton.language import load, make_block_ptr


@triton.jit
def load_head(x_ptr, n):
    head = make_block_ptr(x_ptr, (n,), (1,), (0,), (32,), (0,))  # expect: removed-api
    return load(head, boundary_check=(0,))
