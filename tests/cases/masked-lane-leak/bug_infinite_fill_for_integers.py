"""Integers have no infinity, so the fill is arbitrary."""

import torch
import triton
import triton.language as tl


@triton.jit
def peak_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out_ptr, tl.max(tl.load(x_ptr + at, mask=at < n, other=float("-inf"))))  # expect: masked-lane-leak


def peak(x):
    x = x.to(torch.int32).contiguous()
    out = x.new_empty(1)
    peak_kernel[(1,)](x, out, x.numel(), triton.next_power_of_2(x.numel()))
    return out
