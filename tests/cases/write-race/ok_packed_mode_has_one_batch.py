"""Packed sequences come as a batch of one, so that mode leaves the batch out of every address."""

import triton
import triton.language as tl


@triton.jit
def scale_kernel(x_ptr, length, PACKED: tl.constexpr, BLOCK: tl.constexpr):
    batch, at = tl.program_id(1), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if PACKED:
        tl.store(x_ptr + at, 2 * tl.load(x_ptr + at, mask=at < length), mask=at < length)
    else:
        row = x_ptr + batch.to(tl.int64) * length
        tl.store(row + at, 2 * tl.load(row + at, mask=at < length), mask=at < length)


def scale(x, starts=None):
    batches, length = x.shape
    assert x.is_contiguous() and batches < 1024
    scale_kernel[(triton.cdiv(length, 64), batches)](x, length, starts is not None, 64)
