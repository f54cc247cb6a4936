"""The example leaves `width` small, and so has no value for `SHARE`."""

import triton
import triton.language as tl


@triton.jit
def touch_kernel(out_ptr, SHARE: tl.constexpr):
    tl.atomic_add(out_ptr + tl.program_id(0), SHARE)


def touch(x):
    num_tokens, width = x.shape
    out = x.new_zeros(4)
    touch_kernel[(4, num_tokens)](out, num_tokens * x.element_size() // (width // 8))  # expect: grid-limit
    return out
