"""Callers are meant to ask the predicate first."""

import torch
import triton
import triton.language as tl


@triton.jit
def _double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + offs, tl.load(x_ptr + offs, mask=offs < n) * 2, mask=offs < n)


def can_double(x) -> bool:
    return x.is_contiguous()


def double(x):
    y = torch.empty(x.numel(), dtype=x.dtype, device=x.device)
    _double[(triton.cdiv(x.numel(), 64),)](x, y, x.numel(), 64)
    return y
