"""The distance between slabs is kept before the length is replaced."""

import torch
import triton
import triton.language as tl


@triton.jit
def mark_kernel(starts_ptr, out_ptr, length, PACKED: tl.constexpr):
    slab, sequence = tl.program_id(0), tl.program_id(1)
    total, start = length, 0
    if PACKED:
        start = tl.load(starts_ptr + sequence).to(tl.int64)
        length = tl.load(starts_ptr + sequence + 1) - start
    tl.store(out_ptr + slab * total + start, total + length)


def mark(tokens: int, slabs: int, starts=None):
    out = torch.zeros(slabs, tokens, device="cuda")
    sequences = 1 if starts is None else starts.shape[0] - 1
    mark_kernel[(slabs, sequences)](starts, out, tokens, starts is not None)
    return out.sum(0)
