"""The launcher never asks for the second size, and the 1 is a column all the same."""

import triton
import triton.language as tl


@triton.jit
def rank_kernel(spans_ptr, out_ptr, count, stride, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    later = row + tl.arange(0, BLOCK)
    starts = tl.load(spans_ptr + later * stride, mask=later < count, other=0)
    tl.store(out_ptr + row, tl.sum(starts) - tl.load(spans_ptr + row * stride + 1))


def rank(spans, order):
    count, ordered = spans.size(0), spans[order.long()].contiguous()
    out = spans.new_empty(count)
    rank_kernel[(count,)](ordered, out, count, ordered.stride(0), 64)
    return out
