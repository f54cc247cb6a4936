"""Queries and keys start at the same block, and each is masked by its own length."""

import torch
import triton
import triton.language as tl


@triton.jit
def sums_kernel(q_ptr, k_ptr, out_ptr, n_queries, n_keys, pitch):
    start = tl.program_id(0) * 128
    queries, keys = start + tl.arange(0, 16), start + tl.arange(0, 256)
    q = tl.load(q_ptr + queries * pitch, mask=queries < n_queries, other=0.0)
    k = tl.load(k_ptr + keys * pitch, mask=keys < n_keys, other=0.0)
    tl.store(out_ptr + tl.program_id(0), tl.sum(q) + tl.sum(k))


def sums(q, k, n_queries: int, n_keys: int, pitch: int):
    blocks = triton.cdiv(max(n_queries, n_keys), 128)
    out = torch.empty(blocks, device=q.device)
    sums_kernel[(blocks,)](q.contiguous(), k.contiguous(), out, n_queries, n_keys, pitch)
    return out
