"""A loop assigns the mask the value that it already had."""

import triton
import triton.language as tl


@triton.jit
def decay_kernel(x_ptr, out_ptr, steps, width, BLOCK: tl.constexpr):
    cols = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = cols < width
    state = tl.zeros([BLOCK], tl.float32)
    for step in range(steps):
        inside = cols < width
        state = 0.5 * state + tl.load(x_ptr + step * width + cols, mask=inside, other=0.0)
    tl.store(out_ptr + cols, state, mask=inside)


def decay(x):
    steps, width = x.shape
    out = x.new_empty(width)
    decay_kernel[(triton.cdiv(width, 64),)](x.contiguous(), out, steps, width, 64)
    return out
