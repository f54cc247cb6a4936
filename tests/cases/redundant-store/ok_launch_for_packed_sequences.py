"""Packed sequences come as a batch of one, so this launch has no use for the batch."""

import triton
import triton.language as tl


@triton.jit
def length_kernel(out_ptr, owners_ptr, starts_ptr, heads, length, PACKED: tl.constexpr):
    chunk, batch, head = tl.program_id(0), tl.program_id(1) // heads, tl.program_id(1) % heads
    if PACKED:
        sequence = tl.load(owners_ptr + chunk)
        start, end = tl.load(starts_ptr + sequence), tl.load(starts_ptr + sequence + 1)
    else:
        start, end = batch * length, batch * length + length
    tl.store(out_ptr + (start + chunk) * heads + head, end - start)


def _packed_lengths(x, owners, starts):
    batches, length, heads = x.shape
    out = x.new_zeros(x.shape)
    length_kernel[(owners.numel(), batches * heads)](out, owners, starts, heads, length, True)
    return out
