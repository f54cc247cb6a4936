"""The scores of keys past the end are set to minus infinity."""

import triton
import triton.language as tl


@triton.jit
def weight_kernel(q_ptr, k_ptr, out_ptr, n, BLOCK: tl.constexpr):
    keys, dims = tl.arange(0, BLOCK), tl.arange(0, 16)
    k = tl.load(k_ptr + keys[:, None] * 16 + dims[None, :], mask=keys[:, None] < n, other=0.0)
    scores = tl.sum(k * tl.load(q_ptr + dims)[None, :], axis=1)
    tl.store(out_ptr, tl.sum(tl.exp(tl.where(keys < n, scores, float("-inf")))))


def weight(q, k):
    out = q.new_empty(1)
    weight_kernel[(1,)](q.contiguous(), k.contiguous(), out, k.shape[0], triton.next_power_of_2(k.shape[0]))
    return out
