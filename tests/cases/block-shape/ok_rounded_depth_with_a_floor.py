"""The inner size of the `dot` is at least 16."""

import triton
import triton.language as tl


@triton.jit
def gram_kernel(x_ptr, out_ptr, tokens, DEPTH: tl.constexpr):
    rows, cols = tl.arange(0, 16)[:, None], tl.arange(0, DEPTH)[None, :]
    x = tl.load(x_ptr + rows * tokens + cols, mask=cols < tokens, other=0.0)
    tl.store(out_ptr + rows * 16 + tl.arange(0, 16)[None, :], tl.dot(x, tl.trans(x)))


def gram(x):
    tokens, out = x.shape[1], x.new_empty(16, 16)
    gram_kernel[(1,)](x.contiguous(), out, tokens, max(16, triton.next_power_of_2(tokens)))
    return out
