"""Under the guard the sum has one term."""

import torch
import triton
import triton.language as tl


@triton.jit
def _first(x_ptr, y_ptr, HEADS: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, HEADS)).to(tl.bfloat16)
    if HEADS == 1:
        tl.store(y_ptr, tl.sum(x))
    else:
        tl.store(y_ptr, tl.max(x))


def first(x):
    x = x.contiguous()
    y = torch.empty(1)
    _first[(1,)](x, y, x.numel())
    return y
