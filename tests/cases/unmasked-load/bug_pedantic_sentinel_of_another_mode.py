"""Only one mode tests the slot for a sentinel, so the other may never get one."""

import triton
import triton.language as tl


@triton.jit
def fetch_kernel(table_ptr, slots_ptr, out_ptr, PADDED: tl.constexpr):
    row = tl.program_id(0)
    slot = tl.load(slots_ptr + row)
    if PADDED:
        value = tl.load(table_ptr + slot, mask=slot >= 0, other=0.0)
    else:
        value = tl.load(table_ptr + slot)  # expect-pedantic: unmasked-load
    tl.store(out_ptr + row, value)


def fetch(table, slots, padded):
    out = table.new_empty(slots.numel())
    fetch_kernel[(slots.numel(),)](table.contiguous(), slots.contiguous(), out, padded)
    return out
