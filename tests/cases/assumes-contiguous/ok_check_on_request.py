"""A check that is off by default still says what the input must be."""

import torch
import triton
import triton.language as tl


@triton.jit
def _double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + offs, tl.load(x_ptr + offs, mask=offs < n) * 2, mask=offs < n)


def double(x, strict=False):
    if strict:
        assert x.is_contiguous()
    y = torch.empty(x.numel(), dtype=x.dtype, device=x.device)
    _double[(triton.cdiv(x.numel(), 64),)](x, y, x.numel(), 64)
    return y
