"""One arm of the extent is the sequence length itself."""

import triton
import triton.language as tl


@triton.jit
def touch_kernel(out_ptr):
    tl.atomic_add(out_ptr + tl.program_id(0), 1.0)


def touch(x, longest: int | None = None):
    seq_len = x.shape[1] if longest is None else longest
    out = x.new_zeros(x.shape[0])
    touch_kernel[(x.shape[0], seq_len)](out)  # expect: grid-limit
    return out
