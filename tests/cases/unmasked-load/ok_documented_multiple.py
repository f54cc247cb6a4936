"""The docstring rules a partial block out."""

import torch
import triton
import triton.language as tl


@triton.jit
def _double(x_ptr, y_ptr, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + offs, tl.load(x_ptr + offs) * 2)


def double(x):
    """The length must be a multiple of 64."""
    x = x.contiguous()
    y = torch.empty_like(x)
    _double[(triton.cdiv(x.shape[0], 64),)](x, y, 64)
    return y
