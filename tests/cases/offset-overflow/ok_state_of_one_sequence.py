"""The number of a sequence, times the size of its state, stays far below 2^31."""

import triton
import triton.language as tl


@triton.jit
def chunk_state_kernel(states_ptr, out_ptr, owners_ptr, starts_ptr, HEADS: tl.constexpr, WIDTH: tl.constexpr):
    chunk, cols = tl.program_id(0), tl.arange(0, WIDTH)
    sequence = tl.load(owners_ptr + chunk).to(tl.int32)
    start, end = tl.load(starts_ptr + sequence), tl.load(starts_ptr + sequence + 1)
    state = tl.load(states_ptr + sequence * HEADS * WIDTH + cols)
    tl.store(out_ptr + chunk.to(tl.int64) * WIDTH + cols, state / (end - start))


def _chunk_states(states, owners, starts):
    _, heads, width = states.shape
    out = states.new_empty(owners.numel(), width)
    chunk_state_kernel[(owners.numel(),)](states.contiguous(), out, owners, starts, heads, width)
    return out
