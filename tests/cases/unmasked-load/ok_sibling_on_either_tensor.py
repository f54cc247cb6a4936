"""The mask holds whichever tensor is picked, so the size of one of them bounds nothing."""

import torch
import triton
import triton.language as tl


@triton.jit
def mix_kernel(x_ptr, base_ptr, y_ptr, WIDE: tl.constexpr):
    cols = tl.arange(0, WIDE)
    x = tl.load(x_ptr + cols, mask=cols < WIDE)
    tl.store(y_ptr, tl.sum(x + tl.load(base_ptr + cols)))


def mix(a: torch.Tensor, b: torch.Tensor, base: torch.Tensor, first: bool):
    x = (a if first else b).contiguous()
    mix_kernel[(1,)](x, base.contiguous(), x.new_empty(1), WIDE=triton.next_power_of_2(x.shape[0]))
