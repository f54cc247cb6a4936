"""`.fn` is the kernel without its tuner, so the launch must give the block itself."""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
@triton.jit
def _ones(y_ptr, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + offs, 1.0, mask=offs < n)


def ones(n):
    y = torch.empty(n)
    _ones.fn[(triton.cdiv(n, 32),)](y, n, BLOCK=32)
    return y
