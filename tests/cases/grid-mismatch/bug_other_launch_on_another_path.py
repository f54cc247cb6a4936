"""The other launch does not run when this one does, so it cannot fill the rest."""

import torch
import triton
import triton.language as tl


@triton.jit
def fill_kernel(out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, 1.0, mask=at < n)


def ones(n):
    out = torch.empty(n, device="cuda")
    if n < 256:
        fill_kernel[(1,)](out, n, 256)
    else:
        fill_kernel[(n // 128,)](out, n, 128)  # expect: grid-mismatch
    return out
