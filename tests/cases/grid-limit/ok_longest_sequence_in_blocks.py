"""The sequence length is divided into blocks."""

import triton
import triton.language as tl


@triton.jit
def touch_kernel(out_ptr):
    tl.atomic_add(out_ptr + tl.program_id(0), 1.0)


def touch(x, longest: int | None = None):
    seq_len = x.shape[1] if longest is None else longest
    out = x.new_zeros(x.shape[0])
    touch_kernel[(x.shape[0], triton.cdiv(seq_len, 1024))](out)
    return out
