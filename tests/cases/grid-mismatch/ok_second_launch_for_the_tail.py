"""A second launch fills what the first leaves."""

import torch
import triton
import triton.language as tl


@triton.jit
def fill_kernel(out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, 1.0, mask=at < n)


def ones(n):
    out = torch.empty(n, device="cuda")
    fill_kernel[(n // 128,)](out, n, 128)
    fill_kernel[(1,)](out[n - n % 128 :], n % 128, 128)
    return out
