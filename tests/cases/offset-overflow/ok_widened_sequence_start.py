"""The start keeps its 64 bits."""

import triton
import triton.language as tl


@triton.jit
def first_kernel(x_ptr, starts_ptr, out_ptr, batch_stride, token_stride, PACKED: tl.constexpr):
    sequence = tl.program_id(0)
    if PACKED:
        x_ptr += tl.load(starts_ptr + sequence).to(tl.int64) * token_stride
    else:
        x_ptr += sequence.to(tl.int64) * batch_stride
    tl.store(out_ptr + sequence, tl.load(x_ptr))


def first(x, starts=None):
    batch_stride, token_stride, _ = x.stride()
    count = x.shape[0] if starts is None else starts.shape[0] - 1
    out = x.new_empty(count)
    first_kernel[(count,)](x, starts, out, batch_stride, token_stride, starts is not None)
    return out
