"""The configuration names a Triton that has no block pointers."""

import triton
import triton.language as tl


@triton.jit
def negate_kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    start = tl.program_id(0) * BLOCK
    source = tl.make_block_ptr(x_ptr, (n,), (1,), (start,), (BLOCK,), (0,))  # expect: removed-api
    target = tl.make_block_ptr(y_ptr, (n,), (1,), (start,), (BLOCK,), (0,))  # expect: removed-api
    tl.store(target, -tl.load(source, boundary_check=(0,)), boundary_check=(0,))


def negate(x):
    x = x.contiguous()
    y = x.new_empty(x.shape)
    negate_kernel[(triton.cdiv(x.numel(), 256),)](x, y, x.numel(), BLOCK=256)
    return y
