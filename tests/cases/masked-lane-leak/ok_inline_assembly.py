"""What assembly makes of the padding is not known. This one keeps zeros."""

import torch
import triton
import triton.language as tl


@triton.jit
def _total(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
    twice = tl.inline_asm_elementwise("add.f32 $0, $1, $1;", "=f,f", [x], tl.float32, True, 1)
    tl.store(out_ptr, tl.sum(x + twice))


def thrice_the_sum(x):
    x = x.contiguous()
    out = torch.empty(1)
    _total[(1,)](x, out, x.numel(), triton.next_power_of_2(x.numel()))
    return out
