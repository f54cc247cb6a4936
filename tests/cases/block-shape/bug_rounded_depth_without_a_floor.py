"""The kernel masks the inner axis for any length, and a small one is too shallow for the `dot`."""

import triton
import triton.language as tl


@triton.jit
def gram_kernel(x_ptr, out_ptr, tokens, DEPTH: tl.constexpr):
    rows, cols = tl.arange(0, 16)[:, None], tl.arange(0, DEPTH)[None, :]
    x = tl.load(x_ptr + rows * tokens + cols, mask=cols < tokens, other=0.0)
    tl.store(out_ptr + rows * 16 + tl.arange(0, 16)[None, :], tl.dot(x, tl.trans(x)))  # expect: block-shape


def gram(x):
    tokens, out = x.shape[1], x.new_empty(16, 16)
    gram_kernel[(1,)](x.contiguous(), out, tokens, triton.next_power_of_2(tokens))
    return out
