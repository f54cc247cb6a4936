"""The output has one row of heads for each query head, and is stepped through by the count of key heads."""

import triton
import triton.language as tl


@triton.jit
def spread_kernel(keys_ptr, out_ptr, KEY_HEADS: tl.constexpr, HEADS: tl.constexpr):
    row, head = tl.program_id(0), tl.program_id(1)
    key = tl.load(keys_ptr + row * KEY_HEADS + head // (HEADS // KEY_HEADS))
    tl.store(out_ptr + row * KEY_HEADS + head, key)  # expect: stride-mismatch


def spread(queries, keys):
    rows, heads = queries.shape
    key_heads = keys.shape[1]
    out = queries.new_zeros(rows, heads)
    spread_kernel[(rows, heads)](keys.contiguous(), out, key_heads, heads)
    return out
