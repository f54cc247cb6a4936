"""Two loads of one tensor take the same steps."""

import triton
import triton.language as tl


@triton.jit
def ends_kernel(x_ptr, out_ptr, heads, width):
    token, head = tl.program_id(0), tl.program_id(1)
    first = tl.load(x_ptr + token * heads * width + head * width)
    last = tl.load(x_ptr + token * heads * width + head * width + width - 1)
    tl.store(out_ptr + token * heads + head, first + last)


def ends(x, tokens: int, heads: int, width: int):
    out = x.new_empty(tokens, heads)
    ends_kernel[(tokens, heads)](x.contiguous(), out, heads, width)
    return out
